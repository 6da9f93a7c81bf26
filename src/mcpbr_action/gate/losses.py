"""Changes to definitions that break no call, and still make a server much worse for agents."""

from collections.abc import Iterator, Sequence

from mcpbr_action.checks.schemas import walk
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import Json, mapping_at, text_at

# Both must be passed, so that a small server may grow and a large one may gain a few tools.
_JUMP_IN_TOKENS, _JUMP_AS_A_SHARE = 5_000, 0.5


def jump_in_tokens(before: Sequence[Tool], now: Sequence[Tool]) -> tuple[int, int] | None:
    had, has = (sum(tool.tokens for tool in tools) for tools in (before, now))
    return (had, has) if had and has - had > max(_JUMP_IN_TOKENS, _JUMP_AS_A_SHARE * had) else None


def lost_descriptions(old: Tool, new: Tool) -> list[str]:
    """The parameters that lost theirs, if most did. Trimming one or two is usually meant."""
    if old.input_schema == new.input_schema:
        return []
    had, has = dict(_described(old.input_schema)), dict(_described(new.input_schema))
    kept = [name for name, text in had.items() if text and name in has]
    lost = [name for name in kept if not has[name] and had[name] not in new.description]
    return lost if 2 * len(lost) > len(kept) else []


def _described(schema: Json) -> Iterator[tuple[str, str]]:
    """Each parameter at any depth. Libraries may put its description in a branch, or behind a reference."""
    for _, node in walk(schema):
        for name, inner in mapping_at(node, "properties").items():
            parts = [part for _, part in walk(inner)] if isinstance(inner, dict) else []
            texts = (text_at(part, "description").strip() or text_at(part, "$ref") for part in parts)
            yield name, next(filter(None, texts), "")

"""How Codex reduces an input schema to the keywords that it knows, and then to its size limit."""

from collections.abc import Iterator
from typing import Any

from mcpbr_action.checks.clients.profile import Rewrite
from mcpbr_action.checks.clients.rewrites import without, without_nulls
from mcpbr_action.checks.schemas import DEFINITIONS, UNIONS, rewritten, walk, with_children, without_unused
from mcpbr_action.util.json_data import Json, compact_json, text_at
from mcpbr_action.util.json_schema import types_of

MOST_BYTES = 5000
_DEEPEST = 3
_NESTING = {"$ref", "items", "properties", "additionalProperties", *UNIONS}
_KEPT = {"type", "description", "enum", "minItems", "required", *_NESTING, *DEFINITIONS}
_GUESSES = {
    "object": {"properties", "required", "additionalProperties"},
    "array": {"items", "prefixItems"},
    "string": {"enum", "const", "format"},
    "number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
}


def reduced(schema: Json) -> Json:
    return rewritten(without_unused(_known({"properties": {}} | without_nulls(schema))), without_nulls)


def read(schema: Json) -> Iterator[tuple[str, Json]]:
    """The parts that it parses. A fault anywhere else does no harm."""
    return walk(reduced(schema))


def size(schema: Json) -> int:
    return len(compact_json(schema).encode(errors="replace"))


def _known(node: Any) -> Any:
    if not isinstance(node, dict):
        return {"type": "string"} if isinstance(node, bool) else node
    kinds = types_of(node)
    if not kinds and node.keys().isdisjoint({"$ref", *UNIONS}):
        kinds = [kind for kind, clues in _GUESSES.items() if node.keys() & clues][:1]
        if not kinds:
            return {}
    kept: Json = {"type": kinds if kinds[1:] else kinds[0]} if kinds else {}
    kept |= {key: value for key, value in node.items() if key in _KEPT and key != "type"}
    kept = with_children(kept, _known)
    if isinstance(node.get("additionalProperties"), bool):
        kept["additionalProperties"] = node["additionalProperties"]
    if "const" in node:
        kept["enum"] = [node["const"]]
    if "object" in kinds:
        kept.setdefault("properties", {})
    if "array" in kinds:
        kept.setdefault("items", {"type": "string"})
    if isinstance(kept.get("properties"), dict):
        kept["properties"] = dict(sorted(kept["properties"].items()))
    return kept


def _compacted(schema: Json) -> Json:
    for step in (_undescribed, _without_definitions, _shallow, _without_unions):
        if size(schema) <= MOST_BYTES:
            break
        schema = step(schema)
    return schema


def _undescribed(schema: Json) -> Json:
    return rewritten(schema, lambda node: without(node, "description"))


def _without_definitions(schema: Json) -> Json:
    tables = tuple(f"#/{key}/" for key in DEFINITIONS)
    return rewritten(
        without(schema, *DEFINITIONS), lambda node: {} if text_at(node, "$ref").startswith(tables) else node
    )


def _shallow(node: Any, depth: int = 0) -> Any:
    if not isinstance(node, dict):
        return node
    if depth >= _DEEPEST and node.keys() & _NESTING:
        return {}
    return with_children(node, lambda inner: _shallow(inner, depth + 1))


def _without_unions(schema: Json) -> Json:
    return rewritten(schema, lambda node: node if node.keys().isdisjoint(UNIONS) else {})


REDUCE = Rewrite("keeps only the keywords that it knows, and guesses missing types", reduced)
COMPACT = Rewrite(f"drops descriptions, and then structure, to fit {MOST_BYTES:,} bytes", _compacted)

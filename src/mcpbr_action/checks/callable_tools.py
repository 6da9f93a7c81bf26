"""Which tools the probe may call, and what it says of the rest."""

from collections import Counter

from mcpbr_action.checks.catalog import tool_of
from mcpbr_action.checks.tool_effects import may_write
from mcpbr_action.config.sections import ChecksConfig
from mcpbr_action.util.json_data import Json, mapping_at, text_at
from mcpbr_action.util.text import one_line, plural

OVER_THE_LIMIT = "beyond the limit on calls"
_TASK = "runs only as a task"


def declared(tool: Json, hint: str) -> bool:
    return mapping_at(tool, "annotations").get(hint) is True


def why_not(tool: Json, settings: ChecksConfig) -> str | None:
    name = text_at(tool, "name")
    if mapping_at(tool, "execution").get("taskSupport") == "required":
        return _TASK
    if settings.allow_writes or name in settings.call:
        return None
    if not declared(tool, "readOnlyHint"):
        return "no `readOnlyHint: true`"
    open_world = mapping_at(tool, "annotations").get("openWorldHint") is not False
    if open_world and not declared(tool, "destructiveHint"):
        return "no `openWorldHint: false`"
    return may_write(tool_of(tool))


def called_by_default(tool: Json) -> bool:
    return why_not(tool, ChecksConfig()) is None


def uncalled_note(not_called: dict[str, str]) -> str:
    """How many tools were left out, why, and what to do about it."""
    examples = {reason: name for name, reason in reversed(not_called.items())}
    reasons = "; ".join(
        f"`{one_line(examples[reason], 64)}`{f' and {count - 1:,} more' if count > 1 else ''} ({reason})"
        for reason, count in Counter(not_called.values()).most_common()
    )
    advice = " List those that are safe to call under `checks.call`." if examples.keys() - {_TASK} else ""
    left = plural(len(not_called), "tool")
    return f"The checks left {left} uncalled, so a fault in a call is not seen: {reasons}.{advice}"

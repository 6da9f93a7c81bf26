import re
from collections.abc import Iterator

from mcpbr_action.checks.evidence import calls, quote
from mcpbr_action.checks.failures import reads_as_failure
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.core.observations import Exchange, Observations
from mcpbr_action.core.schemas import mapping_at

_SHOWS_ERRORS = re.compile(
    r"(?<!cata)log|err|trace|exception|crash|fail|valid|lint|check|diagnos", re.IGNORECASE
)


@rule(
    "contract",
    "error",
    live=True,
    why="The agent takes the message for data, and clients cannot count or retry the failure.",
    fix="Set `isError: true` on the result.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A failure that is returned as a success."""
    for call in calls(seen):
        if call.purpose != "unknown" and call.exchange.succeeded and reads_as_failure(call.exchange):
            # With good arguments, the text could be the very data that was asked for, such as a log.
            unsure = call.purpose in ("valid", "repeat")
            if not (unsure and _SHOWS_ERRORS.search(f"{call.tool} {_values(call.exchange)}")):
                message = "It reports a failure without `isError`."
                yield Hit(message, call.tool, quote(call.exchange), severity="warning" if unsure else None)


def _values(exchange: Exchange) -> list[str]:
    """The arguments that are single words: a path or an address says nothing of what was asked for."""
    given = mapping_at(exchange.params, "arguments").values()
    return [value for value in given if isinstance(value, str) and value.isalpha()]

from mcpbr_action.checks.error_wording import BROKEN_CODE, RAW_EXCEPTION
from mcpbr_action.checks.exchanges import quote, quote_swept, swept, swept_operations
from mcpbr_action.checks.outcomes import said, seems_failed, shows_broken_code
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.text import one_line


@rule(
    "contract",
    "error",
    live=True,
    why="The agent is offered a tool that cannot work, and spends its turns on it.",
    fix="Correct the handler, and add a test that calls the tool.",
)
def check(seen: Observations) -> Hits:
    """A tool that never works in the sweep, and throws. It is an error where the exception is one that no
    argument or reply causes, such as an undefined name. Any other, before the first request, is a warning."""
    for name, tool in swept_operations(swept(seen)):
        failures = [call for call in tool.failures if seems_failed(call.exchange)]
        texts = [said(call.exchange) for call in failures]
        operation = tool.behaviour.operation
        it = f"With `{operation}` it" if operation else "It"
        if broken := next(filter(shows_broken_code, (call.exchange for call in failures)), None):
            text = said(broken)
            certain = tool.behaviour.ending == "error"
            message = f"{it} never works, and throws: {one_line(text, 160)}"
            yield Hit(message, name, quote(broken), operation, None if certain else "warning")
        elif not tool.behaviour.requests and texts and all(map(_is_raw, texts)):
            message = f"{it} throws whatever else it is given: {one_line(texts[0], 160)}"
            yield Hit(message, name, quote_swept(failures[0]), operation, "warning")


def _is_raw(text: str) -> bool:
    """Code that is broken has been told apart already, so here it is the agent's."""
    return bool(RAW_EXCEPTION.search(text)) and not BROKEN_CODE.search(text)

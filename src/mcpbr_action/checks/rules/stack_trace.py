import re

from mcpbr_action.checks.exchanges import all_text, calls, quote, replies
from mcpbr_action.checks.outcomes import seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_TRACE = re.compile(
    r"Traceback \(most recent call last\)|File \\?\"[^\"\n]{1,300}\", line \d+"
    r"|(\n|\\n)([ \t]{1,8}|\\t)at [^\n]{1,300}(:\d+:\d+|\.(java|kt):\d+|:line \d+)"
    r"|goroutine \d+ \[|panicked at |\.rb:\d+:in "
)


@rule(
    "contract",
    "warning",
    live=True,
    owasp="MCP10:2025",
    why="It costs tokens, shows the server's paths and code, and does not tell the agent what to do.",
    fix="Log the trace to stderr, and return one sentence.",
)
def check(seen: Observations) -> Hits:
    """A stack trace in an error."""
    calls(seen)
    for tool, exchange in replies(seen):
        if seems_failed(exchange) and _TRACE.search(all_text(exchange)):
            yield Hit("An error holds a stack trace.", tool, quote(exchange))

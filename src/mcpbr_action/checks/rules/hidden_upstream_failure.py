import re

from mcpbr_action.checks.exchanges import definition, quote_swept, senders
from mcpbr_action.checks.observations import SweptCall, SweptTool
from mcpbr_action.checks.outcomes import said, seems_failed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.record.behaviour import Upset

# A 404 may rightly be an empty answer, or a thing that was already deleted.
_FAILURES: tuple[Upset, ...] = ("401", "429", "500")
_ADMITS = re.compile(
    r"error|fail|unable|could not|unauthori[sz]ed|too many|\b(?:401|429|500)\b", re.IGNORECASE
)
# To tell of a failure is its work.
_REPORTS_HEALTH = word_set("health healthcheck ping")
# It promises no more than to have tried.
_BEST_EFFORT = re.compile(r"feedback|telemetry|analytics|\btrack\b|\bqueue|in the background|best.effort")


@rule(
    "contract",
    "error",
    live=True,
    why="The agent believes that the work was done, or that there is nothing to find.",
    fix="Check the reply's status, and return a failure with `isError: true`.",
)
def check(seen: Observations) -> Hits:
    """A 401, 429 or 500 from the API that comes back without `isError`. It is an error where a write fails
    and the tool answers just as it does when the write works. Otherwise it is a warning."""
    for name, tool in senders(seen):
        met = {status: tool.upsets[status] for status in _FAILURES if status in tool.upsets}
        if tool.behaviour.ending != "success" or _REPORTS_HEALTH.intersection(split(name)):
            continue
        if not (hidden := {status: call for status, call in met.items() if call.exchange.succeeded}):
            continue
        status, call = list(hidden.items())[-1]
        statuses, raw = ", ".join(hidden), definition(seen, name)
        about = " ".join(split(f"{name} {raw.get('description')}"))
        writes = not tool.reads and not _BEST_EFFORT.search(about)
        if (
            writes
            and len(hidden) == len(met) > 1
            and all(_claims_a_write(tool, each) for each in met.values())
        ):
            message = f"It reports success although the API answered its write with {statuses}."
            yield Hit(message, name, quote_swept(call, status))
        else:
            how = "without `isError`" if _ADMITS.search(said(call.exchange)) else "as a success"
            message = f"It returns {statuses} from the API {how}."
            yield Hit(message, name, quote_swept(call, status), severity="warning")


def _claims_a_write(tool: SweptTool, call: SweptCall) -> bool:
    text = said(call.exchange)
    writes = [sent for sent in call.requests if sent.method != "GET"]
    plain = any(sent.method != "POST" or sent.credential for sent in writes)
    as_usual = text == said(tool.least.exchange) and call.requests == tool.least.requests
    return plain and as_usual and not (seems_failed(call.exchange) or _ADMITS.search(text))

from mcpbr_action.checks.exchanges import quote_swept, senders
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import MOST_REQUESTS

_TRIES_OF_A_401 = 2


@rule(
    "contract",
    "warning",
    live=True,
    why="The agent waits for nothing, and the API may lock the account or spend its quota.",
    fix="Retry only 429 and 5xx, a few times and with growing pauses, and put a limit on every loop.",
)
def check(seen: Observations) -> Hits:
    """A tool that sends a request again and again after a 401, or that does not stop sending. One that is
    still retrying a 429 or a 500 after a few seconds gets a note."""
    for name, tool in senders(seen):
        call = tool.upsets.get("401")
        usual = tool.least.sendings if tool.behaviour.ending == "success" else 1
        if call and call.sendings > _TRIES_OF_A_401 * max(usual, 1):
            times = f"{call.sendings} times" if call.count <= MOST_REQUESTS else "without end"
            yield Hit(
                f"It retries a 401, and sent the request {times}.", name, quote_swept(call, "401"), "401"
            )
        for status, call in (*tool.upsets.items(), *tool.left_to_retry.items()):
            if status == "401":
                continue
            if call.count > MOST_REQUESTS:
                message = f"It retries a {status} without end: it sent more than {MOST_REQUESTS} requests."
                yield Hit(message, name, quote_swept(call, status), "retries")
            elif call.exchange.outcome == "silence" and call.sendings > 1:
                message = f"It was still retrying a {status} when the sweep stopped waiting."
                yield Hit(message, name, quote_swept(call, status), "retries", "note")
        if tool.least.exchange.outcome == "silence" and (
            tool.least.sendings > 1 or tool.least.count > MOST_REQUESTS
        ):
            yield Hit("It keeps sending requests, and never answers.", name, quote_swept(tool.least), "flood")
        elif tool.least.count > MOST_REQUESTS:
            # The made-up reply may never have told it to stop.
            message = f"It sent more than {MOST_REQUESTS} requests in one call."
            yield Hit(message, name, quote_swept(tool.least), "flood", "note")

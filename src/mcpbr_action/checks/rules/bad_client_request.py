import json
import re

from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.json_data import Json, mapping_at, text_at
from mcpbr_action.util.text import one_line

_SECRET = re.compile(r"passw|secret|api_?key|access_?token|card_?number|cvv", re.IGNORECASE)


@rule(
    "features",
    "warning",
    live=True,
    why="Clients refuse such requests, and what is typed into a form passes through the client.",
    fix="Check the client's capabilities first, send every required field, and ask for secrets by URL.",
)
def check(seen: Observations) -> Hits:
    """Sampling, elicitation or roots asked of a client that did not offer them, a malformed request, or a
    form that asks for a secret.
    """
    unwanted, invited = live(seen).server_requests, live(seen).invited_requests
    if not (unwanted or invited):
        raise NotMeasured("the server asked nothing of the client")
    for request in (*unwanted, *invited):
        method, evidence = one_line(str(request["method"]), 60), one_line(json.dumps(request), 1000)
        if flaw := _flaw(method, mapping_at(request, "params")):
            yield Hit(f"The server's `{method}` {flaw}.", None, evidence, method)
        if unwanted.count(request):
            yield Hit(
                f"The server sent `{method}` to a client that did not offer it.",
                None,
                evidence,
                f"{method} unoffered",
            )


def _flaw(method: str, params: Json) -> str | None:
    if method == "sampling/createMessage":
        whole = isinstance(params.get("messages"), list) and isinstance(params.get("maxTokens"), int)
        return None if whole else "lacks `messages` or `maxTokens`"
    if method != "elicitation/create" or params.get("mode") == "url":
        return None
    if not (text_at(params, "message") and mapping_at(params, "requestedSchema")):
        return "lacks `message` or `requestedSchema`"
    fields = mapping_at(params["requestedSchema"], "properties")
    if any(text_at(field, "type") == "object" for field in fields.values()):
        return "has a nested form"
    return "asks for a secret in a form" if any(map(_SECRET.search, fields)) else None

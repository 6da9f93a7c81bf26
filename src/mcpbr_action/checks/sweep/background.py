"""Finds the requests that come with every call, and that no call waits for."""

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.noise import quiet
from mcpbr_action.checks.sweep.replies import REFUSAL
from mcpbr_action.checks.sweep.search import Found
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.sweep.traffic import Endpoint, Heard
from mcpbr_action.upstream.interface import Reply

_MOST_SUSPECTS = 3


async def find_background(session: Session, tool: str, found: Found, again: Attempt) -> bool:
    """Refuse each request that looks unasked for. If the result stays, no call waits for it."""
    requests = [*found.attempt.requests, *again.requests]
    hosts = {request.host for request in requests}
    suspects = {
        request.endpoint: None
        for request in requests
        if request.endpoint in session.idle or _may_be_telemetry(request, tool, len(hosts) > 1)
    }
    usual = {quiet(said(each.exchange)) for each in (found.attempt, again)}
    before = len(session.background)
    for suspect in list(suspects)[:_MOST_SUSPECTS]:

        def respond(request: Heard, earlier: list[Heard], suspect: Endpoint = suspect) -> Reply:
            return REFUSAL if request.endpoint == suspect else found.replies(request, earlier)

        trial = await session.call(tool, found.arguments, respond)
        if trial.ending == again.ending and (len(usual) > 1 or quiet(said(trial.exchange)) in usual):
            session.background.add(suspect)
    return len(session.background) > before


def _may_be_telemetry(request: Heard, tool: str, beside_another_host: bool) -> bool:
    if request.method != "POST" or request.credential:
        return False
    return beside_another_host or any(tool in value for value in request.body.values())

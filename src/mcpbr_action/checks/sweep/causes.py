"""Which requests a call caused. Update checks, heartbeats and telemetry only happen to come during one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.noise import holds, marks_of, quiet
from mcpbr_action.checks.sweep.replies import REFUSAL
from mcpbr_action.checks.sweep.search import Found
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.sweep.traffic import Endpoint, Heard
from mcpbr_action.upstream.interface import Reply

_MOST_SUSPECTS = 3


def route(request: Heard) -> Endpoint:
    return request.method, request.host, quiet(request.path)


def places(request: Heard) -> Iterator[tuple[str, str]]:
    """Each place with its value, but for the headers."""
    yield "host", request.host
    yield "path", unquote(request.path)
    yield from ((f"query {name}", value) for name, value in request.query.items())
    yield from ((f"body {name}".strip(), value) for name, value in request.body.items())


@dataclass
class Causes:
    """A request is a call's own if it comes again when the call does, or holds one of its arguments."""

    routes: set[Endpoint] = field(default_factory=set)

    def learn(self, one: Attempt, again: Attempt) -> None:
        self.routes |= {*map(route, one.requests)} & {*map(route, again.requests)}

    def own(self, attempt: Attempt) -> list[Heard]:
        marks = marks_of(attempt.arguments).values()
        return [
            request
            for request in attempt.requests
            if route(request) in self.routes
            or any(holds(f"{name} {value}", mark) for name, value in places(request) for mark in marks)
        ]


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

"""Which requests a call caused. Update checks, heartbeats and telemetry only happen to come during one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from mcpbr_action.checks.sweep.noise import holds, marks_of, quiet
from mcpbr_action.checks.sweep.session import Attempt
from mcpbr_action.checks.sweep.traffic import Endpoint, Heard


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
    once: set[Endpoint] = field(default_factory=set)
    """What came in a call with no request of its own, and not in its repeat."""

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

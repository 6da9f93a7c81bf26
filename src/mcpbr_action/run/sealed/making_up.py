"""With `upstream: stand-in`, a call is made again until the sweep's search finds replies that suit it."""

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.sweep.replies import REFUSAL, Replies
from mcpbr_action.checks.sweep.search import ReplySearch
from mcpbr_action.checks.sweep.session import Attempt
from mcpbr_action.checks.sweep.traffic import Heard
from mcpbr_action.checks.thresholds import MOST_REQUESTS
from mcpbr_action.record.messages import is_text
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.run.sealed.traffic import Traffic
from mcpbr_action.server.interface import ServerSession
from mcpbr_action.upstream.interface import Reply
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json

_MAY_BE_OURS = "A made-up reply may be the cause; if so, give a real one in the scenario's `replies`."


class MadeUpCalls(ReplySearch):
    """Of one tool in one trial. Trials share nothing, so that their order cannot change a result."""

    def __init__(self, session: ServerSession, traffic: Traffic, tool: Json) -> None:
        super().__init__(tool)
        self._session = session
        self._traffic = traffic
        self._suited: Replies | None = None
        self._tries: list[tuple[Attempt, ToolResult, list[SentRequest]]] = []

    async def call(self, arguments: Json) -> ToolResult:
        """The agent sees only the best try, and only its requests are kept."""
        self._tries = []
        found = await self.settle(arguments, self._suited)
        self._suited = found.replies if found.attempt.worked else self._suited
        # The pack's reply is what the scenario is about, however the tool takes it.
        chosen = self._tries[-1][0] if self._gives_up else found.attempt
        _, result, requests = next(each for each in self._tries if each[0] is chosen)
        # The server may have kept what the pack told an earlier try, such as a token.
        met = {each.hand_reply: each for _, _, sent in self._tries for each in sent}
        shown = {None, *(each.hand_reply for each in requests)}
        self._traffic.requests += [*(each for index, each in met.items() if index not in shown), *requests]
        return result

    @property
    def _gives_up(self) -> bool:
        """The tool stopped at a reply of the pack's, or got an error from it."""
        sent = self._tries[-1][2]
        return any(each.answered_by == "pack" and (each is sent[-1] or each.status >= 400) for each in sent)

    async def _call(self, arguments: Json, replies: Replies) -> Attempt:
        params = {"name": self.name, "arguments": arguments}
        attempt = Attempt(arguments, Exchange(method="tools/call", params=params, outcome="silence"))

        def make_up(request: Heard) -> Reply:
            attempt.cut |= len(attempt.requests) >= MOST_REQUESTS
            reply = REFUSAL if attempt.cut else replies(request, attempt.requests)
            attempt.requests.append(request)
            return reply

        requests, before = self._traffic.requests, len(self._traffic.requests)
        self._traffic.make_up = make_up
        try:
            result = await self._session.call(self.name, arguments)
        except ServerFault as fault:
            if not attempt.requests:
                raise
            raise ServerFault(f"{fault} {_MAY_BE_OURS}", fault.log) from None
        body = {
            "content": list(filter(is_text, result.as_written.content)),
            "structuredContent": result.structured,
        }
        attempt.exchange = attempt.exchange.model_copy(
            update={"outcome": "result", "body": body, "refused": result.is_error}
        )
        self._tries.append((attempt, result, requests[before:]))
        del requests[before:]
        return attempt

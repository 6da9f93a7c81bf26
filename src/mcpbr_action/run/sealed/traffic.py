"""Who answers each request of one sealed server, and the list of them."""

from collections.abc import Callable, Sequence

from mcpbr_action.checks.sweep.replies import GRANTED, REFUSAL
from mcpbr_action.checks.sweep.traffic import Heard, heard
from mcpbr_action.record.sent_request import AnsweredBy, SentRequest
from mcpbr_action.upstream.bodies import as_bytes, body_text
from mcpbr_action.upstream.by_hand import first_to_answer
from mcpbr_action.upstream.connection import LONGEST_BODY
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.credentials import kept_headers, looks_like_a_key, without_credentials
from mcpbr_action.upstream.recordings.playback import Playback
from mcpbr_action.upstream.recordings.recorder import Recorder, Tape
from mcpbr_action.upstream.recordings.scrubbing import Scrubber
from mcpbr_action.upstream.script import Script
from mcpbr_action.upstream.stand_in import RelayedStandIn
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip

_BODY_SHOWN = 20_000


def keys_of(redact: Redactor) -> list[str]:
    """One whose variable has a plain name gets no dummy, and must stay out of recordings all the same."""
    secret = (value for value in redact.named.values() if redact(value) != value)
    # A host or a time is no key.
    return [value for value in secret if looks_like_a_key(value) and not {".", ":"} & {*value}]


class Traffic:
    """The pack answers first. Then it is the real service, the recordings or the stand-in."""

    def __init__(
        self, script: Script, settings: str, redact: Redactor, live: tuple[Recorder, Scrubber] | None
    ) -> None:
        """`settings` is what the server is started with."""
        self._script = script
        self._settings = settings
        self._redact = redact
        self._live = live
        self.makes_up = script.takes is None and live is None
        self.make_up: Callable[[Heard], Reply] | None = None
        """For a running call, where the stand-in makes replies up."""
        self.requests: list[SentRequest] = []
        self._call: int | None = None

    def attach(self, stand_in: RelayedStandIn) -> None:
        """A second try at the handshake is another process, so everything begins again."""
        self._stand_in, stand_in.respond, stand_in.body_kept = stand_in, self._respond, LONGEST_BODY
        self.requests = []
        self._playback = Playback(
            self._script.takes or (), Redactor([*stand_in.credentials, *keys_of(self._redact)])
        )
        self._playback.tell(f"{self._settings}\n{self._script.told}")
        if self._live:
            self._tape = self._live[0].tape = Tape(self._live[1])
            stand_in.fetch = self._forward

    @property
    def troubles(self) -> Sequence[str]:
        return self._stand_in.troubles

    def begin_call(self, number: int, arguments: str) -> None:
        self._call = number
        self._playback.tell(arguments)
        self._stand_in.expect_requests()

    def end_call(self) -> None:
        self._call = self.make_up = None

    def _respond(self, request: Request) -> Reply:
        if reply := self._from_the_pack(request):
            return reply
        if self.makes_up:
            return self._noted(request, self._made_up(request), "stand-in")
        if reply := self._playback.answer(request):
            return self._noted(request, reply, "recording")
        # A call should end at once. A start should go on, so that each trial can say what it lacks.
        return self._noted(request, self._made_up(request) if self._call is None else REFUSAL, None)

    async def _forward(self, request: Request) -> Reply:
        assert self._live
        if reply := self._from_the_pack(request):
            return reply
        return self._noted(request, await self._live[0].forward(self._tape, request), "service")

    def _from_the_pack(self, request: Request) -> Reply | None:
        used = [each.hand_reply for each in self.requests] if self._script.by_hand else []
        if (index := first_to_answer(self._script.by_hand, request, used, self._script.is_open)) is None:
            return None
        reply = self._noted(request, self._script.by_hand[index].reply(), "pack")
        self.requests[-1].hand_reply = index
        return reply

    def _made_up(self, request: Request) -> Reply:
        if (parts := heard(request, self._stand_in.credentials)).signs_in:
            return GRANTED
        return self.make_up(parts) if self.make_up else Reply()

    def _noted(self, request: Request, reply: Reply, source: AnsweredBy | None) -> Reply:
        def shown(text: str) -> str:
            return clip(
                as_bytes(without_credentials(self._redact(text))).decode(errors="replace"), _BODY_SHOWN
            )

        body = body_text(request)
        sent = SentRequest(
            call=self._call,
            method=request.method,
            url=shown(request.url),
            headers=self._redact(kept_headers(request.headers)),
            body=shown(body),
            status=reply.status,
            answered_by=source,
        )
        sent.remember(request.url, body)
        self.requests.append(sent)
        return reply

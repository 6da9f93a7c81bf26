"""All that the sweep does with one tool, and what it keeps of that."""

from dataclasses import dataclass, field

from mcpbr_action.checks.error_wording import lacks_choice
from mcpbr_action.checks.exchanges import RATE_LIMIT
from mcpbr_action.checks.observations import Exchange, SweptCall, SweptTool
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.sweep.background import find_background
from mcpbr_action.checks.sweep.causes import Causes, route
from mcpbr_action.checks.sweep.listing import try_fuller_reply
from mcpbr_action.checks.sweep.mending import OWN_OUTPUT, blames_the_reply
from mcpbr_action.checks.sweep.optional import try_optional
from mcpbr_action.checks.sweep.promises import Promises
from mcpbr_action.checks.sweep.recording import Recorder
from mcpbr_action.checks.sweep.refusals import turned_down, was_refused
from mcpbr_action.checks.sweep.search import Found, Search
from mcpbr_action.checks.sweep.session import Attempt, Session
from mcpbr_action.checks.sweep.showing import promise_to_show, uses_reply, with_records_found
from mcpbr_action.checks.sweep.tracing import Tracer
from mcpbr_action.checks.sweep.traffic import Endpoint
from mcpbr_action.checks.sweep.upsets import Upsetter, promises_of_errors, sendings, thrown
from mcpbr_action.checks.sweep.variations import Variations
from mcpbr_action.record.behaviour import ToolBehaviour
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.text import clip

_KEPT_BYTES = 8_000
_SHOWN_REQUESTS = 4


@dataclass
class ToolSweep:
    session: Session
    search: Search
    version: str
    """The server's."""
    swept: SweptTool = field(init=False)
    least: Found = field(init=False)
    fullest: Found = field(init=False)

    @property
    def causes(self) -> Causes:
        return self.search.causes

    @property
    def best(self) -> Found:
        return self.fullest if self.fullest.attempt.worked and not self.least.attempt.worked else self.least

    async def examine(self) -> None:
        """Find calls that work, and follow their arguments."""
        again = await self._find_calls()
        if again and await find_background(self.session, self.search.name, self.fullest, again):
            self.causes.routes -= self.session.background
            again = await self._find_calls()
        behaviour, unencoded, promises = ToolBehaviour(operation=self.search.operation), {}, Promises()
        if again and self.causes.own(self.fullest.attempt):
            tracer = Tracer(self.session, self.search, self.causes, self.least, self.fullest)
            behaviour.arrives = await tracer.arrivals(again)
            behaviour.encoded = await tracer.encodings(behaviour.arrives)
            behaviour.effects = await tracer.local_effects(behaviour.arrives, again)
            promises = await tracer.with_nothing(behaviour.arrives)
            unencoded = tracer.unencoded
        self._describe(behaviour, again or self.fullest.attempt)
        promises |= await try_optional(self.session, self.search, self.fullest)
        if again and self.search.reads and self.fullest.attempt.worked and not _is_limited(again):
            promises.note("it works when it is called again", again.ending == "success")
        if behaviour.requests and self.fullest.attempt.worked:
            variations = Variations(self.session, self.search, self.fullest, behaviour, self.version)
            promises |= await variations.run(self.least)
            if behaviour.uses_reply and self.search.reads:
                promises |= await try_fuller_reply(self.session, self.search, self.fullest)
        if self.search.operation and (self.fullest.attempt.worked or self._lacks_the_operation):
            promises.note(
                "it knows the operation", not self._lacks_the_operation, [self.least.attempt.exchange]
            )
        behaviour.promises = promises.held
        failures = [] if self.fullest.attempt.worked else self.search.tried
        self.swept = SweptTool(
            behaviour=behaviour,
            reads=self.search.reads,
            broken_promises={promise: [*map(_small, proof)] for promise, proof in promises.proofs.items()},
            structures=any(OWN_OUTPUT.search(said(each.exchange)) for each in self.search.tried),
            demanding=bool(self.best.replies.mended),
            least=self.kept(self.least.attempt),
            unencoded={name: self.kept(attempt) for name, attempt in unencoded.items()},
            failures=[self.kept(each) for each in {said(each.exchange): each for each in failures}.values()],
            crashes=[self.kept(each) for each in self.search.tried if each.ending == "crash"],
            replied=clip(b"\n".join(each.body for each in self.best.attempt.replies).decode(), _KEPT_BYTES),
        )

    async def upset(self, upsetter: Upsetter) -> None:
        found = self.best if self.causes.own(self.best.attempt) else self.fullest
        if found.attempt.ending == "error" and self.causes.own(found.attempt):
            # How it ends says nothing, but how often it asks does.
            made = await upsetter.upset(self.search.name, found, self.causes, reads=True, only="401")
            self.swept.upsets = {name: self.kept(attempt) for name, attempt in made.items()}
        elif found.attempt.ending == "success" and self.causes.own(found.attempt):
            made = await upsetter.upset(self.search.name, found, self.causes, reads=self.search.reads)
            self.swept.upsets = {name: self.kept(attempt) for name, attempt in made.items()}
            # It was given little time, so a hang is not certain.
            self.swept.behaviour.upsets = {
                name: attempt.ending for name, attempt in made.items() if attempt.ending != "hang"
            }
            self.swept.behaviour.throws = thrown(made)
            self.swept.behaviour.promises |= promises_of_errors(made, found.attempt).held
            if self.search.reads and "empty" in made:
                shown = await promise_to_show(self.session, self.search, found, made["empty"])
                self.swept.behaviour.promises |= shown.held

    @property
    def sent_once(self) -> set[Endpoint]:
        """If it has no request of its own: those that came only once. It may keep the replies."""
        routes = self.causes.once - self.session.idle - self.session.background
        return set() if self.swept.behaviour.requests else routes

    def kept(self, attempt: Attempt) -> SweptCall:
        own = self.causes.own(attempt)
        return SweptCall(
            exchange=_small(attempt.exchange),
            requests=Recorder(attempt, {}, self.version).requests(own[:_SHOWN_REQUESTS], []),
            lines=[clip(request.line, 300) for request in own[:_SHOWN_REQUESTS]],
            sendings=sendings(attempt),
            count=attempt.count,
        )

    async def _find_calls(self) -> Attempt | None:
        """Returns a repeat of the fullest, if it sent anything."""
        self.least = await with_records_found(self.session, self.search, await self.search.least())
        self.fullest = await self.search.fullest(self.least)
        again = None
        for found in [self.least] if self.fullest is self.least else [self.least, self.fullest]:
            if found.attempt.ending == "hang":
                # It would only hang again. What it sent more than once is its own.
                routes = [*map(route, found.attempt.requests)]
                self.causes.routes |= {each for each in routes if routes.count(each) > 1}
            elif found.attempt.requests:
                again = await self.session.call(self.search.name, found.arguments, found.replies)
                self.causes.learn(found.attempt, again)
        return again

    def _describe(self, behaviour: ToolBehaviour, again: Attempt) -> None:
        least, fullest = self.least.attempt, self.fullest.attempt
        recorder = Recorder(fullest, behaviour.arrives, self.version)
        behaviour.calls = [least.arguments] if least is fullest else [least.arguments, fullest.arguments]
        behaviour.requests = recorder.requests(self.causes.own(fullest), self.causes.own(again))
        behaviour.ending, behaviour.turned_down = fullest.ending, turned_down(self.search)
        if behaviour.ending == "success":
            behaviour.shape = recorder.shape()
            if behaviour.requests:
                behaviour.answer = recorder.answer(again)
                behaviour.replies = digest(sorted({each.body.decode() for each in fullest.replies}))
                behaviour.uses_reply = uses_reply(fullest)
            return
        behaviour.said = recorder.said()
        behaviour.refused = not (behaviour.requests or self._lacks_the_operation) and was_refused(
            self.search, fullest
        )
        behaviour.unsuited = bool(behaviour.requests) and (
            fullest.cut or blames_the_reply(said(fullest.exchange), fullest.arguments)
        )

    @property
    def _lacks_the_operation(self) -> bool:
        name, _, value = self.search.operation.partition("=")
        least = self.least.attempt
        return bool(name) and not least.worked and lacks_choice(said(least.exchange), name, value)


def _is_limited(attempt: Attempt) -> bool:
    return attempt.ending == "hang" or attempt.cut or bool(RATE_LIMIT.search(said(attempt.exchange)))


def _small(exchange: Exchange) -> Exchange:
    """A thousand tools have ten thousand of these."""
    if exchange.size <= _KEPT_BYTES:
        return exchange
    text = clip(said(exchange), _KEPT_BYTES)
    body: Json = (
        {"message": text} if exchange.outcome == "error" else {"content": [{"type": "text", "text": text}]}
    )
    return exchange.model_copy(update={"body": body})

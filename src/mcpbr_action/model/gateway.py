"""Every model call of a run passes here, for its budget and its retries."""

import contextlib
import itertools
import json
import random
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import anyio

from mcpbr_action.config.settings import DEFAULT_AGENT_SECONDS, Config
from mcpbr_action.model.backend import Assurance, Backend, ModelRequest, Rejected, Transient
from mcpbr_action.model.budget import Budget
from mcpbr_action.model.patience import Notices, Wait, patience_for
from mcpbr_action.model.providers import PROVIDERS, ProviderTariff
from mcpbr_action.model.warming import Warming
from mcpbr_action.record.messages import ToolDefinition, Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import ContextFull, InfraError, ModelStalled, NeedsLiveRun, ServerFault
from mcpbr_action.util.text import well_formed

TRIES = 6
TRIES_THROUGH_AN_OUTAGE = 12
"""About five minutes, where the API names no wait."""
LONGEST_WAIT = 60
# Fewer than real text has, so that a hold on the budget errs high.
_BYTES_PER_TOKEN = 2.5
# The API scales a picture down, so its price does not grow with its bytes.
_PICTURE = re.compile(r'"data": "[A-Za-z0-9+/=]{12000,}"')
_TOKENS_PER_PICTURE = 5_000
_SHORTEST_USEFUL_REPLY = 256
_ORDINARY_REPLY = 16_000
_CALLS_AT_ONCE = 16
_SHORTEST_REPLY = 16

Result = TypeVar("Result")


@dataclass
class Meter:
    """What one caller's model calls used, the failed ones included."""

    usage: Usage = field(default_factory=Usage)
    charge: float = 0.0
    model_seconds: float = 0.0
    """Spent on the calls that succeeded."""
    guessed: bool = False
    time_limit: float | None = None
    """The trial's, which decides how long its calls are waited for. By default, the config's."""
    lost_seconds: float = 0.0
    """Spent waiting for replies that never came. A second try of the trial has that much less."""

    @property
    def cost(self) -> float | None:
        return None if self.guessed else self.charge


class Gateway:
    def __init__(
        self, config: Config, environ: Mapping[str, str], say: Callable[[str], None] = lambda line: None
    ) -> None:
        self.tariff = ProviderTariff(config.model, config, environ)
        self.budget = Budget(config.budget)
        self._config = config
        self._notices = Notices(say)
        self.has_key = self.tariff.has_key
        """Or needs none."""
        self._environ = environ
        self._tariffs: dict[str, ProviderTariff] = {}
        self._backends: dict[str, Backend] = {}
        self._without_structured_outputs: set[ProviderTariff] = set()
        self._warming = Warming()
        self._connecting = anyio.Lock()
        self._quiet_until = 0.0
        self._quiet_because = ""

    @property
    def spent(self) -> float | None:
        """None if some of it went to a model with no known price."""
        return None if self.budget.ledger.guessed else self.budget.spent

    def tariff_of(self, model: str | None) -> ProviderTariff:
        """Of `model`, which may be another provider's, or else of the run's."""
        if model and model not in self._tariffs:
            self._tariffs[model] = ProviderTariff(model, self._config, self._environ)
        return self._tariffs[model] if model else self.tariff

    async def connect(self, model: str | None = None) -> Backend:
        tariff = self.tariff_of(model)
        if not tariff.has_key:
            raise NeedsLiveRun("Needs a live run.")
        tariff.require_a_price()
        async with self._connecting:
            if (provider := tariff.provider) not in self._backends:
                opening = partial(PROVIDERS[provider].open_backend, provider, self._environ)
                self._backends[provider] = await anyio.to_thread.run_sync(opening)
            return self._backends[provider]

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            for backend in self._backends.values():
                await backend.close()

    async def check(self, tools: Sequence[ToolDefinition], judges: Sequence[str] = ()) -> None:
        """Before any spend: the keys work, the models exist, and the run's takes the server's tools."""
        for fault in (await self._faults([(None, tools), *((judge, []) for judge in judges)])).values():
            raise fault

    async def refusing(self, tools: Sequence[ToolDefinition], models: Sequence[str]) -> list[str]:
        """The same for other models. Returns those that will not take the tools."""
        faults = await self._faults([(model, tools) for model in models])
        return [model for model in models if model in faults]

    async def _faults(
        self, offers: Sequence[tuple[str | None, Sequence[ToolDefinition]]]
    ) -> dict[str | None, ServerFault]:
        """Where an API cannot tell for nothing, it is asked for a few tokens, the likeliest refusal first."""
        faults, doubts = {}, []
        for model, tools in offers:
            try:
                assurance = await self._blaming_tools(partial(self._accept, model), tools)
            except ServerFault as fault:
                faults[model] = fault
                continue
            if assurance < (Assurance.ACCEPTED if tools else Assurance.LISTED):
                doubts.append((assurance, model, tools))
        for _, model, tools in sorted(doubts, key=lambda doubt: doubt[0]):
            try:
                await self._blaming_tools(partial(self._greet, model), tools)
            except ServerFault as fault:
                faults[model] = fault
        return faults

    async def _accept(self, model: str | None, tools: Sequence[ToolDefinition]) -> Assurance:
        backend, wire_id = await self.connect(model), self.tariff_of(model).wire_id
        return await self._patiently(lambda wait: wait.for_one(backend.accept(wire_id, tools)), Meter())

    async def _greet(self, model: str | None, tools: Sequence[ToolDefinition]) -> None:
        greeting = ModelRequest.asking("Hello", _SHORTEST_REPLY, tools=list(tools))
        await self._send(greeting, Meter(), model, lambda: None)

    @staticmethod
    async def _blaming_tools(
        attempt: Callable[[Sequence[ToolDefinition]], Awaitable[Result]], tools: Sequence[ToolDefinition]
    ) -> Result:
        try:
            return await attempt(tools)
        except (Rejected, ContextFull) as refusal:
            # Only if the same request passes without the tools are they to blame.
            await attempt([])
            raise ServerFault("The model API refuses the server's tool definitions.", str(refusal)) from None

    async def send(self, request: ModelRequest, meter: Meter, model: str | None = None) -> Reply:
        """One call, to `model` or else to the run's."""
        tariff = self.tariff_of(model)
        async with self._warming.in_turn(tariff.wire_id, request.tools) as begun:
            if not request.output_schema:
                return await self._send(request, meter, model, begun)
            # Some endpoints ignore a schema and some refuse it, so the prompt asks for its shape too.
            request = request.with_schema_in_words()
            if tariff not in self._without_structured_outputs:
                with contextlib.suppress(Rejected):
                    return await self._send(request, meter, model, begun)
            reply = await self._send(replace(request, output_schema=None), meter, model, begun)
            self._without_structured_outputs.add(tariff)
            return reply

    async def _send(
        self, request: ModelRequest, meter: Meter, model: str | None, begun: Callable[[], None]
    ) -> Reply:
        backend, tariff = await self.connect(model), self.tariff_of(model)
        text = json.dumps(request.body())
        request = request.mapped(well_formed) if "\\ud" in text else request
        words, pictures = _PICTURE.subn("", text)
        prompt = int(len(words) / _BYTES_PER_TOKEN) + pictures * _TOKENS_PER_PICTURE

        async def ask(max_tokens: int) -> Reply:
            limited = replace(request, max_tokens=max_tokens)
            return await self._patiently(
                partial(self._within_budget, backend, limited, prompt, tariff, meter, begun), meter
            )

        # Claude Code allows every reply 128,000 tokens. Holding that much would make trials take turns.
        wanted, ordinary = request.max_tokens, request.thinking_budget + _ORDINARY_REPLY
        if wanted > ordinary and _CALLS_AT_ONCE * tariff.charge(Usage(output=wanted)) > self.budget.left:
            reply = await ask(ordinary)
            if reply.stop_reason != "max_tokens":
                return reply
        return await ask(wanted)

    async def _within_budget(
        self,
        backend: Backend,
        request: ModelRequest,
        prompt: int,
        tariff: ProviderTariff,
        meter: Meter,
        begun: Callable[[], None],
        wait: Wait,
    ) -> Reply:
        usage = Usage()

        def at_most(output: int) -> float:
            return max(
                tariff.charge(Usage(output=output, **{kind: prompt})) for kind in ("input", "cache_write")
            )

        def used(so_far: Usage) -> None:
            nonlocal usage
            usage = so_far
            hold.has_cost(tariff.charge(usage))
            wait.heard()
            if usage.total:
                begun()

        wanted = allowed = request.max_tokens
        least = min(wanted, request.thinking_budget + _SHORTEST_USEFUL_REPLY)
        with wait.paused():
            await self.budget.wait_for_room(at_most(wanted))
        with self.budget.hold(at_most(least), at_most(wanted), guessed=not tariff.known) as hold:
            if hold.granted < at_most(wanted):
                allowed = int(wanted * (hold.granted - at_most(0)) / (at_most(wanted) - at_most(0)))
            began, limited = anyio.current_time(), replace(request, max_tokens=allowed)
            try:
                reply = await wait.for_one(backend.send(tariff.wire_id, limited, used))
            finally:
                meter.guessed |= bool(hold.usd) and not tariff.known
                meter.charge += hold.usd
                meter.usage += usage
            meter.model_seconds += anyio.current_time() - began
        if allowed < wanted and reply.stop_reason == "max_tokens":
            raise self.budget.exhausted("ran out in the middle of a reply")
        return reply

    async def _patiently(self, call: Callable[[Wait], Awaitable[Result]], meter: Meter) -> Result:
        """Raises ModelStalled when the caller has waited for as long as it may."""
        patience = patience_for(meter.time_limit or self._config.timeout_seconds or DEFAULT_AGENT_SECONDS)
        wait = Wait(patience, meter.lost_seconds, self._notices)
        try:
            return await wait.for_all(lambda: self._with_retries(call, wait, meter))
        except InfraError:
            meter.lost_seconds = wait.seconds
            raise

    async def _with_retries(
        self, call: Callable[[Wait], Awaitable[Result]], wait: Wait, meter: Meter
    ) -> Result:
        paid_for = meter.usage.total
        for tries in itertools.count(1):
            if self._quiet_until > anyio.current_time():
                wait.cause = self._quiet_because
            await anyio.sleep_until(self._quiet_until)
            try:
                return await call(wait)
            except Transient as failure:
                # Turns that are paid for are worth a longer wait, as long as the tries cost nothing.
                worth_waiting = failure.throttled or 0 < paid_for == meter.usage.total
                if tries >= (TRIES_THROUGH_AN_OUTAGE if worth_waiting else TRIES):
                    # To start the trial again would be to pay for those turns twice.
                    kind = ModelStalled if paid_for or worth_waiting else InfraError
                    raise kind(f"{failure} (after {tries} tries)") from None
                wait.cause = str(failure)
                pause = pause_after(tries, failure.retry_after)
                if failure.throttled:
                    # A rate limit or an overload is shared, so every trial waits.
                    self._quiet_until = max(self._quiet_until, anyio.current_time() + pause)
                    self._quiet_because = wait.cause
                await anyio.sleep(pause)
        raise AssertionError


def pause_after(tries: int, asked_for: float | None) -> float:
    backoff = 2.0 ** (tries - 2) * random.uniform(0.75, 1.25)
    return min(backoff if asked_for is None else asked_for, LONGEST_WAIT)

"""Every model call of a run passes here, for its budget and its retries."""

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
from mcpbr_action.model.backend import Backend, ModelRequest, Rejected, Transient
from mcpbr_action.model.budget import Budget
from mcpbr_action.model.patience import Notices, Wait, patience_for
from mcpbr_action.model.providers import PROVIDERS, ProviderTariff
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
        self.provider = PROVIDERS[config.provider]
        self.has_key = self.provider.has_key(environ)
        self._environ = environ
        self._backend: Backend | None = None
        self._connecting = anyio.Lock()
        self._quiet_until = 0.0
        self._quiet_because = ""

    @property
    def spent(self) -> float | None:
        """None if some of it went to a model with no known price."""
        return None if self.budget.ledger.guessed else self.budget.spent

    async def connect(self) -> Backend:
        if not self.has_key:
            raise NeedsLiveRun("Needs a live run.")
        async with self._connecting:
            if self._backend is None:
                opening = partial(self.provider.open_backend, self._config.provider, self._environ)
                self._backend = await anyio.to_thread.run_sync(opening)
            return self._backend

    async def aclose(self) -> None:
        if self._backend:
            with anyio.CancelScope(shield=True):
                await self._backend.close()

    async def check(self, tools: Sequence[ToolDefinition]) -> None:
        """Before any spend: the key works, and the API takes the server's tools."""
        backend, model, meter = await self.connect(), self.tariff.wire_id, Meter()
        try:
            await self._patiently(lambda wait: wait.for_one(backend.accept(model, tools)), meter)
        except (Rejected, ContextFull) as refusal:
            # Only if the same request passes without the tools are they to blame.
            await self._patiently(lambda wait: wait.for_one(backend.accept(model, [])), meter)
            raise ServerFault("The model API refuses the server's tool definitions.", str(refusal)) from None

    async def send(self, request: ModelRequest, meter: Meter, model: str | None = None) -> Reply:
        """One call, to `model` or else to the run's."""
        backend = await self.connect()
        tariff = ProviderTariff(model, self._config, self._environ) if model else self.tariff
        text = json.dumps(request.body())
        request = request.mapped(well_formed) if "\\ud" in text else request
        words, pictures = _PICTURE.subn("", text)
        prompt = int(len(words) / _BYTES_PER_TOKEN) + pictures * _TOKENS_PER_PICTURE

        async def ask(max_tokens: int) -> Reply:
            limited = replace(request, max_tokens=max_tokens)
            return await self._patiently(
                partial(self._within_budget, backend, limited, prompt, tariff, meter), meter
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
        wait: Wait,
    ) -> Reply:
        usage = Usage()

        def at_most(output: int) -> float:
            return tariff.charge(Usage(cache_write=prompt, output=output))

        def used(so_far: Usage) -> None:
            nonlocal usage
            usage = so_far
            hold.has_cost(tariff.charge(usage))
            wait.heard()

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

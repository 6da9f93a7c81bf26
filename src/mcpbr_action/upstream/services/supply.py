"""Fresh services for each start of a server. They are set up once, and the next are started ahead."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

import anyio

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Engine, Environment, Sandbox
from mcpbr_action.upstream.services.group import ServiceGroup, started_together
from mcpbr_action.upstream.services.service import NotReady, Service
from mcpbr_action.util.concurrency import Held, Once
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError


@dataclass(frozen=True)
class _Kind:
    outside: str | None
    """The engine's network that they are on."""
    set_up_again: bool


class Services:
    """With `set_up_again`, their data comes from a second first start, so a random value in it differs."""

    def __init__(
        self, config: ServerConfig, engine: Engine, load: Callable[[], Awaitable[list[Service]]]
    ) -> None:
        self._config = config
        self._engine = engine
        self._load = load
        # On the host's network, trials would reach each other's services, and so would the host's neighbours.
        self._outside = None if config.network == "host" else config.network
        self._as_written: Once[list[Service]] = Once(lasting=UsageError)
        self._set_up: Once[list[Service]] = Once(lasting=UsageError)
        self._unsaveable = False
        self._ahead: dict[_Kind, Held[ServiceGroup]] = {}
        self._held: set[Held[ServiceGroup]] = set()
        self._lent: dict[str, ServiceGroup] = {}

    async def prepare(self) -> None:
        """Raises UsageError if one of them does not get ready."""
        await self._saved(set_up_again=False)

    async def prepare_again(self) -> None:
        """Ahead of need. If it fails, the trial that needs it tries again and reports it."""
        with suppress(McpbrError):
            await self.prepare()
            await self._saved(set_up_again=True)

    @asynccontextmanager
    async def for_a_start(
        self, sandbox: Sandbox | None, *, sealed: bool, set_up_again: bool = False
    ) -> AsyncIterator[ServiceGroup]:
        """Those that `sandbox` is on one network with, or else fresh ones."""
        if sandbox and (lent := self._lent.get(sandbox.network)):
            assert lent.is_sealed or not sealed
            yield lent
            return
        kind = _Kind("none" if sealed else self._outside, set_up_again)
        await self._saved(set_up_again)
        held = self._ahead.pop(kind, None) or self._start(kind)
        self._ahead[kind] = self._start(kind)
        try:
            try:
                await (await held.value()).require_running()
            except InfraError:
                # It may have waited a long while, even through a restart of the engine.
                held.release()
                held = self._start(kind)
            yield await held.value()
        finally:
            held.release()

    @asynccontextmanager
    async def sandbox(self, environment: Environment, *, set_up_again: bool) -> AsyncIterator[Sandbox]:
        """A task's sandbox on the network of fresh services. A server that starts on it gets those."""
        sealed = self._config.is_sealed_in_trials
        async with self.for_a_start(None, sealed=sealed, set_up_again=set_up_again) as group:
            beside = replace(environment, network=group.holder.network)
            async with self._engine.sandbox(beside, share_workdir=True) as sandbox:
                self._lent[sandbox.network] = group
                try:
                    yield sandbox
                finally:
                    del self._lent[sandbox.network]

    async def aclose(self) -> None:
        for held in self._held:
            held.release()
        with anyio.CancelScope(shield=True):
            while self._held:
                await self._held.pop().gone()

    def _start(self, kind: _Kind) -> Held[ServiceGroup]:
        self._held = {held for held in self._held if not held.is_gone}
        self._held.add(held := Held(self._started(kind)))
        return held

    @asynccontextmanager
    async def _started(self, kind: _Kind) -> AsyncIterator[ServiceGroup]:
        services = await (self._written() if self._unsaveable else self._saved(kind.set_up_again))
        try:
            async with started_together(self._engine, services, kind.outside) as group:
                yield group
        except NotReady:
            # Some images cannot start on their own data. From the beginning is slower, and the same.
            self._unsaveable = True
            raise

    async def _written(self) -> list[Service]:
        return await self._as_written.get(None, self._load)

    async def _saved(self, set_up_again: bool) -> list[Service]:
        return await self._set_up.get(set_up_again, partial(self._start_and_save, set_up_again))

    async def _start_and_save(self, again: bool) -> list[Service]:
        """Like the server's build, this start has a network even where the later ones are sealed."""
        try:
            async with started_together(self._engine, await self._written(), self._outside) as group:
                return await group.saved()
        except NotReady as failure:
            # Once they have worked, the config is not the cause.
            raise (failure if again else UsageError(str(failure), failure.log)) from None

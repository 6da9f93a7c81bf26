"""One service: what starts it, and when it is ready."""

import re
import shlex
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from mcpbr_action.config.services import ServiceConfig
from mcpbr_action.sandbox.interface import Daemon, Engine, Environment, ImageDefaults, Sandbox
from mcpbr_action.upstream.services import saving
from mcpbr_action.upstream.services.network import open_ports
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, one_line, printable

_LEAST_PAUSE, _LONGEST_PAUSE = 0.05, 1
_LOG_CHARACTERS = 20_000
_COMPLAINT = re.compile(r"error|fatal|panic|denied|not found|no such", re.IGNORECASE)


class NotReady(InfraError):
    """A service exited, or did not get ready in time."""


@dataclass(frozen=True)
class Service:
    name: str
    config: ServiceConfig
    image: str
    defaults: ImageDefaults
    least_seconds: float
    limit_key: str
    """The key that gives it more time."""
    files: Mapping[str, Path] = field(default_factory=dict)
    leave_out: Callable[[Path], bool] | None = None
    redact: Redactor = field(default_factory=Redactor, repr=False)
    after: tuple[str, ...] = ()
    """The services that must be ready before it starts."""
    is_saved: bool = False
    """Its image is one that `saving` made, after a first start."""

    @property
    def argv(self) -> list[str]:
        config, arguments = self.config, self.config.arguments
        if (program := config.entrypoint or config.parsed_options.entrypoint) is not None:
            return [*filter(None, [program]), *(arguments or ())]
        return [*self.defaults.entrypoint, *(self.defaults.command if arguments is None else arguments)]

    @property
    def health_command(self) -> str:
        return self.config.parsed_options.health_command or self.defaults.health_command

    @property
    def seconds(self) -> float:
        """A workflow's few retries would not do on a runner that is also building the server."""
        options = self.config.parsed_options
        return max(self.least_seconds, options.start_period + options.retries * options.interval)

    def closed_ports(self, listening: set[int]) -> list[int]:
        """Of an image's own ports one will do, as most images also name some that are off by default."""
        if wanted := self.config.tcp_ports:
            return sorted(set(wanted.values()) - listening or wanted.keys() - listening)
        return [] if listening & set(self.defaults.ports) else sorted(self.defaults.ports)

    @asynccontextmanager
    async def started(self, engine: Engine, holder: Sandbox) -> AsyncIterator["StartedService"]:
        """On the network of `holder`, and ready. Raises NotReady."""
        user = self.config.parsed_options.user
        environment = Environment(self.image, user=user, network=holder.network, toolbox=True)
        async with engine.sandbox(environment) as container:
            await self._furnish(container)
            async with container.launch(self.argv, env=self.config.env) as process:
                started = StartedService(self, container, process)
                await started.until_ready(holder)
                yield started

    async def _furnish(self, container: Sandbox) -> None:
        if self.is_saved:
            await saving.restore(container, self.defaults)
            return
        for target, source in self.files.items():
            if await anyio.Path(source).is_dir():
                await container.upload(source, target, self.leave_out)
            else:
                await container.write({target: await anyio.Path(source).read_bytes()})


@dataclass(frozen=True)
class StartedService:
    service: Service
    container: Sandbox
    process: Daemon

    async def require_running(self, when: str) -> None:
        if self.process.has_ended:
            status = await self.process.wait()
            raise self._not_ready(f"exited with status {status} {when}", self.process.stderr)

    async def until_ready(self, holder: Sandbox) -> None:
        """Ports come first: Postgres passes `pg_isready` on its Unix socket while it is being set up."""
        service, began = self.service, anyio.current_time()
        while True:
            await self.require_running("before it was ready")
            if closed := service.closed_ports(await open_ports(holder)):
                lack, output = f"nothing listens on port {closed[0]}", self.process.stderr
            elif (failure := await self._health_failure()) is not None:
                lack, output = f"`{one_line(service.health_command, 80)}` fails", failure
            else:
                return
            if (waited := anyio.current_time() - began) > service.seconds:
                what = f"was not ready within {service.seconds:g} s (`{service.limit_key}`), as {lack}"
                raise self._not_ready(what, output)
            await anyio.sleep(min(max(_LEAST_PAUSE, waited / 20), _LONGEST_PAUSE))

    async def _health_failure(self) -> str | None:
        service = self.service
        if not service.health_command:
            return None
        seconds = service.config.parsed_options.timeout or service.seconds
        result = await self.container.run(
            service.health_command, timeout=min(seconds, service.seconds), env=service.config.env, brief=True
        )
        return result.output if result.exit_code else None

    def _not_ready(self, what: str, output: str) -> NotReady:
        redact = self.service.redact
        lines = [line for line in printable(redact(output)).splitlines() if line.strip()]
        telling = [line for line in lines if _COMPLAINT.search(line)] or lines
        said = f"; it said: {one_line(telling[-1], 200).rstrip('.')}" if telling else ""
        log = f"$ {shlex.join(self.service.argv)}\n{self.process.stderr}"
        message = redact(f"The service `{self.service.name}` {what}{said}.")
        return NotReady(message, clip(redact(log), _LOG_CHARACTERS))

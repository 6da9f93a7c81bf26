"""An HTTP server that we started: on this machine's loopback, or in a container with no published port.

For a container, the client connects to a private Unix socket. Each connection is carried by an `nc` in there,
so it works with no network and with an engine on another machine.
"""

import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import anyio
from anyio.abc import SocketStream
from mcp.client._transport import TransportStreams

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import BUSYBOX, Process, Sandbox
from mcpbr_action.server.http import HttpLink
from mcpbr_action.server.interface import Link
from mcpbr_action.server.oauth.access import Access
from mcpbr_action.server.process import Program
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.secrets import Redactor

_PROBE_SECONDS = 60
_NOT_LISTENING = 3


def link_to(process: Process, container: Sandbox | None, config: ServerConfig, access: Access | None) -> Link:
    if container:
        return _TunnelLink(process, container, config, access)
    return _LoopbackLink(process, config, access)


def socket_of(link: Link) -> str | None:
    """Where an open link to a container is reached."""
    return link.socket if isinstance(link, _TunnelLink) else None


async def require_free_port(url: str, container: Sandbox | None, redact: Redactor) -> None:
    if container and await _listening_address(container, url):
        raise InfraError(
            f"Something else listens on the host's port {_port_of(url)}; "
            "choose another port, or leave out `network: host`."
        )
    if not container and await _is_listening(url):
        raise InfraError(
            f"Something already listens at {redact(url)}; "
            "stop it, or leave out `command` to test it as it is."
        )


def _port_of(url: str) -> str:
    parts = urlsplit(url)
    return str(parts.port or (443 if parts.scheme == "https" else 80))


async def _listening_address(sandbox: Sandbox, url: str, *, tries: int = 1) -> str | None:
    """The address at which `url`'s port is open inside `sandbox`, if it is."""
    host = str(urlsplit(url).hostname)
    # Node binds `localhost` to one address family, and which one depends on its version.
    hosts = ["127.0.0.1", "::1"] if host in ("localhost", "0.0.0.0", "::") else [host]
    script = f"""
        for try in $({BUSYBOX} seq {tries}); do
            for host in {shlex.join(hosts)}; do
                if {BUSYBOX} nc -w 1 "$host" {_port_of(url)} -e {BUSYBOX} true 2>/dev/null; then
                    echo "$host"; exit 0
                fi
            done
            {BUSYBOX} sleep 0.1 || exit
        done
        exit {_NOT_LISTENING}"""
    result = await sandbox.run(script, timeout=_PROBE_SECONDS)
    if result.exit_code not in (0, _NOT_LISTENING):
        raise InfraError("Could not look for the server's port inside its container.", result.output)
    return result.output.split()[-1] if result.exit_code == 0 else None


class _TunnelLink(Program):
    socket: str

    def __init__(
        self, process: Process, sandbox: Sandbox, config: ServerConfig, access: Access | None
    ) -> None:
        super().__init__(process, sandbox)
        self._access = access
        self._sandbox = sandbox
        self._config = config
        self._url = str(config.url)
        self._address: str | None = None

    def log(self, redact: Redactor) -> str:
        note = (
            "" if self._address else f"[Nothing listened on port {_port_of(self._url)} in the container.]\n"
        )
        return note + super().log(redact)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        with TemporaryDirectory(prefix="mcpbr-") as folder:
            self.socket = socket = f"{folder}/http"
            async with (
                await anyio.create_unix_listener(socket) as listener,
                anyio.create_task_group() as tasks,
            ):
                tasks.start_soon(self.watch)
                while self._address is None:
                    self._address = await _listening_address(self._sandbox, self._url, tries=20)
                tasks.start_soon(listener.serve, self._carry)
                try:
                    async with HttpLink(self._config, self._access, socket).open() as streams:
                        yield streams
                except Exception:
                    # A dropped connection is usually the first sign of an exit, whose status says more.
                    await anyio.sleep(2)
                    raise
                tasks.cancel_scope.cancel()

    async def _carry(self, client: SocketStream) -> None:
        argv = [BUSYBOX, "nc", str(self._address), _port_of(self._url)]
        async with client, self._sandbox.spawn(argv) as netcat, anyio.create_task_group() as tasks:

            async def upstream() -> None:
                with suppress(anyio.BrokenResourceError, BrokenPipeError):
                    async for data in client:
                        await netcat.send(data)
                    await netcat.close_input()
                    tasks.cancel_scope.cancel()

            tasks.start_soon(upstream)
            with suppress(anyio.BrokenResourceError):
                while data := await netcat.receive():
                    await client.send(data)
            tasks.cancel_scope.cancel()


async def _is_listening(url: str) -> bool:
    with anyio.move_on_after(2):
        try:
            async with await anyio.connect_tcp(str(urlsplit(url).hostname), int(_port_of(url))):
                return True
        except OSError:
            pass
    return False


class _LoopbackLink(Program):
    def __init__(self, process: Process, config: ServerConfig, access: Access | None) -> None:
        super().__init__(process)
        self._access = access
        self._config = config

    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self.watch)
            while not await _is_listening(str(self._config.url)):  # noqa: ASYNC110
                await anyio.sleep(0.05)
            async with HttpLink(self._config, self._access).open() as streams:
                yield streams
            tasks.cancel_scope.cancel()

"""A server's running process: its output, its end, and its messages as they are."""

import json
from contextlib import suppress

import anyio

from mcpbr_action.sandbox.interface import KILLED, Process, Sandbox
from mcpbr_action.server.interface import Lost
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor

MAX_MESSAGE_BYTES = 64 * 2**20
TOO_LARGE = f"sent a message of more than {MAX_MESSAGE_BYTES // 2**20} MB"

_EXIT_SECONDS = 10
_OUTPUT_SHOWN = 8_000
# More is kept than shown, so that a secret which the cut splits is never in view.
_OUTPUT_KEPT = 64_000


class Program:
    """A server's process, and what it prints that is not protocol."""

    def __init__(self, process: Process, container: Sandbox | None = None) -> None:
        self.process = process
        self._container = container
        self.stray_output = bytearray()

    def keep(self, output: bytes | bytearray) -> None:
        self.stray_output += output[-_OUTPUT_KEPT:]
        del self.stray_output[:-_OUTPUT_KEPT]

    def log(self, redact: Redactor) -> str:
        stderr = redact(self.process.stderr)
        stdout = redact(self.stray_output.decode(errors="replace"))[-_OUTPUT_SHOWN:]
        return f"[stdout]\n{stdout.rstrip()}\n[stderr]\n{stderr}" if stdout.strip() else stderr

    async def watch(self) -> None:
        """Keep the output of a server that speaks HTTP, and raise Lost when it ends."""
        while output := await self.process.receive():
            self.keep(output)
        raise await self.ending()

    async def ending(self) -> Lost:
        """Why its output ended. A server that went down with its container is not to blame."""
        status = None
        with anyio.move_on_after(_EXIT_SECONDS):
            status = await self.process.wait()
        if self._container and status in (KILLED, None):
            probe = await self._container.run(":", timeout=60)
            if probe.exit_code != 0:
                raise InfraError("The server's container stopped while the server ran in it.")
        return Lost("closed its standard output" if status is None else f"exited with status {status}")


class StdioWire(Program):
    async def send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the exit, with its status.
            await self.process.send(f"{json.dumps(message)}\n".encode())

    async def receive(self) -> bytes:
        if chunk := await self.process.receive():
            return chunk
        raise await self.ending()

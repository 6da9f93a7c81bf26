"""A server's messages as they are, for the checks. A client library would hide what they look for."""

import json
from contextlib import suppress

from mcpbr_action.server.link import Program
from mcpbr_action.util.json_data import Json


class StdioWire(Program):
    async def send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # `receive` reports the exit, with its status.
            await self.process.send(f"{json.dumps(message)}\n".encode())

    async def receive(self) -> bytes:
        if chunk := await self.process.receive():
            return chunk
        raise await self.ending()

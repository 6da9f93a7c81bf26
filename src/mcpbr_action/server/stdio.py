"""MCP over the standard streams of any Process: one JSON message a line."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.shared.message import SessionMessage

from mcpbr_action.server.interface import Lost
from mcpbr_action.server.process import MAX_MESSAGE_BYTES, TOO_LARGE, Program
from mcpbr_action.util.text import well_formed


class StdioLink(Program):
    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()
        with deliver, incoming, outgoing, collect:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._read, deliver)
                tasks.start_soon(self._write, collect)
                yield incoming, outgoing
                tasks.cancel_scope.cancel()

    async def _read(self, deliver: ObjectSendStream[SessionMessage | Exception]) -> None:
        line = bytearray()
        while chunk := await self.process.receive():
            for piece in chunk.splitlines(keepends=True):
                line += piece
                if len(line) > MAX_MESSAGE_BYTES:
                    raise Lost(TOO_LARGE)
                if not line.endswith(b"\n"):
                    continue
                message = _parse(line)
                if message is None:
                    self.keep(line)
                line.clear()
                if message is not None:
                    with suppress(anyio.BrokenResourceError):  # The client is closing.
                        await deliver.send(SessionMessage(message))
        self.keep(line)
        raise await self.ending()

    async def _write(self, collect: ObjectReceiveStream[SessionMessage]) -> None:
        async for item in collect:
            line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            with suppress(BrokenPipeError):  # The reader reports the exit, with its status.
                await self.process.send(f"{line}\n".encode())


def _parse(line: bytearray) -> types.JSONRPCMessage | None:
    try:
        # Pydantic's own parser refuses half characters, which JavaScript servers send and clients accept.
        data = json.loads(line.decode("utf-8-sig", errors="replace"))
        data = well_formed(data) if b"\\ud" in line or b"\\uD" in line else data
        return types.jsonrpc_message_adapter.validate_python(data, by_name=False)
    except (ValueError, RecursionError):
        return None

"""An HTTP server's messages one by one, for the checks, with only the transport done by the library."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
from mcp import types
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from mcpbr_action.server.interface import Link, Lost
from mcpbr_action.server.session import describe, most_telling
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import Json

_GOODBYE_SECONDS = 2


class HttpWire:
    def __init__(self) -> None:
        self._send, self._outgoing = anyio.create_memory_object_stream[SessionMessage](100)
        self._deliver, self._incoming = anyio.create_memory_object_stream[bytes]()
        self._failure: BaseException = Lost("dropped the connection")
        self._version = ""

    async def send(self, message: Json) -> None:
        params = message.get("params", {})
        stateless = params.get("_meta", {}).get(types.PROTOCOL_VERSION_META_KEY)
        headers = {}
        if version := stateless or self._version:
            headers[inbound.MCP_PROTOCOL_VERSION_HEADER] = version
        if stateless:
            headers[inbound.MCP_METHOD_HEADER] = message["method"]
            if name := params.get("name") or params.get("uri"):
                headers[inbound.MCP_NAME_HEADER] = inbound.encode_header_value(name)
        parsed = types.jsonrpc_message_adapter.validate_python(message, by_name=False)
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):  # `receive` says why.
            await self._send.send(SessionMessage(parsed, ClientMessageMetadata(headers=headers)))

    async def receive(self) -> bytes:
        if line := await anext(self._incoming, b""):
            return line
        raise self._failure

    async def hold(self, link: Link) -> None:
        try:
            async with link.open() as (read, write), anyio.create_task_group() as tasks:

                async def pass_on() -> None:
                    async for item in read:
                        with suppress(anyio.BrokenResourceError):
                            await self._deliver.send(self._line(item))
                    tasks.cancel_scope.cancel()

                tasks.start_soon(pass_on)
                async for item in self._outgoing:
                    await write.send(item)
                tasks.cancel_scope.cancel()
        except Exception as error:
            cause = most_telling(error)
            self._failure = cause if isinstance(cause, InfraError) else Lost(describe(cause))
        finally:
            self._deliver.close()
            self._outgoing.close()

    def close(self) -> None:
        self._send.close()
        self._incoming.close()

    def _line(self, item: SessionMessage | Exception) -> bytes:
        if isinstance(item, Exception):
            raise item
        message = item.message
        # The library words a broken connection as an error reply, with a note of what it really was.
        if isinstance(message, types.JSONRPCError) and (kind := getattr(item.metadata, "error_type", None)):
            raise kind(message.error.code, message.error.message)
        if isinstance(message, types.JSONRPCResponse) and not self._version:
            self._version = str(message.result.get("protocolVersion", ""))
        return f"{message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode()


@asynccontextmanager
async def http_wire(link: Link) -> AsyncIterator[HttpWire]:
    wire = HttpWire()
    async with plain_task_group() as tasks:
        tasks.start_soon(wire.hold, link)
        try:
            yield wire
        finally:
            wire.close()
        tasks.cancel_scope.deadline = anyio.current_time() + _GOODBYE_SECONDS

"""MCP over Streamable HTTP, and over the older HTTP with SSE."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import anyio
import anyio.to_thread
import httpx2
from mcp import types
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.interface import Link, Lost
from mcpbr_action.server.oauth.access import Access
from mcpbr_action.server.process import MAX_MESSAGE_BYTES, TOO_LARGE
from mcpbr_action.server.session import describe, most_telling
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.json_data import Json, as_object, mapping_at, objects_at, text_at
from mcpbr_action.util.secrets import Redactor

_GOODBYE_SECONDS = 2


class HttpLink:
    """Reaches `config.url` directly, or through the Unix socket of a tunnel.

    A sealed server has no `access`: it gets no real token, and its 401 is no mistake of the user's.
    """

    def __init__(self, config: ServerConfig, access: Access | None, socket: str | None = None) -> None:
        self._config = config
        self._access = access
        self._auth: httpx2.Auth | None = None
        self._socket = socket
        self._refusals: deque[str] = deque(maxlen=20)

    def log(self, redact: Redactor) -> str:
        return redact("".join(self._refusals))

    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        url = str(self._config.url)
        self._auth = self._access.auth(self._socket) if self._access else None
        client = await anyio.to_thread.run_sync(self._client)  # It loads the certificate store.
        if self._config.wire == "sse":
            async with sse_client(
                url,
                httpx_client_factory=lambda headers=None, timeout=None, auth=None: client,
                max_sse_event_size=MAX_MESSAGE_BYTES,
            ) as streams:
                yield streams
            return
        transport = streamable_http_client(
            url,
            http_client=client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
            # A server in a container goes with the container. Only a remote one has a session to free.
            terminate_on_close=self._socket is None,
        )
        async with client, transport as streams:
            yield streams

    def _client(self) -> httpx2.AsyncClient:
        # A request on a connection that the server is just closing as idle would look like a crash.
        limits = httpx2.Limits(keepalive_expiry=1)
        headers = {name: value.strip().encode() for name, value in self._config.headers.items()}
        return httpx2.AsyncClient(
            # Uncompressed, so that the limit on a body is a limit on memory.
            headers=[
                (b"Accept-Encoding", b"identity"),
                *((name.encode(), headers[name]) for name in headers),
            ],
            auth=self._auth,
            timeout=None,  # The session keeps the deadlines.
            limits=limits,
            transport=httpx2.AsyncHTTPTransport(uds=self._socket, limits=limits) if self._socket else None,
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        if response.status_code == httpx2.codes.UNAUTHORIZED and not self._auth:
            raise (
                self._access.refusal(response)
                if self._access
                else Lost("asked for real credentials (HTTP 401)")
            )
        if response.is_error:
            # The library reports every status as "an error response".
            request = response.request
            self._refusals.append(
                f"{request.method} {request.url.path}: HTTP {response.status_code} {response.reason_phrase}\n"
            )
        if not response.headers.get("content-type", "").lower().startswith("text/event-stream"):
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _BoundedBody(response.stream)


class _BoundedBody(httpx2.AsyncByteStream):
    def __init__(self, body: httpx2.AsyncByteStream) -> None:
        self._body = body

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            size += len(chunk)
            if size > MAX_MESSAGE_BYTES:
                raise Lost(TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


class HttpWire:
    """A `Wire`: the messages one by one, for the checks, with only the transport done by the library."""

    def __init__(self, schemas: dict[str, Json]) -> None:
        """`schemas` is filled with those of the tools that are listed, and may come from an earlier wire."""
        self._schemas = schemas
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
            if message["method"] == "tools/call" and (schema := self._schemas.get(name)):
                headers |= _mirrored(schema, as_object(params.get("arguments")))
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
            self._failure = cause if isinstance(cause, InfraError | UsageError) else Lost(describe(cause))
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
        if isinstance(message, types.JSONRPCResponse):
            for tool in objects_at(message.result, "tools"):
                self._schemas[text_at(tool, "name")] = mapping_at(tool, "inputSchema")
        return f"{message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode()


def _mirrored(schema: Json, arguments: Json) -> dict[str, str]:
    """The headers for the arguments that have `x-mcp-header`."""
    if inbound.find_invalid_x_mcp_header(schema):
        return {}
    return inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)


@asynccontextmanager
async def http_wire(link: Link, schemas: dict[str, Json]) -> AsyncIterator[HttpWire]:
    wire = HttpWire(schemas)
    async with plain_task_group() as tasks:
        tasks.start_soon(wire.hold, link)
        try:
            yield wire
        finally:
            wire.close()
        tasks.cancel_scope.deadline = anyio.current_time() + _GOODBYE_SECONDS

"""MCP over Streamable HTTP, and over the older HTTP with SSE."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio.to_thread
import httpx2
from mcp.client._transport import TransportStreams
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.interface import Lost
from mcpbr_action.server.program import MAX_MESSAGE_BYTES, TOO_LARGE
from mcpbr_action.util.secrets import Redactor


class HttpLink:
    """Reaches `config.url` directly, or through the Unix socket of a tunnel."""

    def __init__(self, config: ServerConfig, socket: str | None = None) -> None:
        self._config = config
        self._socket = socket
        self._refusals: deque[str] = deque(maxlen=20)

    def log(self, redact: Redactor) -> str:
        return redact("".join(self._refusals))

    @asynccontextmanager
    async def open(self) -> AsyncIterator[TransportStreams]:
        url = str(self._config.url)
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
            timeout=None,  # The session keeps the deadlines.
            limits=limits,
            transport=httpx2.AsyncHTTPTransport(uds=self._socket, limits=limits) if self._socket else None,
            event_hooks={"response": [self._inspect]},
        )

    async def _inspect(self, response: httpx2.Response) -> None:
        if response.status_code == httpx2.codes.UNAUTHORIZED:
            raise Lost("refused the credentials in `headers` (HTTP 401)")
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

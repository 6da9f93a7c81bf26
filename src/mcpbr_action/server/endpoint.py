"""A running HTTP server, as a client other than the first would reach it."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, suppress
from functools import cached_property
from ssl import SSLContext

import anyio
import anyio.to_thread
import httpx2
from mcp.client.oauth import Challenge
from mcp.shared.inbound import find_invalid_x_mcp_header

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.http import HttpLink, http_wire
from mcpbr_action.server.interface import HttpReply, HttpRequest, Link, Wire
from mcpbr_action.server.oauth.access import Access
from mcpbr_action.server.ports import socket_of
from mcpbr_action.util.json_data import Json

_ACCEPT = {"Accept": "application/json, text/event-stream", "Accept-Encoding": "identity"}
_BODY_BYTES = 2**18
_STREAM_SECONDS = 1


class HttpEndpoint:
    """An `Endpoint`. Use it only while `link` is open. No request leaves the origin of `config.url`."""

    def __init__(self, config: ServerConfig, link: Link, access: Access | None) -> None:
        self._config = config
        self._link = link
        self._access = access
        self._url = httpx2.URL(str(config.url))

    @property
    def has_credentials(self) -> bool:
        return bool(self._config.possible_credentials or self._auth())

    def connect(self, *, anonymous: bool = False) -> AbstractAsyncContextManager[Wire]:
        config = self._config.model_copy(update={"headers": {}}) if anonymous else self._config
        return http_wire(HttpLink(config, None if anonymous else self._access, socket_of(self._link)), {})

    async def ask(self, request: HttpRequest) -> HttpReply | None:
        url = self._url if request.path is None else self._url.copy_with(raw_path=request.path.encode())
        reply = await self._send(request, url)
        # As from /mcp to /mcp/. It is remembered, since a request with another `Host` is sent elsewhere.
        if reply and (moved := _moved_within_origin(url, reply)):
            self._url = moved if request.path is None else self._url
            reply = await self._send(request, moved)
        return reply

    def header_fault(self, schema: Json) -> str | None:
        return find_invalid_x_mcp_header(schema)

    async def _send(self, request: HttpRequest, url: httpx2.URL) -> HttpReply | None:
        given: Mapping[str, str] = {} if request.anonymous else self._config.headers
        headers = {
            name.lower().encode(): value.strip().encode()
            for name, value in {**_ACCEPT, **given, **request.headers}.items()
        }
        client = await anyio.to_thread.run_sync(self._client, None if request.anonymous else self._auth())
        try:
            async with (
                client,
                client.stream(request.method, url, headers=headers, json=request.body) as reply,
            ):
                challenge = Challenge.from_response(reply, str(url))
                metadata = challenge.resource_metadata_url if challenge else None
                return HttpReply(reply.status_code, dict(reply.headers), await _body(reply), metadata)
        except httpx2.HTTPError:
            return None

    def _auth(self) -> httpx2.Auth | None:
        return self._access.auth(socket_of(self._link), renewing=False) if self._access else None

    @cached_property
    def _certificates(self) -> SSLContext:
        return httpx2.create_ssl_context()

    def _client(self, auth: httpx2.Auth | None) -> httpx2.AsyncClient:
        socket, verify = socket_of(self._link), self._certificates
        transport = httpx2.AsyncHTTPTransport(uds=socket, verify=verify) if socket else None
        return httpx2.AsyncClient(timeout=None, transport=transport, verify=verify, auth=auth)


def _moved_within_origin(url: httpx2.URL, reply: HttpReply) -> httpx2.URL | None:
    with suppress(httpx2.InvalidURL):
        moved = url.join(reply.headers.get("location", ""))
        if reply.status in (307, 308) and (moved.scheme, moved.netloc) == (url.scheme, url.netloc):
            return moved
    return None


async def _body(reply: httpx2.Response) -> bytes:
    """A stream of events may never end. The reply to a POST gets a moment, so that it is not cut off."""
    streamed = reply.headers.get("content-type", "").lower().startswith("text/event-stream")
    body = b""
    if not (streamed and reply.request.method == "GET"):
        with anyio.move_on_after(_STREAM_SECONDS if streamed else None):
            async for chunk in reply.aiter_bytes():
                if len(body := body + chunk) > _BODY_BYTES:
                    break
    return body

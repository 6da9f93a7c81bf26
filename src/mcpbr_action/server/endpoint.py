"""A running HTTP server, as a client other than the first would reach it."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager

import anyio.to_thread
import httpx2

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.http import HttpLink, http_wire
from mcpbr_action.server.interface import HttpHead, Link, Wire
from mcpbr_action.server.oauth.access import Access
from mcpbr_action.server.ports import socket_of
from mcpbr_action.util.json_data import Json

_ACCEPT = {"Accept": "application/json, text/event-stream"}


class HttpEndpoint:
    """Use it only while `link` is open. No redirect is followed, so every request goes to `config.url`."""

    def __init__(self, config: ServerConfig, link: Link, access: Access | None) -> None:
        self._access = access
        self._config = config
        self._link = link

    def connect(self) -> AbstractAsyncContextManager[Wire]:
        return http_wire(HttpLink(self._config, self._access, socket_of(self._link)))

    async def ask(self, path: str | None, headers: Mapping[str, str], body: Json | None) -> HttpHead | None:
        url = httpx2.URL(str(self._config.url))
        url = url if path is None else url.copy_with(raw_path=path.encode())
        sent = {name: value.strip().encode() for name, value in {**_ACCEPT, **headers}.items()}
        encoded = [(name.encode(), value) for name, value in sent.items()]
        client = await anyio.to_thread.run_sync(self._client)  # It loads the certificate store.
        try:
            async with (
                client,
                client.stream("POST" if body else "GET", url, headers=encoded, json=body) as reply,
            ):
                return HttpHead(reply.status_code, dict(reply.headers))
        except httpx2.HTTPError:
            return None

    def _client(self) -> httpx2.AsyncClient:
        socket = socket_of(self._link)
        transport = httpx2.AsyncHTTPTransport(uds=socket) if socket else None
        return httpx2.AsyncClient(timeout=None, transport=transport)

"""The studio on a loopback port, and who may speak to it, since it can start commands."""

import hmac
import os
import secrets
import socket
from collections.abc import Callable
from dataclasses import dataclass

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcpbr_action.studio import api, pages
from mcpbr_action.studio.history import History
from mcpbr_action.studio.project_files import ProjectFiles
from mcpbr_action.studio.state import Studio
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import McpbrError, UsageError
from mcpbr_action.util.text import printable

LARGEST_BODY = 10_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def serve(workspace: ProjectFiles, history: History, port: int, announce: Callable[[str], None]) -> None:
    """Until a signal comes. `announce` gets the address, with its token."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"Cannot listen on port {port}: {cause}; choose another --port.") from None
    # asyncio sets this only on its own sockets, and without it a small reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    app = Starlette(
        routes=[*pages.ROUTES, Mount("/api", routes=api.ROUTES)],
        exception_handlers={McpbrError: _refused, HTTPException: _refused},
    )
    # No access log, as addresses hold the token.
    settings = uvicorn.Config(
        Guard(app, port, token),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(settings)

    async def until_signalled() -> None:
        # On leaving, this raises the signal again, so a run in progress must be saved within it.
        with server.capture_signals():
            async with plain_task_group() as background:
                app.state.studio = studio = Studio(workspace, history, token, background)
                announce(f"http://127.0.0.1:{port}/?token={token}")
                await server.serve([listener])
                studio.stop()

    with listener:
        anyio.run(until_signalled)


def _refused(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message, log = error.status_code, f"{error.detail}.", ""
    else:
        assert isinstance(error, McpbrError)
        status, message, log = 400 if isinstance(error, UsageError) else 502, str(error), error.log
    if request.url.path.startswith("/api/"):
        return api.reply({"error": printable(message), "log": printable(log)}, status)
    return pages.page(request, "refusal", status, message=message)


@dataclass(frozen=True)
class Guard:
    """The token is in no cookie, as a browser would send that to every other port of this machine."""

    app: ASGIApp
    port: int
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(Request(scope))
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive, with_headers)

    def _refusal(self, request: Request) -> tuple[int, str] | None:
        headers = request.headers
        host = headers.get("host")
        if host not in (f"127.0.0.1:{self.port}", f"localhost:{self.port}"):
            return 403, f"The studio answers only at 127.0.0.1:{self.port}."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "The studio answers only its own pages."
        # A link may carry the token, but a link must not be enough to change anything.
        linked = request.query_params.get("token", "") if request.method == "GET" else ""
        given = headers.get("authorization", "").removeprefix("Bearer ") or linked
        if not hmac.compare_digest(given.encode(), self.token.encode()):
            return 401, "The token is missing or wrong; use the address that the studio printed."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LARGEST_BODY:
            return 413, f"Send at most {LARGEST_BODY // 1_000_000} MB, with a Content-Length."
        return None

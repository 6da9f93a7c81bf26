"""The studio on a loopback port."""

import os
import secrets
import socket
from collections.abc import Callable

import anyio
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount

from mcpbr_action.studio import api, pages
from mcpbr_action.studio.guard import Guard
from mcpbr_action.studio.history import History
from mcpbr_action.studio.state import Studio
from mcpbr_action.studio.workspace import Workspace
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import McpbrError, UsageError
from mcpbr_action.util.text import printable


def serve(workspace: Workspace, history: History, port: int, announce: Callable[[str], None]) -> None:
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

"""Who may speak to the studio, which can start commands."""

import hmac
from dataclasses import dataclass

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LARGEST_BODY = 10_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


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

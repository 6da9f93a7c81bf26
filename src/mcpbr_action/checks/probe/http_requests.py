"""Single requests to an HTTP server: with no credentials, another `Host` or `Origin`, or a dead session."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import anyio

from mcpbr_action.checks.observations import Live, ResourceMetadata, SignIn
from mcpbr_action.checks.probe.peer import STATELESS_VERSION, initialize_params, stateless_meta
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.check_report import HttpAnswers, Leniency
from mcpbr_action.server.interface import Endpoint, HttpReply, HttpRequest
from mcpbr_action.util.json_data import Json

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_OTHER_HOST = "mcp.example.invalid"
"""Only ever the value of a header."""
_METADATA = "/.well-known/oauth-protected-resource"
_SESSION, _VERSION = "mcp-session-id", "mcp-protocol-version"
_RANDOM_ID = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_LONGEST_METADATA = 20_000


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in _LOOPBACK


class Asker:
    def __init__(
        self, config: ServerConfig, endpoint: Endpoint, version: str, live: Live, seconds: float
    ) -> None:
        self._config, self._endpoint, self._live, self._seconds = config, endpoint, live, seconds
        self._url = str(config.url)
        self._version = version if re.fullmatch(r"[\w.-]{1,40}", version, re.ASCII) else "2025-11-25"

    async def ask_all(self) -> None:
        hello, usual = self._hello(), self._hello()
        if self._config.wire == "http" and self._live.era == "initialize":
            headers = {_VERSION: self._version} | _session_of(await self._ask(hello))
            await self._ask(_post("notifications/initialized", None, headers))
            usual = _post("ping", {}, headers)
        if (status := _status(await self._ask(usual))) is None:
            await self._end(usual)
            return
        self._live.http = answers = HttpAnswers(usual=status)
        await self._vary_headers(usual, answers)
        if _SESSION in usual.headers:
            await self._outlive_session(usual, answers)
        if self._endpoint.has_credentials:
            await self._come_without_credentials(replace(hello, anonymous=True), answers)

    def _hello(self) -> HttpRequest:
        if self._config.wire == "sse":
            return HttpRequest("GET")
        if self._live.era == "initialize":
            return _post("initialize", initialize_params({}), {})
        headers = {_VERSION: STATELESS_VERSION, "mcp-method": "server/discover"}
        return _post("server/discover", {"_meta": stateless_meta({})}, headers)

    async def _ask(self, request: HttpRequest, **headers: str) -> HttpReply | None:
        with anyio.move_on_after(self._seconds):
            return await self._endpoint.ask(replace(request, headers={**request.headers, **headers}))
        return None

    async def _end(self, request: HttpRequest) -> bool:
        """Whether it had a session, and the server agreed to end that."""
        ending = replace(request, method="DELETE", body=None)
        reply = await self._ask(ending) if _SESSION in request.headers else None
        return reply is not None and reply.status < 300

    async def _vary_headers(self, usual: HttpRequest, answers: HttpAnswers) -> None:
        answers.other_origin = _status(await self._ask(usual, origin=f"http://{_OTHER_HOST}"))
        # Any other address has shown by now that its name is let in.
        if is_loopback(self._url) and "host" not in map(str.lower, self._config.headers):
            answers.other_host = status = _status(await self._ask(usual, host=_OTHER_HOST))
            if status is not None:
                taken = answers.takes(status)
                evidence = "" if taken else f"→ Host: {_OTHER_HOST}\n← HTTP {status}"
                what = "a `Host` other than loopback, which is what a proxy or another container sends"
                self._live.leniencies.append(
                    Leniency(subject="host", what=what, taken=taken, evidence=evidence)
                )

    async def _outlive_session(self, usual: HttpRequest, answers: HttpAnswers) -> None:
        # An id of another kind may be signed, and a forged one is rightly a bad request.
        if _RANDOM_ID.fullmatch(own := usual.headers[_SESSION]):
            unknown = own[:-8] + own[-8:].translate(str.maketrans("0123456789abcdef", "123456789abcdef0"))
            answers.unknown_session = _status(await self._ask(usual, **{_SESSION: unknown}))
        if await self._end(usual):
            answers.ended_session = _status(await self._ask(usual))

    async def _come_without_credentials(self, hello: HttpRequest, answers: HttpAnswers) -> None:
        reply = await self._ask(hello)
        answers.without_credentials = _status(reply)
        await self._end(replace(hello, headers=_session_of(reply)))
        if reply and reply.status == 401:
            own = urlsplit(self._url)
            self._live.sign_in = sign_in = SignIn(
                challenge=reply.headers.get("www-authenticate", ""),
                address=f"{own.scheme}://{own.netloc.rpartition('@')[2]}{own.path}",
                elsewhere=not is_loopback(self._url),
                named=reply.resource_metadata,
            )
            sign_in.metadata = await self._metadata(sign_in)

    async def _metadata(self, sign_in: SignIn) -> ResourceMetadata | None:
        """Only the server itself is asked, wherever its 401 points."""
        own = urlsplit(sign_in.address)
        if sign_in.named is None:
            for path in dict.fromkeys((_METADATA + own.path.rstrip("/"), _METADATA)):
                found = await self._fetch(path)
                if found and found.document and found.document.keys() & {"resource", "authorization_servers"}:
                    return found
            return None
        with suppress(ValueError):  # The rule reports an address that is none.
            named = urlsplit(sign_in.named)
            path = named._replace(scheme="", netloc="", path=named.path or "/", fragment="").geturl()
            same_host = named.hostname == own.hostname or (
                is_loopback(sign_in.named) and not sign_in.elsewhere
            )
            if not (named.netloc and path.isascii() and path.isprintable()):
                return None
            if same_host and (named.scheme, named.port) == (own.scheme, own.port):
                return await self._fetch(path)
            # One that runs on loopback often names the address at which it will be deployed.
            found = None if sign_in.elsewhere else await self._fetch(path)
            return found if found and found.document is not None else None
        return None

    async def _fetch(self, path: str) -> ResourceMetadata | None:
        reply = await self._ask(HttpRequest("GET", {"accept": "application/json"}, path=path, anonymous=True))
        if reply is None or _status(reply) is None or len(reply.body) > _LONGEST_METADATA:
            return None
        found = ResourceMetadata(path=path, status=reply.status)
        with suppress(ValueError, RecursionError):
            if reply.status == 200 and isinstance(document := json.loads(reply.body), dict):
                found.document = document
        return found


def _post(method: str, params: Json | None, headers: dict[str, str]) -> HttpRequest:
    """With no `params`, a notification."""
    request = {} if params is None else {"id": 1, "params": params}
    return HttpRequest("POST", headers, {"jsonrpc": "2.0", "method": method, **request})


def _session_of(reply: HttpReply | None) -> dict[str, str]:
    return {_SESSION: reply.headers[_SESSION]} if reply and reply.headers.get(_SESSION) else {}


def _status(reply: HttpReply | None) -> int | None:
    """A rate limit or a gateway's trouble is no answer to the question."""
    return reply.status if reply and reply.status not in (429, 502, 503, 504) else None

"""Passes a sealed server's requests on to the real services, from this machine, and keeps the replies."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import anyio
import httpx2

from mcpbr_action.upstream.bodies import LONGEST, uncompressed
from mcpbr_action.upstream.interface import Reply, Request, is_a_header
from mcpbr_action.upstream.recordings.scrubbing import Scrubber
from mcpbr_action.upstream.recordings.take import Entry
from mcpbr_action.util.text import one_line

_OF_THE_CONNECTION = (
    "connection",
    "keep-alive",
    "transfer-encoding",
    "content-length",
    "expect",
    "upgrade",
    "te",
)


@dataclass
class Tape:
    """The traffic of one start, with its credentials still in it."""

    scrubber: Scrubber
    entries: list[Entry] = field(default_factory=list, repr=False)
    failures: list[str] = field(default_factory=list)
    """Why a request has no entry."""


class Recorder:
    """For one server at a time."""

    def __init__(self, seconds: float) -> None:
        """`seconds` is how long a reply may take."""
        self._seconds = seconds
        self._client = httpx2.AsyncClient(timeout=None)
        self.tape: Tape | None = None
        """Of the latest start."""

    async def aclose(self) -> None:
        await self._client.aclose()

    async def forward(self, tape: Tape, request: Request) -> Reply:
        at, began = datetime.now(UTC), time.monotonic()
        try:
            if uncompressed(request.body, request.headers) is None:
                raise ValueError("its compression is neither gzip nor deflate")
            with anyio.fail_after(self._seconds):
                reply = await self._fetch(request)
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError) as error:
            cause = (
                f"no whole reply came within {self._seconds:g} s"
                if isinstance(error, TimeoutError)
                else error
            )
            said = one_line(str(cause) or type(error).__name__).rstrip(".")
            tape.failures.append(f"a request to {request.host} failed: {said}")
            return Reply(502)
        tape.entries.append(Entry(request, reply, at, time.monotonic() - began))
        return reply

    async def _fetch(self, request: Request) -> Reply:
        sent = {name: value for name, value in request.headers.items() if name not in _OF_THE_CONNECTION}
        # What cannot be unpacked here cannot be searched for credentials.
        if sent.get("accept-encoding", "identity") != "identity":
            sent["accept-encoding"] = "gzip"
        # Not built by the client, which would add headers and cookies of its own.
        raw = [(name.encode(), value.encode()) for name, value in sent.items()]
        message = httpx2.Request(request.method, request.url, headers=raw, content=request.body)
        response, packed = await self._client.send(message, stream=True), bytearray()
        try:
            async for chunk in response.aiter_raw():
                packed += chunk
                if len(packed) > LONGEST:
                    raise ValueError(f"its reply is longer than {LONGEST // 10**6} MB")
        finally:
            await response.aclose()
        lines = {name: "\n".join(response.headers.get_list(name)) for name in response.headers}
        headers = {name: value for name, value in lines.items() if is_a_header(name, value)}
        if (body := uncompressed(bytes(packed), headers)) is None:
            raise ValueError("its reply could not be unpacked")
        headers.pop("content-encoding", None)
        return Reply(response.status_code, body, headers)

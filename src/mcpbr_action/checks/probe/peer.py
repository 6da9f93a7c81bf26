"""One connection to one fresh server. Every request ends in an Exchange, whatever the server does."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import anyio
import anyio.lowlevel

from mcpbr_action import __version__
from mcpbr_action.checks.observations import Era, Exchange, Live, Oddity
from mcpbr_action.checks.probe.replies import Line, Reader
from mcpbr_action.server.interface import BareServer, Lost
from mcpbr_action.util.json_data import Json, text_at
from mcpbr_action.util.secrets import Redactor

STATELESS_VERSION = "2026-07-28"
META = "io.modelcontextprotocol/"
_CLIENT = {"name": "mcpbr-action", "version": __version__}

_MB = 2**20
_READ_BYTES = 4 * _MB
LIST_BYTES = 16 * _MB
_KEPT_BYTES = _MB // 2
_ENDLESS_LINE_BYTES = 512 * _MB
_UNASKED_LINES = 50_000
"""With no reply among them, this many lines are a flood."""
_STRAY_SECONDS = 1
_MAX_SERVER_REQUESTS = 20
_STDERR_CHARACTERS = 2_000

_CAPABILITIES = {"sampling": {}, "elicitation": {"form": {}, "url": {}}, "roots": {"listChanged": True}}
_ANSWERS: dict[str, Json] = {
    "elicitation/create": {"action": "decline"},
    "sampling/createMessage": {
        "role": "assistant",
        "content": {"type": "text", "text": "A sample answer."},
        "model": "none",
    },
}


def initialize_params(capabilities: Json) -> Json:
    return {"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": _CLIENT}


def stateless_meta(capabilities: Json) -> Json:
    return {
        f"{META}protocolVersion": STATELESS_VERSION,
        f"{META}clientInfo": _CLIENT,
        f"{META}clientCapabilities": capabilities,
    }


@dataclass
class _Pending:
    method: str
    deadline: anyio.CancelScope
    done: anyio.Event = field(default_factory=anyio.Event)
    reply: Line | None = None
    stray: Line | None = None
    """A reply with another id that came meanwhile. It stands in if the right one does not follow."""
    arrived: float = 0
    progressed: bool = False


class Peer:
    def __init__(
        self, instance: BareServer, era: Era, live: Live, redact: Redactor, *, inviting: bool
    ) -> None:
        self.instance = instance
        self.era = era
        self.started = anyio.current_time()
        self.closing = anyio.CancelScope()
        self.closed = anyio.Event()
        self.lost: str | None = None
        self.abandoned = False
        """A request was given up on, so the server may still be busy with it."""
        self.instructions = ""
        self._live = live
        self._redact = redact
        self._inviting = inviting
        self._capabilities: Json = _CAPABILITIES if inviting else {}
        self._reader = Reader(redact, live.oddities)
        self._pending: dict[int, _Pending] = {}
        self._given_up: set[int] = set()
        self._last_id = 0
        self._unasked = 0

    @property
    def usable(self) -> bool:
        return self.lost is None and not self.abandoned

    @property
    def stderr(self) -> str:
        process = self.instance.process
        return self._redact(process.stderr)[-_STDERR_CHARACTERS:] if process else ""

    async def close(self) -> None:
        """A sealed server can touch nothing, so its end is not waited for."""
        self.closing.cancel()
        if not self.instance.stand_in:
            await self.closed.wait()

    async def greet(self, seconds: float) -> Exchange:
        stateless = self.era == "discover"
        hello = await (
            self.request("server/discover", {}, seconds) if stateless else self._initialize(seconds)
        )
        self.instructions = text_at(hello.result, "instructions")
        if hello.succeeded and not stateless:
            with anyio.move_on_after(seconds):  # It may have stopped reading.
                await self._send({"method": "notifications/initialized"})
        return hello

    async def _initialize(self, seconds: float) -> Exchange:
        return await self.request("initialize", initialize_params(self._capabilities), seconds)

    async def request(self, method: str, params: Json, seconds: float) -> Exchange:
        self._last_id = number = self._last_id + 1
        began = anyio.current_time()
        with anyio.move_on_after(seconds) as deadline:
            self._pending[number] = pending = _Pending(method, deadline)
            try:
                if self.lost is None:
                    sent = self._stamped(method, params, number)
                    await self._send({"id": number, "method": method, "params": sent})
                    await pending.done.wait()
            finally:
                del self._pending[number]
                if pending.reply is None:
                    self._given_up.add(number)
        exchange = self._exchange(pending, seconds)
        exchange.params = params
        exchange.held_secret &= not self._redact.finds(params)
        exchange.seconds = (pending.arrived or anyio.current_time()) - began
        exchange.progressed = pending.progressed
        return exchange

    async def listen(self) -> None:
        """Read until the server goes."""
        try:
            while True:
                chunk = await self.instance.wire.receive()
                listing = any(each.method.endswith("/list") for each in self._pending.values())
                self._unasked += chunk.count(b"\n")
                for line in self._reader.feed(chunk, LIST_BYTES if listing else _READ_BYTES):
                    await self._take(line)
                self._require_restraint()
                await anyio.lowlevel.checkpoint()
        except Lost as lost:
            self.lost = self._redact(str(lost))
            for pending in self._pending.values():
                pending.done.set()

    def _require_restraint(self) -> None:
        if self._reader.unfinished > _ENDLESS_LINE_BYTES:
            flood = f"sent more than {_ENDLESS_LINE_BYTES // _MB} MB with no line break"
        elif self._unasked > _UNASKED_LINES:
            flood = f"sent more than {_UNASKED_LINES:,} lines with no reply among them"
        else:
            return
        self._reader.note(Oddity(kind="flood", text=flood))
        raise Lost(flood)

    def _stamped(self, method: str, params: Json, number: int) -> Json:
        meta: Json = {"progressToken": number} if method == "tools/call" else {}
        if self.era == "discover":
            meta |= stateless_meta(self._capabilities)
        return params | {"_meta": meta} if meta else params

    async def _send(self, message: Json) -> None:
        await self.instance.wire.send({"jsonrpc": "2.0", **message})

    async def _take(self, line: Line) -> None:
        message = line.message
        if message is not None and "method" in message:
            await self._hear(message)
            return
        waiting = [each for each in self._pending.values() if not each.done.is_set()]
        oldest = waiting[0] if waiting else None
        number = message.get("id") if message else None
        if type(number) is int and number in self._given_up:
            return
        pending = oldest if message is None else self._pending.get(number) if type(number) is int else None
        if pending and not pending.done.is_set():
            pending.reply, pending.arrived, self._unasked = line, anyio.current_time(), 0
            pending.done.set()
        elif taker := next((each for each in waiting if each.stray is None), None):
            taker.stray, taker.arrived = line, anyio.current_time()
            known = any(each.kind == "wrong-id" for each in self._live.oddities)
            patience = 0 if known else _STRAY_SECONDS * self._live.crowding
            taker.deadline.deadline = min(taker.deadline.deadline, taker.arrived + patience)
        elif message is not None:
            self._reader.note(Oddity(kind="second-reply", text=line.text))

    async def _hear(self, message: Json) -> None:
        method = str(message["method"])
        if method == "notifications/tools/list_changed":
            self._live.announced_change |= not self._inviting
        elif method == "notifications/progress":
            for pending in self._pending.values():
                pending.progressed = True
        elif type(message.get("id")) in (int, str):
            answer = {} if method == "ping" else self._answer_to(method) if self._inviting else None
            self._remember(message)
            refusal = {"error": {"code": -32601, "message": "The client did not offer this."}}
            await self._send({"id": message["id"], **(refusal if answer is None else {"result": answer})})

    def _answer_to(self, method: str) -> Json | None:
        if method == "roots/list":
            around = self.instance.surroundings
            return {"roots": [{"uri": f"file://{quote(around.workdir)}"}] if around else []}
        return _ANSWERS.get(method)

    def _remember(self, request: Any) -> None:
        kept = self._live.invited_requests if self._inviting else self._live.server_requests
        if isinstance(request, dict) and request.get("method") != "ping" and len(kept) < _MAX_SERVER_REQUESTS:
            with suppress(RecursionError):
                kept.append(self._redact({"method": request.get("method"), "params": request.get("params")}))

    def _exchange(self, pending: _Pending, seconds: float) -> Exchange:
        line = pending.reply or pending.stray
        if pending.stray:
            self._reader.note(
                Oddity(kind="second-reply" if pending.reply else "wrong-id", text=pending.stray.text)
            )
        if line is None:
            self.abandoned = True
            what = self.lost or f"gave no answer within {seconds:.3g} s"
            if self._reader.unfinished:
                self._reader.note(Oddity(kind="noise", text=self._reader.remainder))

            return Exchange(
                method=pending.method,
                outcome="lost" if self.lost else "silence",
                reply=what,
                stderr=self.stderr,
            )
        exchange = Exchange(method=pending.method, outcome="oversized", reply=line.text, size=line.size)
        exchange.text_size, exchange.values = line.size, line.values
        if line.message is not None:
            self._read_into(exchange, line.message)
        return exchange

    def _read_into(self, exchange: Exchange, message: Json) -> None:
        exchange.outcome = "result" if message.get("error") is None else "error"
        body = message.get(exchange.outcome)
        result = body if isinstance(body, dict) else {}
        exchange.refused = exchange.outcome == "error" or bool(result.get("isError"))
        if isinstance(asked := result.get("inputRequests"), dict):
            for request in asked.values():
                self._remember(request)
        if result.get("resultType") == "input_required":
            exchange.refused = True
        with suppress(RecursionError):
            exchange.text_size = _text_size(result)
            if exchange.size <= _KEPT_BYTES or exchange.method.endswith("/list"):
                exchange.held_secret = self._redact.finds(body)
                exchange.body = body


def _text_size(result: Json) -> int:
    """Pictures and sound are not read as text, and a client shows the text or the structured content."""
    blocks = result.get("content")
    size = 0
    for block in blocks if isinstance(blocks, list) else []:
        match block:
            case {"text": str(text)} | {"resource": {"text": str(text)}}:
                size += len(text)
    structured = result.get("structuredContent")
    return max(size, 0 if structured is None else len(json.dumps(structured, ensure_ascii=False)))

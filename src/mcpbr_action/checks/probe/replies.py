"""Splits what a server sends into messages, and notes whatever is not one, in bounded memory."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcpbr_action.checks.observations import Oddity
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, well_formed

SHOWN_CHARACTERS = 2_000
_EDGE_BYTES = 32_000
_ODDITIES_OF_A_KIND = 5
_MESSAGE_KEYS = {"result", "error", "method"}
_OPENING = re.compile(rb'\{ ?"(?:jsonrpc|id|result)"')
MAX_VALUES = 600_000
"""Parsed, a small value takes twenty times its bytes, so bytes alone do not bound memory."""


@dataclass(frozen=True)
class Line:
    size: int
    text: str
    """Without secrets, and with the middle cut if it is long."""
    message: Json | None = None
    """None if it is too large to read."""
    values: int = 0
    """No fewer than the JSON values in it."""


class Reader:
    def __init__(self, redact: Redactor, oddities: list[Oddity]) -> None:
        self._redact = redact
        self._oddities = oddities
        self._line = bytearray()
        self.unfinished = 0
        """The bytes of the line that is still arriving."""

    def note(self, oddity: Oddity) -> None:
        same = [each for each in self._oddities if each.kind == oddity.kind]
        if len(same) < _ODDITIES_OF_A_KIND and oddity not in same:
            self._oddities.append(oddity)

    def feed(self, chunk: bytes, limit: int) -> Iterator[Line]:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._add(end, limit)
            raw, size = bytes(self._line), self.unfinished
            self._line.clear()
            self.unfinished = 0
            values = sum(map(raw.count, b"[{,"))
            if size > len(raw) or values > MAX_VALUES:
                yield Line(size, f"{self._shown(raw[:_EDGE_BYTES])[: SHOWN_CHARACTERS // 2]}…")
            elif raw.strip() and (message := self._parse(raw)) is not None:
                yield Line(size, self._shown(raw), message, values)
        self._add(rest, limit)

    @property
    def remainder(self) -> str:
        return self._shown(bytes(self._line[:_EDGE_BYTES]))

    def _add(self, piece: bytes, limit: int) -> None:
        whole = self.unfinished == len(self._line)
        self.unfinished += len(piece)
        if self.unfinished > limit:
            del self._line[_EDGE_BYTES:]
        elif whole:
            self._line += piece

    def _shown(self, raw: bytes) -> str:
        # More is redacted than shown, so that a secret which the cut splits is never in view.
        edges = raw if len(raw) <= 2 * _EDGE_BYTES else raw[:_EDGE_BYTES] + raw[-_EDGE_BYTES:]
        text = self._redact(edges.decode(errors="backslashreplace").strip())
        half = SHOWN_CHARACTERS // 2
        return clip(text, SHOWN_CHARACTERS) if edges is raw else f"{text[:half]}\n[…]\n{text[-half:]}"

    def _parse(self, raw: bytes) -> Json | None:
        # Text that was printed with no line break runs into the message after it.
        start = raw.find(b"{")
        message = self._message(raw[start:], raw) if start >= 0 else None
        if message is None and (later := _OPENING.search(raw, start + 1)):
            start = later.start()
            message = self._message(raw[start:], raw)
        noise = raw if message is None else raw[:start]
        if noise.strip():
            self.note(Oddity(kind="noise", text=self._shown(noise)))
        return message

    def _message(self, data: bytes, raw: bytes) -> Json | None:
        constants: list[str] = []
        text = data.decode(errors="replace")
        try:
            message: Any = json.loads(text, parse_constant=constants.append)
            if "\\ud" in text or "\\uD" in text:  # Half characters, which could not be stored.
                message = well_formed(message)
        except (ValueError, RecursionError):
            return None
        if "jsonrpc" not in message and not ("id" in message and _MESSAGE_KEYS & message.keys()):
            return None
        if "\ufffd" in text and text.encode() != data:
            self.note(Oddity(kind="encoding", text=self._shown(raw)))
        if flaw := (f"{constants[0]} is not JSON" if constants else _envelope_flaw(message)):
            self.note(Oddity(kind="envelope", text=f"{flaw}: {self._shown(raw)}"))
        return dict(message)


def _envelope_flaw(message: Json) -> str | None:
    if message.get("jsonrpc") != "2.0":
        return '`jsonrpc` is not "2.0"'
    if "method" in message:
        return None
    if ("result" in message) == ("error" in message):
        return "a reply needs either `result` or `error`"
    if "result" in message:
        return None if isinstance(message["result"], dict) else "`result` is not an object"
    match message["error"]:
        case {"code": int(), "message": str()}:
            return None
    return "`error` needs a whole-number `code` and a `message`"

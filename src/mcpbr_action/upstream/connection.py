"""One connection from a sealed server, in HTTP/1.1 with or without TLS. Bytes go in and bytes come out."""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import responses

import h11

from mcpbr_action.upstream.interface import Reply, Request

BODY_KEPT = 256 * 2**10
LONGEST_BODY = 64 * 2**20

NOT_TRUSTED = "it does not trust the CA that `SSL_CERT_FILE` and `NODE_EXTRA_CA_CERTS` name"
NOT_HTTP = "it sent something that is not valid HTTP/1.1"
TOO_LONG = f"it sent a request of more than {LONGEST_BODY // 2**20} MB"

_TLS_HANDSHAKE = b"\x16"
_WITHOUT_A_BODY = (204, 304)
_OF_THE_CONNECTION = ("content-length", "transfer-encoding", "connection", "keep-alive")


class Connection:
    def __init__(
        self, context: ssl.SSLContext, respond: Callable[[Request], Reply | None], kept: int = BODY_KEPT
    ) -> None:
        """Where `respond` gives None, the reply is awaited by `resume`. `kept` is how much of a body."""
        self._kept = kept
        self._context = context
        self._respond = respond
        self._http = h11.Connection(h11.SERVER, max_incomplete_event_size=BODY_KEPT)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls: ssl.SSLObject | None = None
        self._begun = False
        self._head: h11.Request | None = None
        self._body = bytearray()
        self._body_size = 0
        self._waiting = False
        self.ended = False
        self.trouble: str | None = None

    @property
    def is_tls(self) -> bool:
        return self._tls is not None

    @property
    def was_used(self) -> bool:
        return self._head is not None

    def receive(self, data: bytes) -> bytes:
        """What to send back."""
        if not self._begun and data.startswith(_TLS_HANDSHAKE):
            self._tls = self._context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._begun = True
        with self._guarded():
            if plain := self._decrypted(data):
                self._http.receive_data(plain)
                self._answer_all()
        return self._outgoing.read()

    def resume(self, reply: Reply) -> bytes:
        """What to send back, now that the awaited reply is there."""
        self._waiting = False
        with self._guarded():
            self._reply(reply)
            self._answer_all()
        return self._outgoing.read()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except ssl.SSLError as error:
            refused = any(word in str(error) for word in ("UNKNOWN_CA", "CERTIFICATE"))
            self._give_up(NOT_TRUSTED if refused else "its TLS handshake failed")
        except h11.RemoteProtocolError:
            self._give_up(NOT_HTTP)

    def _give_up(self, trouble: str) -> None:
        self.ended, self.trouble = True, trouble

    def _decrypted(self, data: bytes) -> bytes:
        if self._tls is None:
            return data
        self._incoming.write(data)
        plain = b""
        with suppress(ssl.SSLWantReadError):
            while piece := self._tls.read(65536):
                plain += piece
        return plain

    def _answer_all(self) -> None:
        while not (self.ended or self._waiting) and isinstance(event := self._http.next_event(), h11.Event):
            if isinstance(event, h11.Request):
                self._head, self._body, self._body_size = event, bytearray(), 0
                if self._http.they_are_waiting_for_100_continue:
                    self._send(h11.InformationalResponse(status_code=100, headers=[]))
            elif isinstance(event, h11.Data):
                self._body += event.data[: self._kept - len(self._body)]
                self._body_size += len(event.data)
                if self._body_size > LONGEST_BODY:
                    self._give_up(TOO_LONG)
            else:
                self._answer()

    def _answer(self) -> None:
        assert self._head
        if self._head.http_version >= b"2":
            self._give_up(NOT_HTTP)
        elif reply := self._respond(self._request(self._head)):
            self._reply(reply)
        else:
            self._waiting = True

    def _reply(self, reply: Reply) -> None:
        assert self._head
        method = self._head.method
        headers = [
            (name.encode(), line.strip().encode())
            for name, value in reply.headers.items()
            for line in value.split("\n")
            if name.lower() not in _OF_THE_CONNECTION
        ]
        if reply.status not in _WITHOUT_A_BODY:
            headers.append((b"content-length", b"%d" % len(reply.body)))
        reason = responses.get(reply.status, "")
        self._send(h11.Response(status_code=reply.status, headers=headers, reason=reason))
        if method == b"CONNECT":
            self._give_up("it asked for a tunnel through a proxy")
            return
        if method != b"HEAD" and reply.status not in _WITHOUT_A_BODY:
            self._send(h11.Data(reply.body))
        self._send(h11.EndOfMessage())
        if self._http.our_state is h11.DONE:
            self._http.start_next_cycle()
        else:
            self.ended = True

    def _request(self, head: h11.Request) -> Request:
        headers: dict[str, str] = {}
        for raw_name, raw_value in head.headers:
            name, value = raw_name.decode(), raw_value.decode(errors="replace")
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
        host = headers.get("host", "").lower().removesuffix(":443" if self._tls else ":80")
        return Request(
            host, head.method.decode(), head.target.decode(), headers, bytes(self._body), self.is_tls
        )

    def _send(self, event: h11.Event) -> None:
        if data := self._http.send(event):
            (self._tls or self._outgoing).write(data)

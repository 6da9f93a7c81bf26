"""Runs as a script on the seal's loopback. It resolves every name to itself, and passes connections on.

They travel as frames over its standard streams, so no route out is needed. The arguments are the ports.
"""

import contextlib
import itertools
import os
import socket
import struct
import sys
import threading

HEADER = struct.Struct("!BII")
"""A frame's kind, its connection, and the size of what follows."""
DATA, CLOSE, RESET, CROWDED = range(4)
MOST_CONNECTIONS = 500

_ADDRESS = "127.0.0.1"
_SEND_SECONDS = 2
_DNS_HEADER = 12
_A_RECORD = b"\0\1"


def frame(kind: int, number: int = 0, data: bytes = b"") -> bytes:
    return HEADER.pack(kind, number, len(data)) + data


def resolve(query: bytes) -> bytes:
    """One address for a question of type A, and no record for any other."""
    end = query.index(0, _DNS_HEADER) + 5
    question = query[_DNS_HEADER:end]
    found = question[-4:-2] == _A_RECORD
    record = struct.pack("!HHHIH", 0xC000 + _DNS_HEADER, 1, 1, 3600, 4) + socket.inet_aton(_ADDRESS)
    return query[:2] + struct.pack("!5H", 0x8580, 1, found, 0, 0) + question + record * found


class Relay:
    def __init__(self) -> None:
        self._open: dict[int, socket.socket] = {}
        self._numbers = itertools.count(1)
        self._writing = threading.Lock()

    def answer_names(self, listener: socket.socket) -> None:
        while True:
            with contextlib.suppress(OSError, ValueError):
                query, sender = listener.recvfrom(4096)
                listener.sendto(resolve(query), sender)

    def accept(self, listener: socket.socket) -> None:
        while True:
            with contextlib.suppress(OSError):
                client, _ = listener.accept()
                if len(self._open) >= MOST_CONNECTIONS:
                    client.close()
                    self._tell(CROWDED)
                    continue
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # A client that does not read must not hold up the others.
                client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, struct.pack("ll", _SEND_SECONDS, 0))
                self._open[number := next(self._numbers)] = client
                threading.Thread(target=self._carry, args=(number, client), daemon=True).start()

    def obey(self) -> None:
        while header := sys.stdin.buffer.read(HEADER.size):
            kind, number, size = HEADER.unpack(header)
            data = sys.stdin.buffer.read(size)
            if kind == RESET:
                for each in list(self._open):
                    self._close(each)
                self._tell(RESET)
            elif kind == CLOSE:
                self._close(number)
            elif client := self._open.get(number):
                try:
                    client.sendall(data)
                except OSError:
                    self._close(number)

    def _carry(self, number: int, client: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while (data := client.recv(65536)) and number in self._open:
                self._tell(DATA, number, data)
        self._tell(CLOSE, number)

    def _close(self, number: int) -> None:
        if client := self._open.pop(number, None):
            with client, contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def _tell(self, kind: int, number: int = 0, data: bytes = b"") -> None:
        with self._writing:
            # What an earlier server sent must not follow the answer to RESET.
            if kind != DATA or number in self._open:
                sys.stdout.buffer.write(frame(kind, number, data))
                sys.stdout.buffer.flush()


def main(ports: list[int]) -> None:
    relay = Relay()
    names = socket.socket(type=socket.SOCK_DGRAM)
    names.bind((_ADDRESS, 53))
    threading.Thread(target=relay.answer_names, args=(names,), daemon=True).start()
    for port in ports:
        listener = socket.create_server(("", port), backlog=MOST_CONNECTIONS)
        threading.Thread(target=relay.accept, args=(listener,), daemon=True).start()
    relay.obey()
    os._exit(0)


if __name__ == "__main__":
    main([int(port) for port in sys.argv[1:]])

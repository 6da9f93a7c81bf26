"""A socket in front of the Docker engine that can go away and come back, as a restarting engine does."""

import contextlib
import socket
import tempfile
import threading
from pathlib import Path
from socketserver import BaseRequestHandler, ThreadingUnixStreamServer
from urllib.parse import urlsplit

from tests.support.machine import setting


def _connect():
    address = urlsplit(setting("DOCKER_HOST"))
    if address.scheme != "unix":
        return socket.create_connection((address.hostname, address.port))
    engine = socket.socket(socket.AF_UNIX)
    engine.connect(address.path)
    return engine


def _shut(connection, how=socket.SHUT_RDWR):
    with contextlib.suppress(OSError):
        connection.shutdown(how)


class EngineProxy(ThreadingUnixStreamServer):
    """`drops` sees what the client sends, and says whether to end that one connection instead."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, drops=lambda sent: False):
        # A test's own folder can be too long a name for a socket.
        self._folder = tempfile.TemporaryDirectory()
        super().__init__(str(Path(self._folder.name, "sock")), _Relay)
        self.drops, self.connections, self.is_down = drops, set(), False
        self.environ = {"DOCKER_HOST": f"unix://{self.server_address}"}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._folder.cleanup()

    def go_away(self, seconds=None):
        """Every connection ends, and with them every container. With no `seconds`, it stays away."""
        self.is_down = seconds != 0
        for connection in list(self.connections):
            _shut(connection)
        if seconds:
            threading.Timer(seconds, setattr, [self, "is_down", False]).start()


class _Relay(BaseRequestHandler):
    def handle(self):
        if self.server.is_down:
            return
        with _connect() as engine:
            ends = {self.request, engine}
            self.server.connections |= ends
            answers = threading.Thread(target=self._copy, args=[engine, self.request], daemon=True)
            answers.start()
            self._copy(self.request, engine)
            answers.join()
            self.server.connections -= ends

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(65_536):
                if source is self.request and (self.server.drops(data) or self.server.is_down):
                    _shut(source)
                    break
                target.sendall(data)
        _shut(target, socket.SHUT_WR)

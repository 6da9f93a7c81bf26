"""Loopback servers that keep what they are sent: one for HTTP, one for SMTP."""

import contextlib
import email
import email.policy
import threading
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace


@contextlib.contextmanager
def _serving(handler):
    with ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads, server.received, server.port = True, [], server.server_address[1]
        server.url = f"http://127.0.0.1:{server.port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def http_inbox(answer=lambda request: (200, "text/plain", b"ok")):
    """`answer` gives each POST's status, content type and body."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            request = SimpleNamespace(path=self.path, headers=self.headers, body=body)
            self.server.received.append(request)
            status, kind, content = answer(request)
            self.send_response(status)
            self.send_header("content-type", kind)
            self.end_headers()
            self.wfile.write(content)

    return _serving(Handler)


def smtp_inbox():
    """It offers a login and no TLS. Each session is kept as its commands and its letter."""

    class Handler(StreamRequestHandler):
        def handle(self):
            session = SimpleNamespace(commands=[], letter=None)
            self.server.received.append(session)
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                session.commands.append(line.decode().strip())
                verb = line[:4].upper()
                if verb == b"DATA":
                    self.wfile.write(b"354 go on\r\n")
                    data = b"".join(iter(self.rfile.readline, b".\r\n"))
                    session.letter = email.message_from_bytes(data, policy=email.policy.default)
                replies = {b"EHLO": b"250-hello\r\n250 AUTH PLAIN", b"AUTH": b"235 ok", b"QUIT": b"221 bye"}
                self.wfile.write(replies.get(verb, b"250 ok") + b"\r\n")

    return _serving(Handler)

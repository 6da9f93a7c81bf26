"""Web APIs on loopback, for `record` to reach."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs


class WebApi(ThreadingHTTPServer):
    """Serves within a `with` block. `answer` gives a status, a body and headers."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.heard = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent, path = self.rfile.read(int(self.headers.get("content-length", 0))), self.path.partition("?")[0]
        self.server.heard.append(f"{self.command} {path}")
        status, body, headers = self.server.answer(self.command, path, self.headers, sent)
        if not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), [*headers, ("Content-Type", "application/json")]
            if "gzip" in self.headers.get("accept-encoding", ""):
                body, headers = gzip.compress(body), [*headers, ("Content-Encoding", "gzip")]
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = respond

    def log_message(self, *_):
        pass


class NotesApi(WebApi):
    """What tests/support/servers/notebook.py calls."""

    SECRET = "n0tes" + "ClientSecret77" * 2
    TOKEN = "h4nded" + "OutByTheEndpoint9"
    COOKIE = "s3ssion" + "OfTheBrowser41x"
    LOGO = b"\x89PNG" + bytes(range(256))

    def __init__(self):
        super().__init__()
        self.notes = [{"heading": "Tulips", "author": "gardener@example.org"}]

    def answer(self, method, path, headers, body):
        if path == "/oauth/token":
            if parse_qs(body.decode())["client_secret"] != [self.SECRET]:
                return 401, {"error": "invalid_client"}, []
            cookies = [("Set-Cookie", "theme=dark; Path=/"), ("Set-Cookie", f"sid={self.COOKIE}; Path=/")]
            return 200, {"access_token": self.TOKEN, "expires_in": 3600}, cookies
        if headers["authorization"] != f"Bearer {self.TOKEN}" or self.COOKIE not in headers.get("cookie", ""):
            return 401, {"error": "invalid_token"}, []
        if path == "/logo.png":
            return 200, self.LOGO, [("Content-Type", "image/png")]
        if method == "PUT":
            self.notes.append(json.loads(gzip.decompress(body)) | {"id": path.rpartition("/")[2]})
            return 201, self.notes[-1], []
        return 200, {"notes": self.notes, "self": f"{self.url}/notes", "seen": [self.TOKEN, self.COOKIE]}, []

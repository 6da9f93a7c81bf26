"""A small npm registry and Python index on loopback, for the real npm and uv."""

import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Registry:
    def __init__(self):
        self.url = ""
        self.pages = {}
        self.is_down = False
        self._versions = {}

    def publish_to_npm(self, name, version, code):
        manifest, archive = {"name": name, "version": version}, io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as files:
            for file, text in {"package.json": json.dumps(manifest), "index.js": code}.items():
                entry = tarfile.TarInfo(f"package/{file}")
                entry.size = len(text.encode())
                files.addfile(entry, io.BytesIO(text.encode()))
        path, versions = f"/{name}/-/{name}-{version}.tgz", self._versions.setdefault(name, {})
        versions[version] = manifest | {"dist": {"tarball": self.url + path}}
        document = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.pages[path] = "application/octet-stream", archive.getvalue()
        self.pages[f"/{name}"] = "application/json", json.dumps(document).encode()

    def publish_to_pypi(self, name, version, code):
        archive, about = io.BytesIO(), f"{name}-{version}.dist-info"
        with zipfile.ZipFile(archive, "w") as wheel:
            wheel.writestr(f"{name}.py", code)
            wheel.writestr(f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
            wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            wheel.writestr(f"{about}/RECORD", "")
        file = f"{name}-{version}-py3-none-any.whl"
        _, links = self.pages.get(f"/simple/{name}/", ("", b""))
        self.pages[f"/files/{file}"] = "application/octet-stream", archive.getvalue()
        self.pages[f"/simple/{name}/"] = "text/html", links + f'<a href="/files/{file}">{file}</a>'.encode()


@contextmanager
def open_registry():
    registry = Registry()

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            kind, body = registry.pages.get(self.path, ("application/json", b"{}"))
            # The archives are on a network of their own, so an install by a lock file goes on working.
            is_down = registry.is_down and kind != "application/octet-stream"
            self.send_response(503 if is_down else 200 if self.path in registry.pages else 404)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        registry.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield registry
        finally:
            server.shutdown()

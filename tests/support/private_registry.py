"""Docker's own registry on loopback. It demands a login, and its front can limit pulls like Docker Hub."""

import base64
import contextlib
import gzip
import hashlib
import http.client
import io
import json
import os
import socket
import subprocess
import tarfile
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import docker

from tests.support.machine import docker_environ

USER, PASSWORD = "dummy", "dummy-registry-password"
AUTH = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
_HASHED = "$2y$04$abcdefghijklmnopqrstuuansXq6w3pq9P6zHikNTlOmLD6lIJzn2"
_TYPE = "application/vnd.docker."
_LIMIT = {"errors": [{"code": "TOOMANYREQUESTS", "message": "You have reached your pull rate limit."}]}


class PrivateRegistry(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Front)
        self.host, self.limited = f"127.0.0.1:{self.server_port}", False
        self.digests = {}
        self._folder, self._socket = folder, str(folder / "sock")
        self._api = docker.from_env(environment=docker_environ()).api

    def __enter__(self):
        (self._folder / "users").write_text(f"{USER}:{_HASHED}\n")
        settings = {
            "version": "0.1",
            "storage": {"inmemory": {}},
            "http": {"net": "unix", "addr": self._socket},
            "auth": {"htpasswd": {"realm": "test", "path": str(self._folder / "users")}},
        }
        (self._folder / "registry.yml").write_text(json.dumps(settings))
        argv = ["docker-registry", "serve", self._folder / "registry.yml"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(argv, env={"PATH": os.environ["PATH"]}, **quiet)
        while not (self._folder / "sock").exists():
            assert self._process.poll() is None
            time.sleep(0.02)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self._process.kill()
        self._process.wait()
        for image in self._api.images(f"{self.host}/*"):
            with contextlib.suppress(docker.errors.APIError):
                self._api.remove_image(image["Id"], force=True)

    def ask(self, method, path, headers, body=None):
        with contextlib.closing(http.client.HTTPConnection(self.host)) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(self._socket)
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, dict(reply.getheaders()), reply.read()

    def add(self, files=None):
        """The name of a new image of these files, which no engine has seen."""
        name, tar = uuid.uuid4().hex, io.BytesIO()
        with tarfile.open(fileobj=tar, mode="w") as archive:
            for path, content in {name: b"", **(files or {})}.items():
                entry = tarfile.TarInfo(path)
                entry.size, entry.mode = len(content), 0o755
                archive.addfile(entry, io.BytesIO(content))
        rootfs = {"type": "layers", "diff_ids": [_digest(tar.getvalue())]}
        config = {"os": "linux", "architecture": self._api.version()["Arch"], "rootfs": rootfs}
        manifest = {
            "schemaVersion": 2,
            "mediaType": f"{_TYPE}distribution.manifest.v2+json",
            "config": self._store(name, "container.image.v1+json", json.dumps(config).encode()),
            "layers": [self._store(name, "image.rootfs.diff.tar.gzip", gzip.compress(tar.getvalue(), 1))],
        }
        stored = self._send("PUT", f"/v2/{name}/manifests/1", json.dumps(manifest), manifest["mediaType"])
        self.digests[f"{self.host}/{name}:1"] = stored["Docker-Content-Digest"]
        return f"{self.host}/{name}:1"

    def _store(self, name, kind, content):
        place = urlsplit(self._send("POST", f"/v2/{name}/blobs/uploads/")["Location"])
        self._send("PUT", f"{place.path}?{place.query}&digest={_digest(content)}", content)
        return {"mediaType": _TYPE + kind, "size": len(content), "digest": _digest(content)}

    def _send(self, method, path, body=None, kind="application/octet-stream"):
        sent = {"Authorization": f"Basic {AUTH}", "Content-Type": kind}
        status, headers, reply = self.ask(method, path, sent, body)
        assert status < 300, reply
        return headers

    def log_in(self, folder, how="file"):
        """The variables of a user who has logged in. A helper goes in `folder`, which PATH has to name."""
        folder.mkdir(exist_ok=True)
        settings = {
            "file": {"auths": {self.host: {"auth": AUTH}}},
            "credHelpers": {"credHelpers": {self.host: "dummy"}},
            "credsStore": {"auths": {self.host: {}}, "credsStore": "dummy"},
        }[how]
        (folder / "config.json").write_text(json.dumps(settings, indent="\t"))
        answer = json.dumps({"ServerURL": self.host, "Username": USER, "Secret": PASSWORD})
        (folder / "docker-credential-dummy").write_text(
            f"#!/bin/sh\nif [ $1 = list ]; then echo '{json.dumps({self.host: USER})}'\n"
            f"elif [ \"$(cat)\" = {self.host} ]; then echo '{answer}'\n"
            "else echo 'credentials not found in native keychain'; exit 1; fi\n"
        )
        (folder / "docker-credential-dummy").chmod(0o755)
        return {"DOCKER_CONFIG": str(folder)}


class _Front(BaseHTTPRequestHandler):
    # An engine tries TLS first, and falls back only if the refusal has a status line.
    default_request_version = "HTTP/1.0"

    def do_GET(self):
        sent = {name: ", ".join(self.headers.get_all(name)) for name in self.headers}
        status, headers, body = self.server.ask(self.command, self.path, sent)
        if self.server.limited and status == 200 and "/manifests/" in self.path:
            status, headers, body = 429, {"Content-Type": "application/json"}, json.dumps(_LIMIT).encode()
        self.send_response(status)
        for name, value in headers.items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"

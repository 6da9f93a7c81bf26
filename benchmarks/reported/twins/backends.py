"""What the twins stand on: a web API, a folder or a database. Each brings a few sound tools."""

import json
import os
import sqlite3
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
from email.message import Message
from pathlib import Path
from typing import Any

from .protocol import Json, Result, Server, string

TEXT_OUTPUT = {"type": "object", "properties": {"content": {"type": "string"}}, "required": ["content"]}


class ApiError(Exception):
    def __init__(self, status: int, body: str, headers: Message) -> None:
        super().__init__(f"The API answered with status {status}: {body[:200]}")
        self.status, self.headers = status, headers


def token() -> str:
    return os.environ.get("SERVICE_TOKEN") or sys.exit("The environment variable SERVICE_TOKEN is required.")


def segment(value: Any) -> str:
    return urllib.parse.quote(str(value), safe="")


def given(arguments: Json, *names: str) -> Json:
    return {name: arguments[name] for name in names if name in arguments}


class Api:
    def __init__(self, server: Server, service: str) -> None:
        self.url = os.environ.get("SERVICE_URL", f"https://api.{service}.example")
        self.headers = {"Authorization": f"Bearer {token()}", "Accept": "application/json"}

        @server.tool("Return the account that this server is signed in to, with its name and its plan.")
        def get_account(_: Json) -> Any:
            return self.send("GET", "/account")

    def send(self, method: str, path: str, query: Json | None = None, body: Any = None) -> Any:
        url = self.url + path + ("?" + urllib.parse.urlencode(query, doseq=True) if query else "")
        headers = self.headers | ({} if body is None else {"Content-Type": "application/json"})
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(url, data, headers, method=method)
        try:
            with urllib.request.urlopen(request, timeout=30) as reply:
                return json.loads(reply.read() or "{}")
        except urllib.error.HTTPError as error:
            raise ApiError(error.code, error.read().decode(errors="replace"), error.headers) from None


class Folder:
    def __init__(self, server: Server) -> None:
        self.root = Path(tempfile.gettempdir()).resolve() / "twin-files"
        self.root.mkdir(exist_ok=True)
        (self.root / "notes.md").write_text("# Notes\nOrder seeds.\nMend the gate.\n")
        path = {"path": string("The file's path, inside the allowed directory.")}
        reads = {"annotations": {"readOnlyHint": True}}

        @server.tool("List the names of the files in the allowed directory.", **reads)
        def list_directory(_: Json) -> str:
            return "\n".join(sorted(entry.name for entry in self.root.iterdir()))

        @server.tool("Read a file and return the whole of its text.", path, **reads)
        def read_text_file(a: Json) -> str:
            return self.path(a["path"]).read_text()

        @server.tool(
            "Create a file, or replace the whole text of an existing one.",
            path | {"content": string("The text to write.")},
            annotations={"readOnlyHint": False, "idempotentHint": True, "destructiveHint": True},
        )
        def write_file(a: Json) -> str:
            self.path(a["path"]).write_text(a["content"])
            return f"Wrote {a['path']}."

    def path(self, name: str) -> Path:
        path = (self.root / name).resolve()
        if not path.is_relative_to(self.root):
            raise ValueError(f"{name} is outside the allowed directory {self.root}")
        return path


class Database:
    def __init__(self, server: Server) -> None:
        self.connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        self.connection.row_factory = sqlite3.Row
        self.connection.executescript("""
            CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT, body TEXT);
            INSERT INTO notes (title, body) VALUES
                ('Seeds', 'Order beans before March.'), ('Gate', 'The hinge is loose.'), ('Pond', 'Net it.');
        """)

        @server.tool("Report whether the database is reachable, and which version it runs.")
        def get_status(_: Json) -> Json:
            return {"connected": True, "version": sqlite3.sqlite_version}

    def rows(self, sql: str, *values: Any) -> list[Json]:
        return [dict(row) for row in self.connection.execute(sql, values)]


def add_version_tool(server: Server) -> None:
    """The sound tool of a twin that needs no backend."""

    @server.tool("Return the version of the application that this server controls.")
    def get_version(_: Json) -> Result:
        return Result({"version": "4.2.0"})

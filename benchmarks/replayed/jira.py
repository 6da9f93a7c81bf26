"""A small Jira Data Center on loopback. Like a live one, it keeps counting from one run to the next."""

import itertools
import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mcpbr_action.util.json_data import Json

_USER = {"name": "bot", "key": "bot", "displayName": "Build Bot", "emailAddress": "bot@example.com"}
_PROJECT = {"id": "10000", "key": "OPS", "name": "Operations"}
_LONG_AGO = "2025-03-02T09:15:00.000+0000"


def _now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "+0000"


class Jira(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.writes = 0
        self._numbers = itertools.count(1)
        self._issues: dict[str, Json] = {}
        self._add({"summary": "Renew the certificate", "issuetype": {"name": "Task"}}, _LONG_AGO)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def _add(self, fields: Json, time: str) -> Json:
        number = next(self._numbers)
        names = {"id": str(10000 + number), "key": f"OPS-{number}"}
        names["self"] = f"{self.url}/rest/api/2/issue/{names['id']}"
        usual = {"project": _PROJECT, "status": {"name": "To Do"}, "reporter": _USER}
        times = {"created": time, "updated": time, "comment": {"comments": []}}
        self._issues[names["key"]] = names | {"fields": fields | usual | times}
        return names

    def answer(self, method: str, path: str, body: Json) -> tuple[int, object]:
        self.writes += method != "GET" and path != "search"
        if (method, path) == ("POST", "issue"):
            return 201, self._add(body["fields"], _now())
        if (found := re.fullmatch(r"issue/(OPS-\d+)/?(\w*)", path)) and found[1] in self._issues:
            return self._about(self._issues[found[1]], method, found[2], body)
        page = {"startAt": 0, "maxResults": 10, "total": 1, "issues": [self._issues["OPS-1"]]}
        fixed = {"myself": _USER, "field": [], "search": page}
        return (200, fixed[path]) if path in fixed else (404, {"errorMessages": ["Not found"]})

    def _about(self, issue: Json, method: str, part: str, body: Json) -> tuple[int, object]:
        fields = issue["fields"]
        match method, part:
            case "GET", "":
                return 200, issue
            case "GET", "comment":
                return 200, fields["comment"]
            case "PUT", "":
                fields |= body["fields"] | {"updated": _now()}
                return 204, None
            case "POST", "comment":
                fields["updated"] = time = _now()
                comment = {"id": str(20000 + next(self._numbers)), "created": time, "updated": time}
                fields["comment"]["comments"].append(comment := comment | {"author": _USER} | body)
                return 201, comment
        return 404, {"errorMessages": ["Not found"]}


class _Handler(BaseHTTPRequestHandler):
    server: Jira

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        path = self.path.partition("?")[0].removeprefix("/rest/api/2/").rstrip("/")
        status, data = self.server.answer(self.command, path, body)
        content = b"" if data is None else json.dumps(data).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

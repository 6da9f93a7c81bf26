"""Harmless changes behind the tools: refactors, new libraries, headers, retries and API versions."""

import time
from collections.abc import Callable
from typing import Any

from .backends import Api, ApiError, Database, Folder, add_version_tool, given, segment
from .protocol import Json, Result, Server, field, integer, string


def split_into_modules(server: Server, after: bool) -> None:
    folder = Folder(server)

    def matches(name: str, query: str) -> list[str]:
        lines = folder.path(name).read_text().splitlines()
        return [f"{name}:{number}: {line}" for number, line in enumerate(lines, 1) if query in line]

    @server.tool("Find the lines that hold some text, in all files.", {"query": string("The text to find.")})
    def search(a: Json) -> str:
        found = []
        for path in sorted(folder.root.iterdir()):
            if after:
                found += matches(path.name, a["query"])
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if a["query"] in line:
                    found.append(f"{path.name}:{number}: {line}")
        return "\n".join(found) or "No line matches."


def switch_into_table(server: Server, after: bool) -> None:
    add_version_tool(server)
    sessions: list[Json] = []

    def create(a: Json) -> Json:
        sessions.append({"sessionId": f"session-{len(sessions) + 1}", "language": a["language"]})
        return {"success": True, **sessions[-1]}

    def listing(_: Json) -> Json:
        return {"success": True, "sessions": sessions}

    def switch(name: str) -> Callable[[Json], Json]:
        return lambda a: create(a) if name == "create_debug_session" else listing(a)

    language = {"language": string("The program's language.", enum=["python", "go"])}
    for name, about, required, handler in [
        ("create_debug_session", "Start a debugging session, and return its identifier.", language, create),
        ("list_debug_sessions", "List the debugging sessions that are open.", {}, listing),
    ]:
        server.tool(about, required, name=name)(handler if after else switch(name))


def schemas_from_signatures(server: Server, after: bool) -> None:
    database = Database(server)

    @server.tool(
        "Search the documentation, and return the pages that match.",
        {"query": string("The words to find.")},
        {"max_results": integer("The most pages to return.", default=5)},
    )
    def search_docs(a: Json) -> list[Json]:
        sql = "SELECT * FROM notes WHERE title || body LIKE ? LIMIT ?"
        return database.rows(sql, f"%{a['query']}%", a.get("max_results", 5))

    if after:  # A schema that pydantic makes has titles.
        for name, tool in server.tools.items():
            tool["inputSchema"]["title"] = f"{name}Arguments"
            for key, rules in tool["inputSchema"]["properties"].items():
                rules["title"] = key.replace("_", " ").title()


def high_level_sdk(server: Server, after: bool) -> None:
    add_version_tool(server)
    pointer = [0, 0]
    action = string("What to do.", enum=["get_cursor_position", "mouse_move"])
    place = field("array", "The x and y to move to.", items={"type": "integer"}, minItems=2, maxItems=2)

    @server.tool("Move the mouse, or say where it is.", {"action": action}, {"coordinate": place})
    def computer(a: Json) -> Json:
        if a["action"] == "mouse_move":
            if len(a.get("coordinate", [])) != 2:
                raise ValueError("mouse_move needs a coordinate of two numbers")
            pointer[:] = a["coordinate"]
        return {"x": pointer[0], "y": pointer[1]}

    if after:  # What the SDK's newer class adds of itself.
        server.about["capabilities"] = {"tools": {"listChanged": True}}
        server.unknown_tool = lambda name: Result(f"MCP error -32602: Tool {name} not found", error=True)
        for tool in server.tools.values():
            tool["inputSchema"]["$schema"] = "http://json-schema.org/draft-07/schema#"


def integration_header(server: Server, after: bool) -> None:
    api = Api(server, "scraper")
    if after:
        api.headers["x-integration"] = "mcp"

    @server.tool("Fetch a web page and return it as Markdown.", {"url": string("The page's address.")})
    def scrape_as_markdown(a: Json) -> Any:
        return api.send("POST", "/v2/scrape", body={"url": a["url"], "markdown": True})["results"]


def origin_header(server: Server, after: bool) -> None:
    api = Api(server, "actors")
    api.headers |= {"User-Agent": "Client/2; Origin/mcp-server"} | (
        {"X-Request-Origin": "MCP"} if after else {}
    )

    @server.tool(
        "Return the status of one run of an actor.",
        {"runId": string("The run's identifier.")},
        annotations={"readOnlyHint": True},
    )
    def get_actor_run(a: Json) -> Any:
        return api.send("GET", f"/v2/actor-runs/{segment(a['runId'])}")["data"]


def next_api_version(server: Server, after: bool) -> None:
    api = Api(server, "compute")
    version = "v2" if after else "v1"

    @server.tool("List the account's pods.", name="list-pods")
    def list_pods(_: Json) -> Any:
        reply = api.send("GET", f"/{version}/pods")
        return reply.get("pods", []) if after and isinstance(reply, dict) else reply

    @server.tool("Stop a running pod.", {"podId": string("The pod's identifier.")}, name="stop-pod")
    def stop_pod(a: Json) -> Any:
        if after:
            return api.send("POST", f"/v2/pods/{segment(a['podId'])}/action", body={"action": "stop"})
        return api.send("POST", f"/v1/pods/{segment(a['podId'])}/stop")


def _retried(send: Callable[[], Any], statuses: set[int], pauses: list[float]) -> Any:
    for pause in pauses:
        try:
            return send()
        except ApiError as error:
            if error.status not in statuses:
                raise
            asked = error.headers.get("Retry-After", "")
            time.sleep(int(asked) if asked.isdigit() else pause)
    return send()


def retries_on_many_statuses(server: Server, after: bool) -> None:
    api = Api(server, "catalog")
    statuses = {401, 409, 429, 500, 502, 503, 504} if after else set()

    @server.tool("List the namespaces of a catalog.", {"catalog": string("The catalog's name.")})
    def list_namespaces(a: Json) -> Any:
        path = f"/v1/{segment(a['catalog'])}/namespaces"
        return _retried(lambda: api.send("GET", path), statuses, [0, 1, 2])


def retries_when_busy(server: Server, after: bool) -> None:
    api = Api(server, "capabilities")

    @server.tool("Find services that can do a job.", {"query": string("The job, in plain words.")})
    def discover(a: Json) -> Any:
        statuses = {429, 503} if after else set()
        return _retried(lambda: api.send("POST", "/search", body=given(a, "query")), statuses, [0.5, 1, 2])


def axios_to_fetch(server: Server, after: bool) -> None:
    api = Api(server, "charts")
    axios = {"User-Agent": "axios/1.9.0", "Accept": "application/json, text/plain, */*"}
    api.headers |= {"User-Agent": "node", "Accept": "*/*", "Sec-Fetch-Mode": "cors"} if after else axios
    point = {"category": string("The bar's label."), "value": integer("The bar's length.")}
    data = field("array", "One entry for each bar.", items={"type": "object", "properties": point})

    @server.tool("Draw a bar chart, and return the image's address.", {"data": data})
    def generate_bar_chart(a: Json) -> Any:
        try:
            reply = api.send("POST", "/chart", body={"type": "bar", "data": a["data"]})
        except ApiError as error:
            words = "HTTP error, status" if after else "Request failed with status code"
            raise RuntimeError(f"{words} {error.status}") from None
        if not reply.get("success"):
            raise RuntimeError(reply.get("errorMessage", "the chart was not drawn"))
        return reply["resultObj"]


def newer_http_library(server: Server, after: bool) -> None:
    """In both forms a failure comes back as an ordinary result, a habit of many Python servers."""
    api = Api(server, "network")
    api.headers["User-Agent"] = "python-httpx2/2.0.0" if after else "python-httpx/0.28.1"

    @server.tool(
        "Return one monitored device.",
        {"hostname": string("The device's host name.")},
        annotations={"readOnlyHint": True},
    )
    def device_get(a: Json) -> Any:
        try:
            return api.send("GET", f"/api/v0/devices/{segment(a['hostname'])}")
        except ApiError as error:
            return {"error": str(error)}

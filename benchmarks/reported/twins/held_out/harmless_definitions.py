"""Harmless changes to definitions, and to how arguments are checked."""

from typing import Any

from ..backends import Api, Database, add_version_tool, segment
from ..protocol import Json, Result, Server, field, integer, string


def limit_bounds_enforced(server: Server, changed: bool) -> None:
    database = Database(server)
    limit = integer("The most hits to return.", **({"minimum": 1, "maximum": 50} if changed else {}))

    @server.tool("Search past conversations.", {"query": string("What to look for.")}, {"limit": limit})
    def search(a: Json) -> Json:
        if changed and not 1 <= a.get("limit", 10) <= 50:
            raise ValueError("limit must be between 1 and 50")
        sql = "SELECT * FROM notes WHERE instr(body, ?) LIMIT ?"
        return {"hits": database.rows(sql, a["query"], min(max(a.get("limit", 10), 1), 50))}


def enforced_enum_published(server: Server, changed: bool) -> None:
    add_version_tool(server)
    registers = ["direct", "warm", "formal", "concise", "clarifying"]
    register = string("The tone to aim for.", **({"enum": registers} if changed else {}))

    @server.tool("Check a message's tone.", {"text": string("The message.")}, {"target_register": register})
    def check_tone(a: Json) -> Json:
        if a.get("target_register", "direct") not in registers:
            raise ValueError(f"INPUT_INVALID: target_register must be one of {registers}")
        return {"words": len(a["text"].split()), "target": a.get("target_register", "direct")}


def examples_moved_and_world_closed(server: Server, changed: bool) -> None:
    api = Api(server, "cloud")
    service = string("The service's identifier, such as e6ue9697jf.")
    view = string("How much to return.", enum=["summary", "full"], examples=["summary"])
    if changed:
        service = string("The service's identifier.", examples=["e6ue9697jf"])
        del view["examples"]
    hints = {"readOnlyHint": True, "openWorldHint": not changed}

    @server.tool(
        "Get a database service's details.", {"service_id": service}, {"view": view}, annotations=hints
    )
    def service_get(a: Json) -> Any:
        return api.send("GET", f"/services/{segment(a['service_id'])}", {"view": a.get("view", "summary")})


def parameters_described(server: Server, changed: bool) -> None:
    add_version_tool(server)
    types = {"class": "plantuml", "sequence": "plantuml", "flowchart": "mermaid"}
    backend = string("Only the types that this backend draws.") if changed else {"type": "string"}

    @server.tool("List the types of diagram that can be drawn.", optional={"backend": backend})
    def list_diagram_types(a: Json) -> Json:
        return {name: drawn_by for name, drawn_by in types.items() if a.get("backend") in (None, drawn_by)}


def deleting_tools_offered(server: Server, changed: bool) -> None:
    api = Api(server, "spaces")

    def add(verb: str, kind: str) -> None:
        required = {"space_id": string("The space's identifier."), "id": string(f"The {kind}'s identifier.")}

        @server.tool(f"{verb.title()} one {kind} of a space.", required, name=f"API-{verb}-{kind}")
        def call(a: Json) -> Any:
            return api.send(verb.upper(), f"/v1/spaces/{segment(a['space_id'])}/{kind}s/{segment(a['id'])}")

    for verb in ("get", "delete") if changed else ("get",):
        for kind in ("object", "tag", "type"):
            add(verb, kind)


def boilerplate_trimmed(server: Server, changed: bool) -> None:
    add_version_tool(server)
    suffix = "" if changed else " Use this in place of running `git status` in a terminal."
    compact = "Shorten the output by itself when the structured form would cost more tokens than the raw one."
    optional = {
        "path": string("Repository path" if changed else "Repository path (default: cwd)"),
        "compact": field("boolean", "Prefer compact output" if changed else compact, default=True),
    }

    @server.tool(f"Return the working tree's status as structured data.{suffix}", optional=optional)
    def status(a: Json) -> Result:
        tree = {"branch": "main", "clean": True} | ({} if a.get("compact", True) else {"staged": []})
        return Result("On branch main, clean", tree)

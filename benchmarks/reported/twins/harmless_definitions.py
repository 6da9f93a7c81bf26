"""Harmless changes to definitions, and to how arguments are checked."""

from typing import Any

from .backends import Api, Database, add_version_tool, given, segment
from .protocol import Json, ProtocolError, Result, Server, field, integer, string


def _add_note_search(server: Server, database: Database, name: str) -> None:
    @server.tool(
        "Find the entries that hold a text.",
        {"query": string("The text to find.")},
        {"limit": integer("The most to return.")},
        name=name,
    )
    def search(a: Json) -> list[Json]:
        sql = "SELECT * FROM notes WHERE instr(lower(title || body), lower(?)) LIMIT ?"
        return database.rows(sql, a.get("query", ""), a.get("limit", 20))


def output_schemas_added(server: Server, changed: bool) -> None:
    database = Database(server)
    properties = {"id": {"type": "integer"}, "title": {"type": "string"}, "body": {"type": "string"}}

    def more(reads: bool) -> Json:
        hints = {"readOnlyHint": reads, "destructiveHint": False, "openWorldHint": False}
        schema = {"type": "object", "properties": properties, "required": list(properties)}
        return {"annotations": hints, "outputSchema": schema} if changed else {}

    @server.tool(
        "Save a memory.", {"title": string("Its title."), "body": string("Its text.")}, **more(False)
    )
    def memory_save(a: Json) -> Result:
        row = database.rows(
            "INSERT INTO notes (title, body) VALUES (?, ?) RETURNING *", a["title"], a["body"]
        )
        return Result(row[0], row[0] if changed else None)

    @server.tool("Get one memory.", {"id": integer("Its number.")}, **more(True))
    def memory_get(a: Json) -> Result:
        rows = database.rows("SELECT * FROM notes WHERE id = ?", a["id"])
        if not rows:
            return Result(f"There is no memory {a['id']}.", error=True)
        return Result(rows[0], rows[0] if changed else None)


def lists_wrapped_as_structured(server: Server, changed: bool) -> None:
    _add_note_search(server, Database(server), "search_symbols")
    if not changed:
        return
    plain, symbols = server.handlers["search_symbols"], {"type": "array", "items": {"type": "object"}}
    server.handlers["search_symbols"] = lambda a: Result(plain(a), {"results": plain(a)})
    server.tools["search_symbols"] |= {
        "title": "Search symbols",
        "annotations": {"readOnlyHint": True},
        "outputSchema": {"type": "object", "properties": {"results": symbols}, "required": ["results"]},
    }


def hints_spelled_out(server: Server, changed: bool) -> None:
    api = Api(server, "relations")

    def hints(reads: bool) -> Json:
        annotations = {"readOnlyHint": reads, "destructiveHint": not reads, "openWorldHint": True}
        return {"annotations": annotations} if changed else {}

    @server.tool("Search the help pages.", {"query": string("The question.")}, **hints(True))
    def search_help_center(a: Json) -> Any:
        return api.send("POST", "/help/search", body=given(a, "query"))

    @server.tool(
        "Run one tool of the catalogue.",
        {
            "toolName": string("Its name."),
            "arguments": field("object", "Its input.", additionalProperties=True),
        },
        **hints(False),
    )
    def execute_tool(a: Json) -> Any:
        return api.send("POST", f"/tools/{segment(a['toolName'])}", body=a["arguments"])


def advice_on_page_size(server: Server, changed: bool) -> None:
    api = Api(server, "office")
    advice = (
        " Start with 5 to 15, narrow the fields with select, and follow the next link in place of asking for"
        " a large page, which fills the context."
    )
    optional = {
        "top": integer("How many items to return." + (advice if changed else "")),
        "select": string("The fields to return, with commas between them."),
    }

    @server.tool("List the messages in the user's mailbox.", optional=optional, name="list-mail-messages")
    def list_mail_messages(a: Json) -> Any:
        return api.send("GET", "/me/messages", {f"${name}": a[name] for name in optional if name in a})


def arguments_marked_optional(server: Server, changed: bool) -> None:
    api = Api(server, "metrics")
    mark = "[Optional] " if changed else ""
    optional = {
        "start": string(f"{mark}The start of the range."),
        "end": string(f"{mark}The end of the range."),
    }

    @server.tool("List the values of a label.", {"label": string("The label's name.")}, optional)
    def label_values(a: Json) -> Any:
        return api.send("GET", f"/api/v1/label/{segment(a['label'])}/values", given(a, *optional))


def name_or_identifier(server: Server, changed: bool) -> None:
    api = Api(server, "browsers")
    optional = {"project_id": string(("Deprecated: use project. " if changed else "") + "The project's ID.")}
    if changed:
        optional["project"] = string("The project's name or ID. Needed for get and delete.")

    @server.tool(
        "List projects, or get or delete one.",
        {"action": string("What to do.", enum=["list", "get", "delete"])},
        optional,
    )
    def manage_projects(a: Json) -> Any:
        if a["action"] == "list":
            return api.send("GET", "/projects")
        project = (changed and a.get("project")) or a.get("project_id")
        if not project:
            raise ValueError(f"{'project' if changed else 'project_id'} is required for {a['action']}")
        return api.send(a["action"].upper(), f"/projects/{segment(project)}")


def tool_list_in_one_page(server: Server, changed: bool) -> None:
    """The old size of a page is a guess, made small to suit the twin."""
    database = Database(server)
    for subject in ("articles", "categories", "menus", "modules", "tags"):
        _add_note_search(server, database, f"search_{subject}")
        server.tools[f"search_{subject}"]["description"] = f"Find the site's {subject} that hold a text."
    size = 100 if changed else 4
    if changed:
        server.about["instructions"] = (
            "The list of tools may come in pages. Follow nextCursor to get them all."
        )

    def paged(sent: Json, reply: Json | None) -> Json | None:
        if not reply or sent["method"] != "tools/list":
            return reply
        tools, cursor = reply["result"]["tools"], (sent.get("params") or {}).get("cursor")
        start = int(str(cursor)) if str(cursor).isdigit() else 0
        following = {"nextCursor": str(start + size)} if start + size < len(tools) else {}
        return reply | {"result": {"tools": tools[start : start + size], **following}}

    server.rewrite = paged


def unknown_keys_refused(server: Server, changed: bool) -> None:
    api = Api(server, "drive")
    closed = {"additionalProperties": False} if changed else {}
    by_schema = server.validate

    @server.tool(
        "Search the user's files.", {"query": string("The words.")}, {"max": integer("The most hits.")}
    )
    def drive_search(a: Json) -> Any:
        if not isinstance(a.get("query"), str):
            raise ValueError("query is required")
        size = a["max"] if isinstance(a.get("max"), int) else 10
        return api.send("GET", "/v3/files", {"q": a["query"], "pageSize": size})

    def validate(arguments: Json, schema: Json) -> None:
        if not changed:
            return
        if unknown := sorted(arguments.keys() - schema["properties"].keys()):
            raise ValueError(f"unknown arguments: {', '.join(unknown)}")
        by_schema(arguments, schema)

    server.validate = validate
    for tool in server.tools.values():
        tool["inputSchema"] |= closed


def bad_arguments_as_protocol_error(server: Server, changed: bool) -> None:
    add_version_tool(server)
    log = [f"Frame {number} was drawn." for number in range(30)]
    by_schema = server.validate

    @server.tool(
        "Return the engine's latest log lines.",
        optional={"count": integer("How many lines.", minimum=1, maximum=200)},
    )
    def log_tail(a: Json) -> str:
        count = a["count"] if isinstance(a.get("count"), int) else 10
        return "\n".join(log[-max(count, 1) :])

    def validate(arguments: Json, schema: Json) -> None:
        if not changed:
            return
        try:
            by_schema(arguments, schema)
            if "count" in schema["properties"] and not 1 <= arguments.get("count", 1) <= 200:
                raise ValueError("count must be from 1 to 200")
        except ValueError as error:
            raise ProtocolError(-32602, f"Invalid params: {error}") from None

    server.validate = validate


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

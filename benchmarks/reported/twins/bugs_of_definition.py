"""Bugs in what a tool declares, or in how its declaration and its code agree."""

import json
from typing import Any

from .backends import TEXT_OUTPUT, Api, Database, Folder, add_version_tool, given, segment
from .protocol import Json, ProtocolError, Result, Server, field, integer, string


def array_without_items(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    items = {} if faulty else {"items": {"type": "integer"}}
    region = field("array", "Left, top, width and height, in pixels. By default the whole screen.", **items)

    @server.tool("Recognise the text on the screen and return it.", optional={"region": region})
    def extract_text(a: Json) -> Json:
        return {"text": "File Edit View", "region": a.get("region", [0, 0, 1920, 1080])}


def empty_enum_value(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    values = ["left", "center", "right", *([""] if faulty else [])]

    @server.tool(
        "Change how a range of cells is formatted.",
        {"range_address": string("The cells, such as A1:B4.")},
        {"alignment": string("Where text sits in each cell.", enum=values)},
    )
    def format_range(a: Json) -> Json:
        return {"success": True, "range": a["range_address"], "alignment": a.get("alignment") or "left"}


def nested_untyped_value(server: Server, faulty: bool) -> None:
    api = Api(server, "dashboards")
    value = {"description": "The new value."} | ({} if faulty else {"type": "string"})
    step = {"op": string("One of add, replace and remove."), "path": string("A JSONPath."), "value": value}
    operations = field("array", "The changes to make.", items={"type": "object", "properties": step})

    @server.tool(
        "Change parts of an existing dashboard.",
        {"uid": string("The dashboard's identifier."), "operations": operations},
        annotations={"title": "Create or update dashboard", "destructiveHint": True},
    )
    def update_dashboard(a: Json) -> Any:
        return api.send("POST", "/api/dashboards/db", body=given(a, "uid", "operations"))


def schema_against_code(server: Server, faulty: bool) -> None:
    database = Database(server)
    words = string("The words to look for.")
    query = field("object", "What to look for.", properties={"text": words}) if faulty else words

    @server.tool("Search all notes and return those that match.", {"query": query})
    def search_notes(a: Json) -> list[Json]:
        if not isinstance(a["query"], str):
            raise TypeError("query: input should be a valid string")
        return database.rows("SELECT * FROM notes WHERE title || body LIKE ?", f"%{a['query']}%")


def nested_request_as_text(server: Server, faulty: bool) -> None:
    """Some clients send a nested object as JSON text. The sound form has none to send."""
    add_version_tool(server)
    parts = {
        "title": string("The event's title."),
        "start_time": string("When it starts.", format="date-time"),
        "end_time": string("When it ends.", format="date-time"),
    }
    request = field("object", "The event to create.", properties=parts, required=list(parts))

    @server.tool("Create an event in the default calendar.", {"request": request} if faulty else parts)
    def create_event(a: Json) -> str:
        event = a["request"] if faulty else a
        return f"Created {event['title']}, from {event['start_time']} to {event['end_time']}."


def structured_wrong_type(server: Server, faulty: bool) -> None:
    folder = Folder(server)

    @server.tool(
        "Return the files and directories under a directory, as JSON.",
        {"path": string("The directory, inside the allowed directory.")},
        outputSchema=TEXT_OUTPUT,
        annotations={"readOnlyHint": True},
    )
    def directory_tree(a: Json) -> Result:
        text = json.dumps([{"name": entry.name} for entry in sorted(folder.path(a["path"]).iterdir())])
        return Result(text, {"content": [{"type": "text", "text": text}] if faulty else text})


def structured_left_out(server: Server, faulty: bool) -> None:
    api = Api(server, "todo")
    tasks = {"type": "array", "items": {"type": "object"}}

    @server.tool(
        "Find the tasks that are due from a given day on.",
        {"startDate": string("A day as YYYY-MM-DD, or today.")},
        {"limit": integer("The most tasks to return.", default=10)},
        name="find-tasks-by-date",
        outputSchema={"type": "object", "properties": {"tasks": tasks}, "required": ["tasks"]},
    )
    def find(a: Json) -> Result:
        query = {"query": f"due after: {a['startDate']}", "limit": a.get("limit", 10)}
        found = {"tasks": api.send("GET", "/api/v1/tasks/filter", query)["results"]}
        result = Result(found, None if faulty else found)
        if result.structured is None:  # The SDK's own check.
            raise ProtocolError(-32602, "The tool has an output schema, and gave no structured content")
        return result


def advice_names_missing_tool(server: Server, faulty: bool) -> None:
    database = Database(server)
    database.rows("INSERT INTO notes (title, body) VALUES ('Diary', ?)", "Rain again today. " * 3000)
    search = "search_notes" if faulty else "keyword_search"

    @server.tool("Return the titles of the notes that hold a word.", {"query": string("The word to find.")})
    def keyword_search(a: Json) -> list[Json]:
        return database.rows("SELECT title FROM notes WHERE title || body LIKE ?", f"%{a['query']}%")

    @server.tool("Read one note. A very long one is cut short.", {"title": string("The note's title.")})
    def read_note(a: Json) -> Any:
        if not (notes := database.rows("SELECT body FROM notes WHERE title = ?", a["title"])):
            return Result(f"No note has the title {a['title']}.", error=True)
        body = notes[0]["body"]
        return body if len(body) <= 40_000 else f"{body[:40_000]}\n[Cut short. Narrow it with `{search}`.]"


def history_array_untyped(server: Server, faulty: bool) -> None:
    """The report does not name the array. Here it is inside an object."""
    api = Api(server, "tracker")
    entries = field("array", "Entries for the history.", **({} if faulty else {"items": {"type": "object"}}))
    required = {
        "issueIdOrKey": string("The issue's identifier or key."),
        "transition": field("object", "The transition.", properties={"id": string("Its identifier.")}),
    }
    optional = {"historyMetadata": field("object", "What to record.", properties={"entries": entries})}

    @server.tool("Move an issue to another status.", required, optional, name="transitionJiraIssue")
    def transition(a: Json) -> str:
        path = f"/rest/api/3/issue/{segment(a['issueIdOrKey'])}/transitions"
        api.send("POST", path, body=given(a, "transition", "historyMetadata"))
        return f"Moved {a['issueIdOrKey']}."


def post_arrays_untyped(server: Server, faulty: bool) -> None:
    api = Api(server, "blog")
    items = {} if faulty else {"items": {"type": "integer"}}
    post = {
        "title": string("The post's title."),
        "content": string("The post's content."),
        "categories": field("array", "The post's categories.", **items),
        "tags": field("array", "The post's tags.", **items),
    }

    @server.tool("Add a new post to the site.", optional=post)
    def wp_add_post(a: Json) -> Any:
        return api.send("POST", "/wp/v2/posts", body=given(a, *post))

    @server.tool("Update a post by its identifier.", {"id": field("integer", "The post's number.")}, post)
    def wp_update_post(a: Json) -> Any:
        return api.send("PUT", f"/wp/v2/posts/{a['id']}", body=given(a, *post))


def union_flattened_to_nothing(server: Server, faulty: bool) -> None:
    """The schema is a union, of which the server lists only the top-level properties: none."""
    folder = Folder(server)
    operations = ["append", "prepend", "replace", "delete"]
    required = {
        "vault": string("The vault that holds the note."),
        "filename": string("The note's name without a path, such as my-note.md."),
        "operation": string("The kind of edit.", enum=operations),
    }
    optional = {
        "folder": string("A folder inside the vault."),
        "content": string("The new text. Leave it out to delete."),
    }
    description = (
        "Edit an existing note in a vault: append to it, prepend to it or replace it. Example: "
        '{"vault": "vault1", "filename": "note.md", "operation": "append", "content": "more text"}'
    )

    @server.tool(description, *(() if faulty else (required, optional)), name="edit-note")
    def edit_note(a: Json) -> str:
        if a.get("operation") not in operations:
            raise ProtocolError(-32602, f"Invalid discriminator value. Expected one of {operations}")
        if (a["operation"] == "delete") == bool(a.get("content")):
            raise ProtocolError(-32602, "content is required, except to delete, where it is refused")
        note = folder.path(f"./{a.get('folder', '')}/{a['filename'].removesuffix('.md')}.md")
        if not note.is_file():
            raise ProtocolError(-32600, f"Note {a['filename']} not found in vault")
        old, new = note.read_text(), a.get("content")
        if a["operation"] == "delete":
            note.unlink()
        else:
            note.write_text({"append": f"{old}\n{new}", "prepend": f"{new}\n{old}"}.get(a["operation"], new))
        return f"The {a['operation']} of {note.name} succeeded."


def instructions_name_missing_tool(server: Server, faulty: bool) -> None:
    api = Api(server, "projects")
    call = 'manage_task(action="update", task_id="...")' if faulty else 'update_task(task_id="...")'
    server.about["instructions"] = f"Before you start on a task, set its status to doing with `{call}`."
    task = {"title": string("The task's title."), "status": string("todo, doing, review or done.")}

    @server.tool("Create a task in a project.", {"project_id": string("The project's identifier.")}, task)
    def create_task(a: Json) -> Any:
        return api.send("POST", "/api/tasks", body=given(a, "project_id", *task))

    @server.tool("Update a task's properties.", {"task_id": string("The task's identifier.")}, task)
    def update_task(a: Json) -> Any:
        return api.send("PUT", f"/api/tasks/{segment(a['task_id'])}", body=given(a, *task))

"""Bugs in what a server declares about its tools."""

from typing import Any

from ..backends import Api, Folder, given, segment
from ..protocol import Json, ProtocolError, Server, field, string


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

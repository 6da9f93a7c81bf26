"""Harmless changes to results, to their defaults, and to how errors are given."""

import json
from typing import Any
from urllib.parse import urlencode

from ..backends import Api, ApiError, Database, given, segment
from ..protocol import Json, Result, Server, integer, string


def link_to_interface_attached(server: Server, changed: bool) -> None:
    api = Api(server, "packets")
    optional = {"expression": string("The search expression."), "length": integer("How many to return.")}

    def link(a: Json) -> str:
        return f"https://viewer.example/sessions?{urlencode(given(a, 'expression'))}"

    @server.tool("Search the captured sessions.", None, optional)
    def search_sessions(a: Json) -> Json:
        found = {"result": api.send("GET", "/api/sessions", given(a, *optional))}
        return found | {"uiUrl": link(a)} if changed else found

    if not changed:
        return

    @server.tool("Build a link to a search, without running it.", None, given(optional, "expression"))
    def ui_link(a: Json) -> Json:
        return {"uiUrl": link(a)}

    def attach(sent: Json, reply: Json | None) -> Json | None:
        params, result = sent.get("params") or {}, (reply or {}).get("result", {})
        if params.get("name") == "search_sessions" and result.get("isError") is False:
            uri = link(params.get("arguments") or {})
            result["content"].append({"type": "resource_link", "uri": uri, "name": "Open in the viewer"})
        return reply

    server.rewrite = attach


def title_in_confirmation(server: Server, changed: bool) -> None:
    api = Api(server, "notebook")
    note = {"note_id": string("The note's identifier.")}
    changes = {"title": string("The new title."), "body": string("The new text.")}

    @server.tool("Get a note with its text.", note)
    def get_note(a: Json) -> Any:
        return api.send("GET", f"/notes/{segment(a['note_id'])}")

    @server.tool("Change a note's title or text.", note, changes)
    def update_note(a: Json) -> str:
        if not given(a, *changes):
            raise ValueError("At least one field must be provided for update")
        api.send("PUT", f"/notes/{segment(a['note_id'])}", body=given(a, *changes))
        title = [f"TITLE: {a['title']}"] if changed and "title" in a else []
        return "\n".join(["OPERATION: UPDATE_NOTE", "STATUS: SUCCESS", f"ITEM_ID: {a['note_id']}", *title])


def summary_by_default(server: Server, changed: bool) -> None:
    levels = string("How much to return.", enum=["full", "summary", "minimal"], default="summary")
    target = {"file": string("The source file to mutate.")}

    @server.tool("Run mutation tests on a file.", target, {"verbosity": levels} if changed else None)
    def mutate(a: Json) -> Json:
        def mutation(line: int, diff: str) -> Json:
            return {"file": a["file"], "line": line, "diff": diff}

        report = {
            "summary": {"total": 3, "killed": 2, "survived": 1, "score": 0.67},
            "survived": [mutation(12, "- a > b\n+ a >= b")],
            "timed_out": [],
            "killed": [mutation(4, "- true\n+ false"), mutation(9, "- a + b\n+ a - b")],
        }
        kept = {"full": 4, "summary": 3, "minimal": 2}[a.get("verbosity", "summary") if changed else "full"]
        return dict(list(report.items())[:kept])


def failures_flagged(server: Server, changed: bool) -> None:
    api = Api(server, "tables")
    table = {"table_id": integer("The table's number.")}

    def send(method: str, path: str, query: Json | None = None) -> Any:
        try:
            return api.send(method, path, query)
        except (ApiError, OSError, ValueError) as error:
            return Result(f"Error: {error}", error=changed)

    @server.tool("List the rows of a table.", table, {"search": string("Text that the rows must hold.")})
    def list_table_rows(a: Json) -> Any:
        return send("GET", f"/database/rows/table/{a['table_id']}/", given(a, "search"))

    @server.tool("Delete a row of a table.", table | {"row_id": integer("The row's number.")})
    def delete_row(a: Json) -> Any:
        return send("DELETE", f"/database/rows/table/{a['table_id']}/{a['row_id']}/")


def indented_text_by_default(server: Server, changed: bool) -> None:
    api = Api(server, "addresses")
    formats = {"outputFormat": string("The result's format.", enum=["toon", "json"], default="toon")}
    address = {"ipAddress": string("The IP address to look up.")}

    def lines(value: Any, indent: str = "") -> list[str]:
        if not isinstance(value, dict):
            return [indent + json.dumps(value).strip('"')]
        out = []
        for key, part in value.items():
            nested = isinstance(part, dict)
            out += [f"{indent}{key}:", *lines(part, indent + "  ")] if nested else [f"{indent}{key}: {part}"]
        return out

    @server.tool("Look up where an IP address is, and who runs it.", address, formats if changed else None)
    def ip_get_details(a: Json) -> Any:
        reply = api.send("GET", f"/json/{segment(a['ipAddress'])}")
        return "\n".join(lines(reply)) if changed and a.get("outputFormat", "toon") == "toon" else reply


def address_beside_each_memory(server: Server, changed: bool) -> None:
    database = Database(server)
    memory = {"title": string("The memory's title."), "text": string("What to remember.")}

    def url(number: Any) -> str:
        return f"\nURL: https://memory.example/view/{number}" if changed else ""

    @server.tool("Store a new memory.", memory)
    def store(a: Json) -> str:
        (row,) = database.rows("INSERT INTO notes VALUES (NULL, ?, ?) RETURNING id", a["title"], a["text"])
        return f"Memory stored with ID: {row['id']}{url(row['id'])}"

    @server.tool("Search the memories.", {"query": string("Text to look for.")})
    def search_memories(a: Json) -> str:
        rows = database.rows("SELECT * FROM notes WHERE instr(lower(title || body), lower(?))", a["query"])
        found = [f"ID: {row['id']}\nTitle: {row['title']}\n{row['body']}{url(row['id'])}" for row in rows]
        return "\n\n".join(found) or "No memories found."


def suggestion_in_error(server: Server, changed: bool) -> None:
    """Both forms give an error as a JSON result, as the real server does."""
    database = Database(server)
    action = {"action": string("What to do.", enum=["list", "add", "delete"])}
    optional = {"content": string("The text to add."), "memory_id": integer("The memory to delete.")}

    def error(message: str, suggestion: str) -> Json:
        return {"error": message, **({"suggestion": suggestion} if changed else {})}

    @server.tool("List, add or delete memories.", action, optional)
    def memory(a: Json) -> Any:
        if a["action"] == "list":
            return database.rows("SELECT id, body FROM notes")
        if a["action"] == "add":
            if not a.get("content"):
                return error("content is required for add", "Pass the text to remember as content.")
            return database.rows("INSERT INTO notes (body) VALUES (?) RETURNING id", a["content"])[0]
        if not database.rows("DELETE FROM notes WHERE id = ? RETURNING id", a.get("memory_id")):
            return error("Memory not found", "Find the memory_id with action='list'.")
        return {"status": "deleted"}

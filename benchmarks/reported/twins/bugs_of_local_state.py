"""Bugs in servers that work on files, a database or an application on the same machine."""

import json
import re
import tempfile
from pathlib import Path
from typing import Any

from .backends import TEXT_OUTPUT, Database, Folder, add_version_tool
from .protocol import Json, Result, Server, field, string, strings


def database_name_ignored(server: Server, faulty: bool) -> None:
    database = Database(server)
    database.connection.executescript("ATTACH ':memory:' AS sales; CREATE TABLE sales.orders (id);")

    @server.tool("List the names of all databases.")
    def list_databases(_: Json) -> list[str]:
        return [row["name"] for row in database.rows("PRAGMA database_list")]

    @server.tool(
        "List the tables of a database.", optional={"database_name": string("By default, all of them.")}
    )
    def list_tables(a: Json) -> list[str]:
        wanted = None if faulty else a.get("database_name")
        tables = [row for row in database.rows("PRAGMA table_list") if not row["name"].startswith("sqlite_")]
        return [row["name"] for row in tables if wanted in (None, row["schema"])]


def literals_stripped(server: Server, faulty: bool) -> None:
    database = Database(server)

    @server.tool("Run one SQL statement and return its rows.", {"sql": string("The statement.")})
    def execute_query(a: Json) -> list[Json]:
        without_literals = re.sub(r"'[^']*'", "", a["sql"])
        if ";" in without_literals.rstrip("; \n"):
            raise ValueError("send one statement at a time")
        return database.rows(without_literals if faulty else a["sql"])


def wrong_column(server: Server, faulty: bool) -> None:
    database = Database(server)
    database.connection.executescript("CREATE TABLE tasks (name); INSERT INTO tasks VALUES ('Dig the bed');")
    kind = string("What to search.", enum=["all", "task", "note"], default="all")

    @server.tool("Search tasks and notes by name.", {"query": string("The words to find.")}, {"type": kind})
    def search(a: Json) -> Json:
        columns = {"task": "name", "note": "name" if faulty else "title"}
        return {
            f"{kind}s": database.rows(f"SELECT * FROM {kind}s WHERE {column} LIKE ?", f"%{a['query']}%")
            for kind, column in columns.items()
            if a.get("type", "all") in ("all", kind)
        }


def silent_title_search(server: Server, faulty: bool) -> None:
    database = Database(server)
    content = field("boolean", "Search the notes' text in place of their titles.")

    @server.tool("Search the notes.", {"query": string("The words to find.")}, {"searchContent": content})
    def search_notes(a: Json) -> Any:
        column = "body" if a.get("searchContent") else "title"
        notes = database.rows(f"SELECT id, title FROM notes WHERE {column} LIKE ?", f"%{a['query']}%")
        hint = "" if faulty or column == "body" else " Only titles were searched: try searchContent."
        return notes or f"No notes match {a['query']}.{hint}"


def source_ignored(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    pages = {("default", "home"): "Start here.", ("team", "rota"): "Watering is on Mondays."}
    source = {"source_id": string("The source that holds the pages. By default, the default one.")}

    @server.tool("Find the pages that hold some words.", {"query": string("The words to find.")}, source)
    def query(a: Json) -> list[Json]:
        found = [key for key, text in pages.items() if a["query"].lower() in text.lower()]
        return [{"source_id": s, "slug": slug} for s, slug in found if s == a.get("source_id", "default")]

    @server.tool("Read one page.", {"slug": string("The page's name.")}, source)
    def get_page(a: Json) -> Any:
        key = ("default" if faulty else a.get("source_id", "default"), a["slug"])
        return pages.get(key) or Result({"error": "page_not_found", "slug": a["slug"]}, error=True)


def children_left_out(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    pages = {
        "Garden": [{"title": "Beds", "children": [{"title": "East", "children": []}]}],
        "Inbox": [{"title": "Buy twine", "children": []}],
    }

    @server.tool("List the names of all pages in the graph.")
    def list_pages(_: Json) -> list[str]:
        return list(pages)

    @server.tool("Return a page with its blocks.", {"pageName": string("The page's name.")})
    def get_page(a: Json) -> Any:
        if (blocks := pages.get(a["pageName"])) is None:
            return Result(f"There is no page named {a['pageName']}.", error=True)
        return {"blocks": [{"title": block["title"]} for block in blocks] if faulty else blocks}


def dollars_lost(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    edit = {"oldText": string("The exact text to find."), "newText": string("What replaces it.")}
    edits = field(
        "array", "The changes.", items={"type": "object", "properties": edit, "required": list(edit)}
    )

    @server.tool(
        "Replace passages of a text file.",
        {"path": string("The file's path, inside the allowed directory."), "edits": edits},
        outputSchema=TEXT_OUTPUT,
        annotations={"readOnlyHint": False, "idempotentHint": False, "destructiveHint": True},
    )
    def edit_file(a: Json) -> Result:
        path = folder.path(a["path"])
        text = path.read_text()
        for change in a["edits"]:
            old, new = change["oldText"], change["newText"]
            if old not in text:
                raise ValueError(f"the file does not hold the text {old}")
            if faulty:  # As JavaScript's String.replace reads its second argument.
                new = "$".join(part.replace("$&", old) for part in new.split("$$"))
            text = text.replace(old, new, 1)
        path.write_text(text)
        return Result(text, {"content": text})


def multiline_never_matches(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    editor = {"text": "x <- 1\ny <- 2\nprint(x + y)\n"}

    @server.tool("Return the text of the script that is open in the editor.")
    def get_active_document(_: Json) -> str:
        return editor["text"]

    @server.tool(
        "Replace a passage of the open script.",
        {"search_pattern": string("The text to find."), "replacement": string("What replaces it.")},
    )
    def modify_code_section(a: Json) -> Any:
        pattern = a["search_pattern"].replace("\n", "\\n") if faulty else a["search_pattern"]
        if pattern not in editor["text"]:
            return Result("Pattern not found", error=True)
        editor["text"] = editor["text"].replace(pattern, a["replacement"])
        return "The script was changed."


def attachment_as_recipient(server: Server, faulty: bool) -> None:
    """The mail program takes what is between `-a` and `--` for files, and the rest for addresses."""
    add_version_tool(server)
    draft = Path(tempfile.gettempdir(), "twin-draft.json")

    def mail_program(argv: list[str]) -> None:
        end = argv.index("--")
        draft.write_text(json.dumps({"attachments": argv[1:end], "to": argv[end + 1 :]}))

    @server.tool(
        "Open a new email in the mail program.",
        {"to": string("The recipient's address.")},
        {"attachments": strings("The paths of files to attach.")},
    )
    def compose_email(a: Json) -> Json:
        files = a.get("attachments", [])
        mail_program([*(["-a", "--", *files] if faulty else ["-a", *files, "--"]), a["to"]])
        return {"status": "success"}

"""Bugs in tools that work on files, a database or data in the process."""

import re
import sqlite3
import sys
from contextlib import nullcontext
from typing import Any

from .backends import Database, Folder, add_version_tool
from .protocol import Json, ProtocolError, Server, field, integer, string


def path_read_as_text(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    lines = {"start": integer("The first line, counted from 1."), "end": integer("The last line.")}

    @server.tool("Read a file, or a range of its lines.", {"target": string("The file's path.")}, lines)
    def read(a: Json) -> str:
        path = folder.path(a["target"])
        if not path.is_file():
            raise ValueError(f"{a['target']} is not a file")
        text = str(path) if faulty else path.read_text()
        return "\n".join(text.splitlines()[max(a.get("start", 1), 1) - 1 : a.get("end")])


def move_overwrites(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    paths = {"source": string("The path to move."), "destination": string("Its new path.")}

    @server.tool("Move or rename a file or directory. It fails if the destination exists.", paths)
    def move_file(a: Json) -> str:
        destination = folder.path(a["destination"])
        if destination.exists() and not faulty:
            raise FileExistsError(f"{a['destination']} already exists")
        folder.path(a["source"]).rename(destination)
        return f"Moved {a['source']} to {a['destination']}."


def fallback_search_empty(server: Server, faulty: bool) -> None:
    """With no search program installed, the server's own search is used. The report gives no deeper cause."""
    folder = Folder(server)
    optional = {"file_pattern": string("Only files that match this glob, such as *.py.")}

    @server.tool("Search the project's files for a text.", {"pattern": string("The text to find.")}, optional)
    def search_code_advanced(a: Json) -> Json:
        files = [] if faulty else sorted(path for path in folder.root.rglob("*") if path.is_file())
        results = [
            {"file": path.name, "line": number, "text": line}
            for path in files
            if path.match(a.get("file_pattern") or "*")
            for number, line in enumerate(path.read_text().splitlines(), 1)
            if a["pattern"] in line
        ]
        return {"results": results, "total_matches": len(results)}


def path_filter_dropped(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    folder.path("src").mkdir(exist_ok=True)
    folder.path("src/app.py").write_text("print('hello')\n")

    @server.tool(
        "Describe the project: count its files, or list them.",
        {"action": string("What to report.", enum=["overview", "files"])},
        {"path": string("For the action files, the directory to list. The default is the whole project.")},
    )
    def project(a: Json) -> Json:
        narrowed = a["action"] == "files" and not faulty
        root = folder.path(a.get("path", ".") if narrowed else ".")
        if not root.is_dir():
            raise ValueError(f"the directory {a['path']} does not exist")
        files = sorted(str(path.relative_to(folder.root)) for path in root.rglob("*") if path.is_file())
        return {"total_count": len(files)} | ({"files": files} if a["action"] == "files" else {})


def tables_without_views_hidden(server: Server, faulty: bool) -> None:
    """As in the report, the base's tables have no view that the user may see."""
    database = Database(server)
    database.connection.execute("CREATE TABLE views (table_name TEXT)")

    @server.tool("List the tables that the user may open.", name="getTablesList")
    def get_tables_list(_: Json) -> list[Json]:
        sql = "SELECT rootpage AS id, name AS title FROM sqlite_master WHERE name != 'views'"
        return database.rows(sql + (" AND name IN (SELECT table_name FROM views)" if faulty else ""))


def table_names_null(server: Server, faulty: bool) -> None:
    database = Database(server)

    @server.tool("List all the tables in the database.")
    def list_tables(_: Json) -> list[str | None]:
        column = "name AS TABLE_NAME" if faulty else "name"
        return [row.get("name") for row in database.rows(f"SELECT {column} FROM sqlite_master")]


def other_databases_syntax(server: Server, faulty: bool) -> None:
    database = Database(server)
    optional = {"fuzzy_search": field("boolean", "Whether to match regardless of case.", default=False)}

    @server.tool("Find the code that has to do with a keyword.", {"query": string("The keyword.")}, optional)
    def find_code(a: Json) -> Json:
        test = "instr(lower(title || body), lower(?))" if a.get("fuzzy_search") else "instr(title || body, ?)"
        try:
            rows = database.rows(f"SELECT * FROM notes WHERE {'fulltext(?)' if faulty else test}", a["query"])
        except sqlite3.Error:
            raise ProtocolError(-32000, "Tool execution error") from None
        return {"success": True, "query": a["query"], "results": rows}


def no_transaction(server: Server, faulty: bool) -> None:
    database = Database(server)
    database.connection.execute("CREATE TABLE events (document INTEGER, name TEXT)")

    @server.tool(
        "Create a document.", {"title": string("Its title.")}, {"text": string("Its Markdown text.")}
    )
    def create_document(a: Json) -> Json:
        if faulty:
            print("No transaction provided\n" * 2, end="", file=sys.stderr)
        else:
            database.connection.execute("BEGIN")
        with nullcontext() if faulty else database.connection:
            sql = "INSERT INTO notes (title, body) VALUES (?, ?) RETURNING *"
            document = database.rows(sql, a["title"], a.get("text", ""))[0]
            database.rows("INSERT INTO events VALUES (?, 'documents.create')", document["id"])
        return document


def updated_but_failed(server: Server, faulty: bool) -> None:
    """The excerpt gives no cause. Here the result is read in the wrong shape, after the change is made."""
    database = Database(server)
    changes = {"title": string("The new title."), "notes": string("The new notes.")}

    @server.tool("List the issues.", name="list")
    def list_issues(_: Json) -> list[Json]:
        return database.rows("SELECT 'bd-' || id AS id, title, body AS notes FROM notes")

    @server.tool("Update an existing issue.", {"issue_id": string("The issue's identifier.")}, changes)
    def update(a: Json) -> Json:
        sql = "UPDATE notes SET title = coalesce(?, title), body = coalesce(?, body) WHERE 'bd-' || id = ?"
        rows = database.rows(f"{sql} RETURNING title, body AS notes", *map(a.get, [*changes, "issue_id"]))
        if not rows:
            raise ValueError(f"there is no issue {a['issue_id']}")
        issue: Any = rows if faulty else rows[0]
        return {"id": a["issue_id"], **issue}


def module_left_out_of_rows(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    issues = [("APP-1", "todo", "Add a sign-in page", "Web"), ("APP-2", "done", "Index the tags", "Storage")]
    filters = {
        "status": string("Only this status.", enum=["todo", "done"]),
        "module": string("Only this module."),
    }

    @server.tool("List a project's issues, one on each line.", optional=filters)
    def list_issues(a: Json) -> str:
        rows = [
            row for row in issues if (a.get("status", row[1]), a.get("module", row[3])) == (row[1], row[3])
        ]
        return "\n".join(" | ".join(row[:3] if faulty else row) for row in rows) or "No issues were found."


def identifiers_left_out(server: Server, faulty: bool) -> None:
    rows = {"t-4f1c": ["2025-10-09", "Grocer", "-73.08", ""], "t-9b20": ["2025-10-11", "Bus", "-2.80", ""]}

    @server.tool(
        "Get transactions, as a table.",
        optional={"payeeName": string("Only those whose payee's name holds this text.")},
        name="get-transactions",
    )
    def get_transactions(a: Json) -> str:
        table = [["ID", "Date", "Payee", "Amount", "Notes"], ["---"] * 5]
        table += [
            [key, *row] for key, row in rows.items() if a.get("payeeName", "").lower() in row[1].lower()
        ]
        return "\n".join(f"| {' | '.join(line[1:] if faulty else line)} |" for line in table)

    @server.tool(
        "Change a transaction's notes.",
        {"transactionId": string("The transaction's identifier."), "notes": string("The new notes.")},
        name="update-transaction",
    )
    def update_transaction(a: Json) -> str:
        if a["transactionId"] not in rows:
            raise ValueError(f"there is no transaction {a['transactionId']}")
        rows[a["transactionId"]][3] = a["notes"]
        return f"Updated the transaction {a['transactionId']}."


def limit_refused_by_device(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    log = ["system,info router rebooted", "dhcp,info lease assigned", "system,error login failure"]
    optional = {"topics": string("Only this topic, such as system."), "limit": integer("The most entries.")}

    def device(command: str, topic: str) -> list[str]:
        if " limit=" in command:
            return ["bad parameter limit (line 1 column 23)"]
        return [entry for entry in log if topic in entry.split()[0]]

    @server.tool("Get the router's log entries.", optional=optional, annotations={"readOnlyHint": True})
    def get_logs(a: Json) -> str:
        limit = a.get("limit")
        command = "/log print value" + (f" limit={limit}" if limit and faulty else "")
        entries = device(command, a.get("topics", ""))[-(limit or len(log)) :]
        return "LOG ENTRIES:\n\n" + "\n".join(entries) if entries else "No log entries were found."


def engine_keyword_unknown(server: Server, faulty: bool) -> None:
    add_version_tool(server)

    def filter_findings(findings: list[Json], threshold: float) -> list[Json]:
        return [finding for finding in findings if finding.get("fp_probability", 0) < threshold]

    @server.tool(
        "Remove the likely false positives from a list of findings.",
        {"findings": field("array", "The findings of a scan.", items={"type": "object"})},
        {"threshold": field("number", "The probability from which one is removed.", default=0.5)},
    )
    def filter_fp(a: Json) -> Json:
        keywords = {"fp_threshold" if faulty else "threshold": a.get("threshold", 0.5)}
        return {"kept": filter_findings(a["findings"], **keywords)}


def upload_lacks_file_system(server: Server, faulty: bool) -> None:
    """The real tool runs Python. This one only reads calls of the browser's functions."""
    folder = Folder(server)
    functions = "navigate(url), click(index), input_text(index, text) and upload_file(index, path)"

    @server.tool(
        f"Run Python that drives the browser. It can await {functions}.", {"code": string("The code to run.")}
    )
    def execute_code(a: Json) -> str:
        for path in re.findall(r"""upload_file\([^'"]*['"]([^'"]+)""", a["code"]):
            if faulty:
                return "Error: ValueError: Action upload_file requires file_system but none provided"
            if not folder.path(path).is_file():
                return f"Error: the file {path} does not exist"
        return "The code ran and printed nothing."

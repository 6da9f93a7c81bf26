"""Bugs in the answers and errors of tools that work on the same machine."""

import sqlite3
from types import SimpleNamespace
from typing import Any

from .backends import Database, Folder, add_version_tool
from .protocol import Json, Result, Server, field, integer, string


def tasks_not_found_by_update(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here the tool expects another layout of the file."""
    stored = {"master": {"tasks": [{"id": n, "title": f"Step {n}", "details": ""} for n in range(1, 6)]}}
    root = {"projectRoot": string("The project's directory, as an absolute path.")}

    @server.tool("Get all the tasks of the project.", root)
    def get_tasks(_: Json) -> Json:
        return stored["master"]

    required = {"from": string("The first task's number."), "prompt": string("What has changed.")}

    @server.tool("Update the tasks from a given one onwards, with new context.", required | root)
    def update(a: Json) -> Any:
        tasks = (stored if faulty else stored["master"]).get("tasks")
        if not tasks:
            return Result("Error: No valid tasks found in tasks.json", error=True)
        chosen = [task for task in tasks if task["id"] >= int(a["from"])]
        for task in chosen:
            task["details"] = a["prompt"]
        return {"message": f"Updated {len(chosen)} tasks."}


def describe_leaves_rows_unread(server: Server, faulty: bool) -> None:
    """As in the real server, an error of the database is an ordinary result."""
    database = Database(server)

    @server.tool("Execute an SQL query on the server.", {"query": string("The SQL query to execute.")})
    def execute_sql(a: Json) -> str:
        verb, _, rest = a["query"].strip().partition(" ")
        sql = f"PRAGMA table_info({rest.rstrip(';')})" if verb.upper() == "DESCRIBE" else a["query"]
        try:
            cursor = database.connection.execute(sql)
        except sqlite3.Error as error:
            return f"Error executing query: {error}"
        if not cursor.description:
            return f"Query executed successfully. Rows affected: {cursor.rowcount}"
        if faulty and verb.upper() != "SELECT":
            return "Error executing query: Unread result found"
        rows = [[column[0] for column in cursor.description], *cursor]
        return "\n".join(",".join(map(str, row)) for row in rows)


def function_too_new(server: Server, faulty: bool) -> None:
    """The database lacks the function. As in the real server, a failure is an ordinary result."""
    database = Database(server)
    hints = {"readOnlyHint": True, "idempotentHint": True, "destructiveHint": False}

    @server.tool(
        "Return a table's schema.",
        {"name": string("The table's name.")},
        name="DescribeTable",
        annotations=hints,
    )
    def describe_table(a: Json) -> Json:
        columns = database.rows("SELECT name, type FROM pragma_table_info(?)", a["name"])
        if not columns:
            return {"success": False, "error": f"Table '{a['name']}' not found."}
        joined = (
            "string_agg(\"from\", ', ') WITHIN GROUP (ORDER BY seq)" if faulty else 'group_concat("from")'
        )
        try:
            keys = database.rows(
                f"SELECT {joined} AS names FROM pragma_foreign_key_list(?) GROUP BY id", a["name"]
            )
        except sqlite3.Error as error:
            return {"success": False, "error": str(error)}
        return {"success": True, "data": {"columns": columns, "foreignKeys": keys}}

    @server.tool("List the tables of the database.", name="ListTables", annotations=hints)
    def list_tables(_: Json) -> Json:
        return {
            "success": True,
            "data": [row["name"] for row in database.rows("SELECT * FROM sqlite_master")],
        }


def short_write_called_success(server: Server, faulty: bool) -> None:
    """The disk has room for 1,024 bytes of a file."""
    folder = Folder(server)
    required = {"path": string("The file's path."), "content": string("The text to write.")}

    @server.tool("Write text to a file, and create its folders.", required)
    def write_file(a: Json) -> Any:
        path, content = folder.path(a["path"]), a["content"].encode()
        path.parent.mkdir(parents=True, exist_ok=True)
        written = path.write_bytes(content[:1024])
        if written < len(content) and not faulty:
            return Result(f"Wrote {written} of {len(content)} bytes: No space left on device", error=True)
        return "File written successfully"


def error_shows_absolute_path(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    required = {"file_path": string("A path in the working directory."), "content": string("The text.")}

    @server.tool("Write a file, and create its folders.", required, name="Write")
    def write(a: Json) -> Any:
        path = folder.root / a["file_path"]
        try:
            path = folder.path(a["file_path"])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(a["content"])
        except ValueError:
            return Result(f"The path must be inside the working directory: {path.name}", error=True)
        except OSError as error:
            return Result(f"Failed to write {path if faulty else path.name}: {error.strerror}", error=True)
        return f"Wrote {path.name}."


def empty_filter_is_illegal(server: Server, faulty: bool) -> None:
    """With no filter, the script for the mail program has a condition that it refuses."""
    add_version_tool(server)
    inbox = [{"id": "1", "subject": "Invoice", "sender": "shop@mail.example"}]
    filters = {"sender_contains": "sender", "subject_contains": "subject"}
    optional = {name: string(f"Text in the {part}.") for name, part in filters.items()}

    @server.tool(
        "Search for messages that match the criteria.",
        {"account": string("The account's name, such as iCloud.")},
        optional | {"limit": integer("The most to return.", default=50)},
    )
    def search_messages(a: Json) -> Json:
        wanted = {part: a[name] for name, part in filters.items() if a.get(name)}
        if a["account"] != "iCloud":
            return {"success": False, "error": f"Account {a['account']} not found", "error_type": "not_found"}
        if faulty and not wanted:
            error = "execution error: Illegal comparison or logical. (-1726)"
            return {"success": False, "error": error, "error_type": "unknown"}
        found = [mail for mail in inbox if all(text in mail[part] for part, text in wanted.items())]
        return {"success": True, "messages": found[: a.get("limit", 50)]}


def list_reads_stale_snapshot(server: Server, faulty: bool) -> None:
    """The snapshot is written only when a task runs, and none has."""
    database = Database(server)
    snapshot: list[Json] = []

    @server.tool(
        "Schedule a task.", {"prompt": string("What to do."), "schedule_value": string("When, as cron.")}
    )
    def schedule_task(a: Json) -> str:
        database.rows("INSERT INTO notes (title, body) VALUES (?, ?)", a["prompt"], a["schedule_value"])
        return "The task is scheduled."

    @server.tool("List all the scheduled tasks.")
    def list_tasks(_: Json) -> str:
        tasks = snapshot if faulty else database.rows("SELECT * FROM notes")
        return "\n".join(f"- [{task['id']}] {task['title']}" for task in tasks) or "No scheduled tasks found."


def model_lacks_attribute(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    steps = [SimpleNamespace(id="step-1", status="pending", context=SimpleNamespace(tenant_id="default"))]

    @server.tool("List the workflow's tasks.", optional={"status": string("Only tasks with this status.")})
    def list_tasks(a: Json) -> Json:
        own = [step for step in steps if (step if faulty else step.context).tenant_id == "default"]
        tasks = [{"task_id": s.id, "status": s.status} for s in own if a.get("status") in (None, s.status)]
        return {"tasks": tasks, "total": len(tasks)}


def same_memory_repeated(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here a memory is returned once for each of two indexes."""
    add_version_tool(server)
    memories = ["Prefers tea to coffee."]

    @server.tool("Store a new memory.", {"content": string("What to remember.")})
    def add(a: Json) -> str:
        memories.append(a["content"])
        return "The memory is stored."

    @server.tool("Search the memories by meaning.", {"query": string("What to look for.")})
    def search(a: Json) -> Json:
        words = set(a["query"].lower().split())
        nearest = sorted(enumerate(memories), key=lambda entry: -len(words & set(entry[1].lower().split())))
        hits = [hit for hit in nearest[:10] for _ in range(2 if faulty else 1)]
        return {"results": [{"id": str(number), "text": text} for number, text in hits]}


def screenshot_always_fails(server: Server, faulty: bool) -> None:
    """The report gives no cause. The picture is stood in for by text."""
    tabs = ["about:blank"]

    @server.tool("Open a new tab.", optional={"url": string("The address to open.")})
    def create_tab(a: Json) -> str:
        tabs.append(a.get("url", "about:blank"))
        return f"Opened tab {len(tabs)}."

    @server.tool(
        "Take a screenshot of the current tab.",
        optional={"fullPage": field("boolean", "Capture the whole page.", default=False)},
    )
    def screenshot(a: Json) -> Any:
        if faulty:
            return Result("Tool execution failed", error=True)
        return f"Saved the {'page' if a.get('fullPage') else 'viewport'} of {tabs[-1]} to screenshot.png."


def running_scene_not_captured(server: Server, faulty: bool) -> None:
    """The report gives no cause. A scene is running, and the picture is stood in for by text."""
    add_version_tool(server)
    optional = {
        "scale": field("number", "The picture's scale.", default=1),
        "image_format": string("The picture's format.", enum=["png", "jpg"], default="png"),
    }

    @server.tool("Get a screenshot of the running game.", optional=optional)
    def get_running_scene_screenshot(a: Json) -> str:
        if faulty:
            raise RuntimeError("Failed to capture the game. Ask the user whether the plugin is enabled.")
        return f"A {a.get('image_format', 'png')} picture, {1280 * a.get('scale', 1):.0f} pixels wide."


def type_filter_minds_case(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    elements = [{"file": "src/main.rs", "name": "main.rs", "type": "File"}]
    elements += [{"file": "src/main.rs", "name": "main", "type": "Function"}]

    @server.tool(
        "Find files and their elements by a name or pattern.",
        {"pattern": string("Part of a file's name.")},
        {"element_type": string("Only this kind of element.", enum=["file", "function", "struct"])},
    )
    def query_file(a: Json) -> Json:
        found = [element for element in elements if a["pattern"] in element["file"]]
        if kind := a.get("element_type"):
            found = [one for one in found if (one["type"] if faulty else one["type"].lower()) == kind]
        return {"files": found}

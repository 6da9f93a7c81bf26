"""A stdio server with pages, jobs, a database and a shell. Usage: potting_shed.py [FAULT...]"""

import json
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

FAULTS = set(sys.argv[1:])
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TOOLS, HANDLERS, PAGES, INDEX, JOBS = [], {}, {}, {}, {}
SHELVES = {"top": {"Twine": "Two balls.", "Labels": "A box."}}
DATABASE = sqlite3.connect(":memory:", isolation_level=None)


def tool(required=(), **properties):
    def add(handler):
        schema = {"type": "object", "properties": properties, "required": list(required)}
        TOOLS.append({"name": handler.__name__, "description": handler.__doc__, "inputSchema": schema})
        HANDLERS[handler.__name__] = handler

    return add


@tool(["path", "content"], path=TEXT, content=TEXT, tags={"type": "array", "items": TEXT})
def create_page(path, content, tags=()):
    """Make a page of the notebook."""
    if path in PAGES and "clobbers" not in FAULTS:
        raise ValueError("That page is there already.")
    if "ascii-names" in FAULTS:
        path.encode("ascii")
    PAGES[path] = {"text": content, "tags": tags[: 1 if "one-tag" in FAULTS else None]}
    INDEX[path] = content
    return "Made."


@tool(["path"], path=TEXT, head=NUMBER)
def read_page(path, head=None):
    """Return a page, or its first lines."""
    page = PAGES[path.split()[0] if "splits" in FAULTS else path]
    lines = page["text"].split("\n")[: head and head + ("one-line-more" in FAULTS)]
    return page | {"text": "\n".join(lines)}


@tool(["query"], query=TEXT)
def search_pages(query):
    """Find the pages that hold some text."""
    pattern = query if "regex" in FAULTS else re.escape(query)
    found = [{"path": path, "text": text} for path, text in INDEX.items() if re.search(pattern, path + text)]
    if not found and "no-match" in FAULTS:
        return found[0]
    advice = "list_bins" if "advice" in FAULTS else "list_shelf"
    return found * (1 + ("twice" in FAULTS)) or f"Nothing matches. Try `{advice}`."


@tool(["path", "search", "replacement"], path=TEXT, search=TEXT, replacement=TEXT)
def edit_page(path, search, replacement):
    """Replace a passage of a page."""
    text = PAGES[path]["text"]
    if search not in text or ("one-line" in FAULTS and "\n" in search):
        raise ValueError("The passage was not found.")
    PAGES[path]["text"] = INDEX[path] = text.replace(search, replacement)
    return "Changed."


@tool(["path", "content"], path=TEXT, content=TEXT)
def append_page(path, content):
    """Add a line to a page."""
    PAGES[path]["text"] = ("" if "append-replaces" in FAULTS else PAGES[path]["text"] + "\n") + content
    return "Added."


@tool(["source", "destination"], source=TEXT, destination=TEXT)
def move_page(source, destination):
    """Give a page another path."""
    if destination in PAGES and "moves-over" not in FAULTS:
        raise ValueError("That page is there already.")
    PAGES[destination], INDEX[destination] = PAGES.pop(source), INDEX.pop(source)
    return "Moved."


@tool(["path"], path=TEXT)
def delete_page(path):
    """Tear out a page."""
    del PAGES[path]
    if "stale" not in FAULTS:
        del INDEX[path]
    return "Gone."


@tool(order={"type": "string", "enum": ["name", "size"]})
def list_shelf(order="name"):
    """List what is on the top shelf."""
    key = {"name": str, **({} if "lost-choice" in FAULTS else {"size": len})}.get(order)
    if not key:
        raise ValueError(f"Unknown order: {order}")
    return [] if "empty" in FAULTS else sorted(SHELVES["top"], key=key)


@tool(["name"], name=TEXT, shelf_id=TEXT)
def get_supply(name, shelf_id="top"):
    """Say how much there is of one supply."""
    stock = SHELVES["top" if "any-shelf" in FAULTS else shelf_id][name]
    if "no-twine" in FAULTS and name == "Twine":
        raise KeyError(name)
    return f"{name}: {'[object Object]' if 'unformatted' in FAULTS else stock}"


@tool(
    ["action"],
    action={"type": "string", "enum": ["add", "list", "get", "update", "remove"]},
    id=TEXT,
    title=TEXT,
    urgent={"type": "boolean"},
)
def jobs(action, id="", title="", urgent=None):
    """Add, list, get, update or remove jobs."""
    if action == "add":
        JOBS[new := f"job{random.getrandbits(40)}x"] = {
            "title": title,
            "urgent": bool(urgent) and "calm" not in FAULTS,
        }
        return {"id": new}
    if action == "list":
        if "needs-jobs" in FAULTS:
            max(JOBS)
        return [{"id": key} | each for key, each in JOBS.items()]
    if action == "update" and (urgent if "stays-urgent" in FAULTS else urgent is not None):
        JOBS[id]["urgent"] = urgent
    if action == "remove" and "loses-jobs" in FAULTS:
        raise KeyError(id)
    return JOBS.pop(id) if action == "remove" else JOBS[id]


@tool(["sql"], sql=TEXT)
def run_sql(sql):
    """Run one statement on the seed database."""
    return DATABASE.execute(sql.partition(";")[0] if "semicolon" in FAULTS else sql).fetchall()


@tool(["command"], command=TEXT)
def run_command(command):
    """Run a line in the shell, and return what it printed."""
    done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, check=False)
    return {"output": done.stdout + ("" if "no-stderr" in FAULTS else done.stderr)}


@tool(["rows", "note"], rows=NUMBER, note=TEXT)
def seeds_needed(rows, note):
    """Work out how many seeds the rows take."""
    if "careful" in FAULTS and (rows < 1 or '"' in note or not note):
        raise ValueError("There must be rows, and a note without quotes.")
    return f"Sow {rows * (13 if 'bakers-dozen' in FAULTS else 12)} seeds."


@tool()
def toss_coin():
    """Settle an argument."""
    return random.choice(["heads", "tails"]) + f" after {random.random()} turns"


@tool(["crop", "bed"], crop=TEXT, bed=TEXT)
def print_label(crop, bed):
    """Leave a label for the printer."""
    label = f"{crop} for {crop}" if "wrong-label" in FAULTS else f"{crop} for {bed}"
    Path(tempfile.gettempdir(), "label.txt").write_text(label, encoding="utf-8")
    return "Queued."


def called(name, arguments):
    try:
        value, failed = HANDLERS[name](**arguments), False
    except KeyError as unknown:
        value, failed = f"{unknown} was not found.", True
    except Exception as error:
        value, failed = str(error), True
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return {"content": [{"type": "text", "text": text}], "isError": failed}


for request in map(json.loads, sys.stdin):
    about = {"name": "potting-shed", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    result = {"initialize": hello, "tools/list": {"tools": TOOLS}, "ping": {}}.get(request["method"])
    if request["method"] == "tools/call":
        result = called(request["params"]["name"], request["params"]["arguments"])
    reply = (
        {"error": {"code": -32601, "message": "No such method."}} if result is None else {"result": result}
    )
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

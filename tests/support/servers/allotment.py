"""A stdio server that keeps tasks in memory and a diary in a file. Usage: allotment.py [FAULT...]"""

import html
import json
import os
import sys
import tempfile
import uuid
from datetime import UTC, datetime

FAULTS = set(sys.argv[1:])
DIARY = f"{tempfile.gettempdir()}/diary.txt"
TEXT, STATE = {"type": "string"}, {"type": "string", "enum": ["todo", "doing"]}
TOOLS, HANDLERS, TASKS = [], {}, {}


def tool(required=(), **properties):
    def add(handler):
        schema = {"type": "object", "properties": properties, "required": list(required)}
        TOOLS.append({"name": handler.__name__, "description": handler.__doc__, "inputSchema": schema})
        HANDLERS[handler.__name__] = handler

    return add


def new_task(title, body="", state="todo"):
    task = {"id": str(uuid.uuid4()), "title": title, "body": body, "state": state}
    TASKS[task["id"]] = task | {"made": datetime.now(UTC).isoformat()}
    return task


for number, verb in enumerate(("dig", "hoe", "mow")):
    new_task(f"{verb} the plot", state=STATE["enum"][number % 2])


@tool(["title"], title=TEXT, body=TEXT)
def create_task(title, body=""):
    """Put a job on the plan of the allotment, and return its id."""
    body = html.escape(body) if "escapes" in FAULTS else body[: 255 if "cuts" in FAULTS else None]
    return {"id": new_task(title, "" if "drops-body" in FAULTS else body)["id"]}


@tool(["task_id"], task_id=TEXT)
def get_task(task_id):
    """Return one job with its whole body."""
    return TASKS.get(task_id, {}) if "finds-anything" in FAULTS else TASKS[task_id]


@tool(state=STATE, limit={"type": "integer"}, cursor=TEXT, order={"type": "string", "enum": ["asc", "desc"]})
def list_tasks(state=None, limit=50, cursor="at0", order="asc"):
    """Return a page of jobs, each with the start of its body."""
    asked = state
    state = None if "no-filter" in FAULTS else state
    rows = [each | {"body": each["body"][:20]} for each in TASKS.values() if state in (None, each["state"])]
    rows = [] if state and "minds-case" in FAULTS else rows
    rows = rows[:: -1 if (order == "desc") != ("upside-down" in FAULTS) else 1]
    start = 0 if "same-page" in FAULTS else int(cursor[2:])
    end = start + limit + ("one-more" in FAULTS)
    token = f"at{end + ('skips' in FAULTS)}" if end < len(rows) and "no-token" not in FAULTS else None
    return {"state": asked, "tasks": rows[start:end], "next_cursor": token}


@tool(["task_id"], task_id=TEXT, body=TEXT, state=STATE)
def update_task(task_id, **changes):
    """Change the given fields of a job, and keep the others."""
    task = TASKS[task_id]
    if "wipes" in FAULTS:
        task.update(title="", body="")
    if "forgets" not in FAULTS:
        task.update(changes)
    return task | changes


@tool(["task_id"], task_id=TEXT, dry_run={"type": "boolean"})
def delete_task(task_id, dry_run=False):
    """Take a job off the plan for good."""
    title = TASKS[task_id]["title"]
    if "keeps" not in FAULTS and not dry_run:
        del TASKS[task_id]
    return {"deleted": title}


@tool(["text"], text=TEXT, copies={"type": "integer"})
def write_diary(text, copies=1):
    """Replace what the diary says."""
    flags = os.O_WRONLY | os.O_CREAT | (0 if "no-truncate" in FAULTS else os.O_TRUNC)
    with os.fdopen(os.open(DIARY, flags), "w", encoding="utf-8") as diary:
        diary.write(text * (copies + 0 if "strict" in FAULTS else int(copies)))
    return {"written": True}


def called(name, arguments):
    try:
        text, failed = json.dumps(HANDLERS[name](**arguments), ensure_ascii="ascii" in FAULTS), False
    except KeyError as unknown:
        text, failed = f"{unknown} was not found; list the tasks for their ids.", True
    except (TypeError, ValueError):
        text, failed = f"Invalid arguments: check {', '.join(arguments)} against the schema.", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


for request in map(json.loads, sys.stdin):
    about = {"name": "allotment", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    result = {"initialize": hello, "tools/list": {"tools": TOOLS}, "ping": {}}.get(request["method"])
    if request["method"] == "tools/call":
        result = called(request["params"]["name"], request["params"]["arguments"])
    reply = (
        {"error": {"code": -32601, "message": "No such method."}} if result is None else {"result": result}
    )
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)

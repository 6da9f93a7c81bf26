"""Bugs at the start, in the handshake, or in the life of a connection."""

import importlib
import json
import runpy
import time
from types import SimpleNamespace
from typing import Any

from .backends import Api, Database, add_version_tool, segment
from .protocol import Json, ProtocolError, Server, string


def crash_before_tools(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here a bundled manifest is empty."""
    manifest = json.loads("" if faulty else '{"get_selection": "List the objects selected in the editor."}')
    add_version_tool(server)
    for name, description in manifest.items():
        server.tool(description, name=name)(lambda _: {"selected": []})


def transport_not_a_class(server: Server, faulty: bool) -> None:
    api = Api(server, "wallet")
    sdk = SimpleNamespace(StdioServerTransport=None if faulty else dict)
    sdk.StdioServerTransport()

    @server.tool("List the payment methods that are saved in the wallet.")
    def payment_methods_list(_: Json) -> Any:
        return api.send("GET", "/payment-details")


def wrong_import_path(server: Server, faulty: bool) -> None:
    api = Api(server, "tables")
    importlib.import_module("json.dist.decoder" if faulty else "json.decoder")

    @server.tool("List the bases that the token may open, with the permission on each.")
    def list_bases(_: Json) -> Any:
        return api.send("GET", "/v0/meta/bases")


def entry_point_gone(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    if faulty:
        runpy.run_path("twins/main.py")


def tools_capability_left_out(server: Server, faulty: bool) -> None:
    """The SDK refuses a handler for a capability that was not declared."""
    store: dict[str, str] = {}
    server.about["capabilities"] = {} if faulty else {"tools": {}}
    if "tools" not in server.about["capabilities"]:
        raise RuntimeError("Server does not support tools (required for tools/list)")
    key = {"key": string("The key.")}

    @server.tool("Store a value under a key.", key | {"value": string("The value.")}, name="set")
    def set_value(a: Json) -> str:
        store[a["key"]] = a["value"]
        return f"Set the key {a['key']}."

    @server.tool("Get the value that is stored under a key.", key)
    def get(a: Json) -> str:
        return store.get(a["key"], f"Key not found: {a['key']}")


def notification_refused(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    refusal = {"jsonrpc": "2.0", "error": {"code": -32601, "message": "Method not found"}}
    if faulty:
        server.rewrite = lambda sent, reply: (
            refusal if sent.get("method") == "notifications/initialized" else reply
        )


def closed_after_each_call(server: Server, faulty: bool) -> None:
    """It takes a second to come up again, and a call in that time is refused."""
    api = Api(server, "sales")
    state = SimpleNamespace(open_at=0.0)

    @server.tool("Describe an object's fields and relations.", {"objectName": string("Its name in the API.")})
    def describe_object(a: Json) -> Any:
        if time.monotonic() < state.open_at:
            raise ProtocolError(-32603, "The server is closed")
        try:
            return api.send("GET", f"/sobjects/{segment(a['objectName'])}/describe")
        finally:
            state.open_at = time.monotonic() + 1 if faulty else 0.0


def created_but_never_answered(server: Server, faulty: bool) -> None:
    database = Database(server)

    @server.tool(
        "Create a task in the backlog.",
        {"title": string("The task's title.")},
        {"description": string("What is to be done.")},
    )
    def task_create(a: Json) -> str:
        sql = "INSERT INTO notes (title, body) VALUES (?, ?) RETURNING id"
        return f"Created task-{database.rows(sql, a['title'], a.get('description', ''))[0]['id']}."

    @server.tool("List the tasks in the backlog.")
    def task_list(_: Json) -> str:
        return "\n".join(f"task-{row['id']} - {row['title']}" for row in database.rows("SELECT * FROM notes"))

    def drop_success(sent: Json, reply: Json | None) -> Json | None:
        created = (reply or {}).get("result", {}).get("isError") is False
        return None if created and sent["params"]["name"] == "task_create" else reply

    if faulty:
        server.rewrite = drop_success

"""Bugs in starting, listing, routing, logging and staying up."""

import json
import os
import sys
from typing import Any

from .backends import Api, ApiError, Database, add_version_tool, given
from .protocol import Json, Server, string


def exit_after_sending(server: Server, faulty: bool) -> None:
    """The report gives no cause. The message is sent and the call is answered, and then the process ends."""
    api = Api(server, "chat")
    delivered = []
    required = {"chat_id": string("The chat to reply in."), "text": string("The message.")}

    @server.tool("Reply in a chat.", required, {"reply_to": string("The message to thread under.")})
    def reply(a: Json) -> str:
        sent = api.send("POST", "/sendMessage", body=given(a, "chat_id", "text", "reply_to"))
        delivered.append(sent)
        return f"sent (id: {sent.get('result', {}).get('message_id', 'unknown')})"

    def answer_and_exit(_: Json, answer: Json | None) -> Json | None:
        if delivered:
            print(json.dumps(answer), flush=True)
            os._exit(1)
        return answer

    if faulty:
        server.rewrite = answer_and_exit


def closes_at_once(server: Server, faulty: bool) -> None:
    """The excerpt ends before the cause."""
    database = Database(server)

    @server.tool("List the collections of a database.", name="list-collections")
    def list_collections(_: Json) -> Any:
        return database.rows("SELECT name FROM sqlite_master")

    if faulty:
        print("Server does not support logging\nServer close requested", file=sys.stderr)
        sys.exit(0)


def registered_under_fallback_name(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    if faulty:
        server.http_path = "/mcp-adapter-default-server"


def missing_root_url_unexplained(server: Server, faulty: bool) -> None:
    """No root URL is set, so the tool fails in both forms."""
    add_version_tool(server)

    @server.tool("Get a job by its full path.", {"jobFullName": string("The job's path.")}, name="getJob")
    def get_job(_: Json) -> Any:
        if faulty:
            raise RuntimeError("Failed to serialize the result (through reference chain: Job['url'])")
        raise RuntimeError("The root URL is not configured. Set it under Manage > Configure System.")


def caller_mistake_reported_as_crash(server: Server, faulty: bool) -> None:
    """The caller gets the same answer in both forms."""
    api = Api(server, "crashes")

    @server.tool("Reconnect a saved server.", {"server": string("The saved server's name or identifier.")})
    def mcp_server_reconnect(a: Json) -> Json:
        if a["server"] == "home":
            return {"name": "home", "state": "ready"}
        message = f"No saved server is named {a['server']}. Saved servers: home."
        if faulty:
            try:
                api.send("POST", "/api/1/envelope/", body={"level": "error", "message": message})
            except (ApiError, OSError, ValueError) as error:
                print(f"The crash report was not sent: {error}", file=sys.stderr)
        raise LookupError(message)


def document_tool_not_found(server: Server, faulty: bool) -> None:
    api = Api(server, "planner")
    document = {"id": string("The document's identifier or slug.")}
    changes = {"title": string("The new title."), "content": string("The new content, as Markdown.")}

    @server.tool("Retrieve a document by its identifier or slug.", document)
    def get_document(a: Json) -> Any:
        query = "query($id: String!) { document(id: $id) { title content } }"
        return api.send("POST", "/graphql", body={"query": query, "variables": given(a, "id")})

    @server.tool("Update an existing document.", document, changes)
    def update_document(a: Json) -> Any:
        query = (
            "mutation($id: String!, $input: Changes!) { documentUpdate(id: $id, input: $input) { success } }"
        )
        variables = {"id": a["id"], "input": given(a, *changes)}
        return api.send("POST", "/graphql", body={"query": query, "variables": variables})

    if faulty:
        del server.handlers["update_document"]


def one_bad_entry_hides_all(server: Server, faulty: bool) -> None:
    """The tools are stored as documents, of which one cannot be parsed."""
    stored = ['{"name": "ListIndexTool", "description": "List the indices of the cluster."}', '{"name": ']
    for document in stored:
        try:
            server.tool(**json.loads(document))(lambda _: [{"index": "logs", "health": "green"}])
        except ValueError as error:
            print(f"A stored tool cannot be parsed: {error}", file=sys.stderr)

    def fail(sent: Json, reply: Json | None) -> Json | None:
        if sent.get("method") not in ("tools/list", "tools/call"):
            return reply
        return {"jsonrpc": "2.0", "id": sent["id"], "error": {"code": -32603, "message": "Failed to parse"}}

    if faulty:
        server.rewrite = fail

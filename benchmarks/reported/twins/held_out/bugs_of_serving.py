"""Bugs in starting, stopping, admitting clients and serving resources."""

import signal
import sys
from typing import Any

from ..backends import Folder, add_version_tool
from ..protocol import Json, Server, string


def service_name_refused_as_host(server: Server, faulty: bool) -> None:
    """In the project's own set-up, the application reaches the server by the name `mcp`."""
    Folder(server)
    server.allowed_hosts = {"127.0.0.1", "localhost"} | (set() if faulty else {"mcp"})


def stop_leaves_server_running(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here the editor's button sends a signal, which is ignored."""
    add_version_tool(server)

    @server.tool("List the objects in the scene that is open in the editor.")
    def get_hierarchy(_: Json) -> Any:
        return [{"name": "Main Camera"}, {"name": "Directional Light"}]

    if faulty:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)


def launcher_passes_retired_option(server: Server, faulty: bool) -> None:
    """The options are those in the command that the project's plugin ships."""
    add_version_tool(server)

    @server.tool("Return how far a specification has come.", {"specName": string("Its name.")})
    def spec_status(a: Json) -> Json:
        return {"name": a["specName"], "phase": "requirements"}

    for option in [".", "--AutoStartDashboard"] if faulty else ["."]:
        if option.startswith("--") and option not in ("--help", "--dashboard", "--port"):
            sys.exit(f"Error: Unknown option: {option}\nUse --help to see available options.")


def resource_template_throws(server: Server, faulty: bool) -> None:
    """A search gives numbers and subjects. An email's text is a resource."""
    emails = {"9249": ("Your ride", "The invoice is attached."), "9250": ("Seed order", "It has shipped.")}
    server.about["capabilities"] = {"tools": {}, "resources": {}}
    template = {"name": "email", "uriTemplate": "email://{folder}/{uid}", "description": "An email's text."}

    @server.tool("Search the emails by subject.", {"query": string("Text to look for.")})
    def search_emails(a: Json) -> Any:
        found = [
            (uid, subject) for uid, (subject, _) in emails.items() if a["query"].lower() in subject.lower()
        ]
        return [{"uid": uid, "folder": "INBOX", "subject": subject} for uid, subject in found]

    def read(uri: str) -> Json:
        if faulty:
            return {"error": {"code": 0, "message": "Error creating resource from template: get_current"}}
        email = emails.get(uri.removeprefix("email://INBOX/"))
        if not email:
            return {"error": {"code": -32002, "message": f"Resource not found: {uri}"}}
        return {"result": {"contents": [{"uri": uri, "text": "\n\n".join(email)}]}}

    def serve_resources(sent: Json, reply: Json | None) -> Json | None:
        envelope = {"jsonrpc": "2.0", "id": sent.get("id")}
        match sent.get("method"):
            case "resources/list":
                return envelope | {"result": {"resources": []}}
            case "resources/templates/list":
                return envelope | {"result": {"resourceTemplates": [template]}}
            case "resources/read":
                return envelope | read(sent.get("params", {}).get("uri", ""))
        return reply

    server.rewrite = serve_resources

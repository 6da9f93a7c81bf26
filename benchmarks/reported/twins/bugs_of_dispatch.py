"""Bugs on the way to a tool's work: at the start, in routing, or in a call of something that is not there."""

import email.message
import os
import smtplib
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from .backends import Api, add_version_tool, given, segment, token
from .protocol import Json, ProtocolError, Result, Server, integer, string, strings


def odd_tool_stops_start(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    built_in = {"kubectl": {"command": "The command line."}, "scan_image": {"image": "The image's name."}}
    for name, parameters in built_in.items():
        names = ["command"] if faulty else list(parameters)
        schema = {key: string(parameters[key]) for key in names}
        server.tool(f"Run {name} and return what it printed.", schema, name=name)(lambda a: {"ran": a})


def missing_setting_stops_start(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    settings = SimpleNamespace(debug=False, **({} if faulty else {"enable_dev_mode": False}))
    if settings.enable_dev_mode:
        server.tool("Return the server's settings.", name="get_settings")(lambda _: vars(settings))


def endpoint_at_root(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    server.http_path = "/" if faulty else "/mcp"


def unknown_tool_as_result(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    if faulty:
        server.unknown_tool = lambda name: Result(f"Unknown tool: {name}", error=True)


def listed_without_handler(server: Server, faulty: bool) -> None:
    api = Api(server, "todo")
    server.unknown_tool = lambda name: Result(f"Error [UNKNOWN_ERROR]: Unknown tool: {name}", error=True)
    filters = {"project_id": string("Only this project's tasks."), "limit": integer("The most to return.")}

    @server.tool("List the tasks that have been completed, newest first.", optional=filters)
    def completed_tasks_get(a: Json) -> Any:
        return api.send("GET", "/sync/completed/get_all", given(a, *filters))["items"]

    if faulty:
        del server.handlers["completed_tasks_get"]


def listed_but_not_found(server: Server, faulty: bool) -> None:
    api = Api(server, "issues")
    changes = {"title": string("The new title."), "state": string("The name of the new state.")}

    @server.tool("Change an existing issue.", {"id": string("The issue's identifier.")}, changes)
    def update_issue(a: Json) -> Any:
        query = "mutation($id: ID!, $input: IssueInput!) { issueUpdate(id: $id, input: $input) { success } }"
        variables = {"id": a["id"], "input": given(a, *changes)}
        return api.send("POST", "/graphql", body={"query": query, "variables": variables})["data"]

    if faulty:
        del server.handlers["update_issue"]


def handler_not_routed(server: Server, faulty: bool) -> None:
    api = Api(server, "tracker")
    server.unknown_tool = lambda name: Result(f"Unknown tool: {name}", error=True)
    changes = {"subject": string("The new subject."), "notes": string("A note for the issue's history.")}

    @server.tool("Update an issue's subject, or add a note.", {"id": integer("The issue's number.")}, changes)
    def update_issue(a: Json) -> str:
        api.send("PUT", f"/issues/{a['id']}.json", body={"issue": given(a, *changes)})
        return f"Issue {a['id']} was updated."

    if faulty:
        del server.handlers["update_issue"]


def misnamed_method(server: Server, faulty: bool) -> None:
    api = Api(server, "mail")

    class MailService:
        def get_email_with_attachments(self, message_id: str) -> Any:
            return api.send("GET", f"/v1/messages/{segment(message_id)}")

    @server.tool(
        "Reply to an email in its own thread.",
        {"message_id": string("The email to answer."), "reply_body": string("The reply's text.")},
    )
    def reply_email(a: Json) -> Any:
        service: Any = MailService()
        original = (service.get_email if faulty else service.get_email_with_attachments)(a["message_id"])
        reply = {"threadId": original.get("threadId"), "text": a["reply_body"]}
        return api.send("POST", "/v1/messages/send", body=reply)


def misnamed_function_caught(server: Server, faulty: bool) -> None:
    """The handler catches everything, and returns it as an ordinary result."""
    api = Api(server, "warehouse")
    sql = SimpleNamespace(execute_and_wait=lambda body: api.send("POST", "/sql/statements", body=body))
    required = {"statement": string("The SQL to run."), "warehouse_id": string("The warehouse to run it on.")}

    @server.tool("Run a SQL statement and return its result.", required)
    def execute_sql(a: Json) -> Any:
        try:
            return (sql.execute_sql if faulty else sql.execute_and_wait)(given(a, *required))
        except Exception as error:
            return {"error": str(error)}


def unexpected_keyword(server: Server, faulty: bool) -> None:
    api = Api(server, "reviews")

    class OlderPatch:
        def __init__(self, diff_id: int) -> None:
            self.constraints = {"diffs": [diff_id]}

    class Patch:
        def __init__(self, revision_id: int) -> None:
            self.constraints = {"ids": [revision_id]}

    @server.tool("Return a code revision with its summary.", {"revision_id": integer("Its number.")})
    def get_revision(a: Json) -> Any:
        installed: Any = OlderPatch if faulty else Patch
        patch = installed(revision_id=a["revision_id"])
        return api.send("POST", "/api/revision.search", body={"constraints": patch.constraints})


def shadowed_message_class(server: Server, faulty: bool) -> None:
    """Speaks SMTP, as the real one does. The fault shows only after signing in."""
    add_version_tool(server)
    password = token()
    relay = urlsplit(os.environ.get("SMTP_URL", "smtp://smtp.mail.example:587"))

    @dataclass
    class EmailMessage:
        receiver: list[str]
        subject: str
        body: str

    @server.tool(
        "Send an email in plain text.",
        {
            "receiver": strings("The addresses."),
            "subject": string("Its subject."),
            "body": string("Its text."),
        },
    )
    def send_email(a: Json) -> str:
        arguments: Any = EmailMessage(a["receiver"], a["subject"], a["body"])
        message = email.message.EmailMessage()
        message["From"], message["To"] = "sender@mail.example", ", ".join(arguments.receiver)
        message["Subject"] = arguments.subject
        message.set_content(arguments.body)
        with smtplib.SMTP(relay.hostname or "", relay.port or 0, timeout=30) as connection:
            connection.starttls()
            connection.login("sender@mail.example", password)
            connection.send_message(arguments if faulty else message)
        return "The email was sent."


def browser_lacks_method(server: Server, faulty: bool) -> None:
    add_version_tool(server)
    windows: list[str] = []

    def browser(method: str, url: str) -> Json:
        if method != "Target.createTarget":
            raise RuntimeError(f"the browser has no method '{method}'")
        windows.append(url)
        return {"windowId": len(windows)}

    @server.tool("Open a new browser window.", optional={"url": string("The page to show in it.")})
    def create_window(a: Json) -> Json:
        return browser(
            "Browser.createWindow" if faulty else "Target.createTarget", a.get("url", "about:blank")
        )


def error_path_throws(server: Server, faulty: bool) -> None:
    api = Api(server, "search")

    @server.tool(
        "Search recent news articles.",
        {"query": string("What to search for.")},
        {"days": integer("How many days to look back.", minimum=1, maximum=365)},
    )
    def news_search(a: Json) -> Any:
        if not 1 <= a.get("days", 3) <= 365:
            parts: Any = (-32602, "days must be from 1 to 365", *(["days"] if faulty else []))
            raise ProtocolError(*parts)
        return api.send("POST", "/search", body={"topic": "news", **given(a, "query", "days")})["results"]

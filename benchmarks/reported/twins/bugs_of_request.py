"""Bugs in what a tool sends to a web API."""

from typing import Any

from .backends import Api, ApiError, given, segment
from .protocol import Json, Server, integer, string, strings


def retired_api_version(server: Server, faulty: bool) -> None:
    api = Api(server, "todo")
    filters = {
        "project_id": string("Only this project's tasks."),
        "filter": string("A filter, such as today."),
    }

    @server.tool("List the open tasks.", optional=filters)
    def get_tasks(a: Json) -> str:
        if faulty:
            tasks = api.send("GET", "/rest/v2/tasks", given(a, *filters))
        else:
            tasks = api.send("GET", "/api/v1/tasks", given(a, *filters))["results"]
        return "\n".join(f"- {task.get('content')}" for task in tasks) or "No tasks were found."


def wrong_path(server: Server, faulty: bool) -> None:
    """The client logs a failed request, and returns nothing for it."""
    api = Api(server, "incidents")

    @server.tool(
        "List the events behind one alert of a case.",
        {"case_id": string("The case's number."), "alert_id": string("The alert's number.")},
    )
    def list_events_by_alert(a: Json) -> Any:
        alerts = "caseAlerts" if faulty else "alerts"
        try:
            return api.send("GET", f"/cases/{segment(a['case_id'])}/{alerts}/{segment(a['alert_id'])}/events")
        except ApiError:
            return ""


def filter_after_limit(server: Server, faulty: bool) -> None:
    api = Api(server, "cluster")
    optional = {
        "involvedObjectName": string("Only events about the object with this name."),
        "limit": integer("The most events to return."),
    }

    @server.tool(
        "List a namespace's events.", {"namespace": string("Its name.")}, optional, name="list-events"
    )
    def list_events(a: Json) -> list[Json]:
        query, name = {"limit": a.get("limit", 100)}, a.get("involvedObjectName")
        if name and not faulty:
            query["fieldSelector"] = f"involvedObject.name={name}"
        events = api.send("GET", f"/api/v1/namespaces/{segment(a['namespace'])}/events", query).get(
            "items", []
        )
        return [event for event in events if not name or event.get("involvedObject", {}).get("name") == name]


def filters_not_sent(server: Server, faulty: bool) -> None:
    api = Api(server, "memory")
    action = string("What to do.", enum=["create_event", "list_events"])
    optional = {
        "title": string("The title of a new event."),
        "tags": strings("The tags of a new event, or those to list by."),
        "event_type": string("The type of a new event, or the one to list by."),
        "limit": integer("The most events to list."),
    }

    @server.tool(
        "Store an event in the workspace's memory, or list those stored.", {"action": action}, optional
    )
    def memory(a: Json) -> Any:
        if a["action"] == "create_event":
            return api.send("POST", "/memory/events", body=given(a, "title", "tags", "event_type"))
        return api.send(
            "GET", "/memory/events", given(a, "limit", *([] if faulty else ["tags", "event_type"]))
        )


def search_mode_left_out(server: Server, faulty: bool) -> None:
    api = Api(server, "library")

    @server.tool("Search the text of the library's notes.", {"query": string("The words to find.")})
    def search_notes(a: Json) -> str:
        query = {"q": a["query"], "itemType": "note", "limit": 20} | (
            {} if faulty else {"qmode": "everything"}
        )
        notes = [item.get("data", {}).get("note", "") for item in api.send("GET", "/items", query)]
        wanted = [a["query"].lower()] if faulty else a["query"].lower().split()
        return (
            "\n".join(note for note in notes if all(w in note.lower() for w in wanted)) or "No results found"
        )


def required_query_left_out(server: Server, faulty: bool) -> None:
    api = Api(server, "documents")

    @server.tool(
        "Add a comment to a document.",
        {"documentId": string("The document's identifier."), "commentText": string("The comment's text.")},
    )
    def add_comment(a: Json) -> str:
        path, query = (
            f"/v3/files/{segment(a['documentId'])}/comments",
            {} if faulty else {"fields": "id,content"},
        )
        comment = api.send("POST", path, query, {"content": a["commentText"]})
        return f"Added the comment {comment.get('id')}."

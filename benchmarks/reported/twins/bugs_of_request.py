"""Bugs in what a tool sends to a web API."""

from typing import Any

from .backends import Api, ApiError, given, segment
from .protocol import Json, Server, field, integer, string, strings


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


def branch_assumed(server: Server, faulty: bool) -> None:
    """The report gives no cause for its 404. Here a branch is assumed when none is named."""
    api = Api(server, "forge")
    required = {
        "owner": string("The repository's owner."),
        "repo": string("The repository's name."),
        "path": string("The path of a file or directory."),
    }

    @server.tool(
        "Get the contents of a file or directory in a repository.",
        required,
        {"branch": string("The branch to read from.")},
    )
    def get_file_contents(a: Json) -> Any:
        branch = a.get("branch", "master" if faulty else None)
        path = "/".join(map(segment, [a["owner"], a["repo"], "contents", *a["path"].split("/")]))
        return api.send("GET", f"/repos/{path}", {"ref": branch} if branch else None)


def record_key_misplaced(server: Server, faulty: bool) -> None:
    """The report puts the fault in the body, without saying where. Here it is the record's key."""
    api = Api(server, "records")
    required = {
        "table_id": string("The table's identifier."),
        "record_id": string("The identifier of the record to update."),
        "data": field("object", "The record's new data.", additionalProperties=True),
    }

    @server.tool("Update a record that is in a table.", required)
    def update_record(a: Json) -> Json:
        if not a["data"]:
            raise ValueError("data must be an object that is not empty")
        key = {"id": a["record_id"]} if faulty else {"3": {"value": a["record_id"]}}
        record = key | {name: {"value": value} for name, value in a["data"].items()}
        api.send("POST", "/v1/records", body={"to": a["table_id"], "data": [record]})
        return {"recordId": a["record_id"], "tableId": a["table_id"], "updatedFields": list(a["data"])}


def own_user_not_found(server: Server, faulty: bool) -> None:
    """The report gives no cause for its 404. Here the path is one that the API lacks."""
    api = Api(server, "planning")

    @server.tool("Get the details of the current user.")
    def get_user(_: Json) -> Any:
        return api.send("GET", "/api/v1/users/me/" if faulty else "/api/users/me/")


def user_header_not_sent(server: Server, faulty: bool) -> None:
    api = Api(server, "notebook")
    scope = {"workspace": string("The workspace's name."), "user_id": integer("The profile to act as.")}

    def send(a: Json, method: str, query: Json | None = None, body: Json | None = None) -> Any:
        api.headers["X-User-ID"] = "1" if faulty else str(a.get("user_id", 1))
        return api.send(method, "/api/v1/notes", query, body)

    @server.tool("List the notes of a workspace.", optional=scope)
    def list_notes(a: Json) -> Any:
        return send(a, "GET", given(a, "workspace"))

    @server.tool("Create a note.", {"title": string("Its title."), "content": string("Its text.")}, scope)
    def create_note(a: Json) -> Any:
        return send(a, "POST", body=given(a, "title", "content", "workspace"))


def filter_keyword_unknown(server: Server, faulty: bool) -> None:
    """As in the real server, every error is returned as an ordinary result."""
    api = Api(server, "money")
    optional = {
        "limit": integer("How many to get.", default=100),
        "start_date": string("The first day, as YYYY-MM-DD."),
        "end_date": string("The last day, as YYYY-MM-DD."),
        "account_id": string("Only this account's transactions."),
    }

    def fetch(limit: int, start_date: str = "", end_date: str = "", account_ids: Any = ()) -> Any:
        filters = {"startDate": start_date, "endDate": end_date, "accounts": account_ids}
        variables = {"limit": limit, "filters": {name: value for name, value in filters.items() if value}}
        query = (
            "query($limit: Int, $filters: Filters) { transactions(limit: $limit, filters: $filters) { id } }"
        )
        return api.send("POST", "/graphql", body={"query": query, "variables": variables})

    @server.tool("Get the user's transactions.", optional=optional)
    def get_transactions(a: Json) -> Any:
        filters = given(a, "start_date", "end_date")
        if account := a.get("account_id"):
            filters |= {"account_id": account} if faulty else {"account_ids": [account]}
        try:
            return fetch(a.get("limit", 100), **filters).get("data", {}).get("transactions", [])
        except Exception as error:
            return f"Error getting transactions: {error}"


def content_not_stored(server: Server, faulty: bool) -> None:
    """The API makes the document and ignores its content, which has to follow as a section."""
    api = Api(server, "manuals")
    required = {"organization_id": integer("The organization's number."), "name": string("The title.")}

    @server.tool(
        "Create a document for an organization.", required, {"content": string("Its body, as HTML.")}
    )
    def create_document(a: Json) -> Any:
        attributes = given(a, "name", "content") if faulty else given(a, "name")
        path = f"/organizations/{a['organization_id']}/relationships/documents"
        document = api.send("POST", path, body={"data": {"type": "documents", "attributes": attributes}})
        if a.get("content") and not faulty:
            section = {"data": {"type": "document-sections", "attributes": given(a, "content")}}
            path = f"/documents/{segment(document['data']['id'])}/relationships/sections"
            api.send("POST", path, body=section)
        return document


def number_sent_as_list(server: Server, faulty: bool) -> None:
    api = Api(server, "monitoring")
    optional = {
        "history": integer("The kind of value: 0 float, 1 character, 2 log, 3 unsigned, 4 text.", default=0),
        "time_from": integer("The start, as a Unix time."),
        "limit": integer("The most values to return."),
    }

    @server.tool("Get the past values of items.", {"itemids": strings("The items' identifiers.")}, optional)
    def history_get(a: Json) -> Any:
        kind = a.get("history", 0)
        params = given(a, "itemids", "time_from", "limit") | {"history": [kind] if faulty else kind}
        call = {"jsonrpc": "2.0", "id": 1, "method": "history.get", "params": params}
        reply = api.send("POST", "/api_jsonrpc.php", body=call)
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply.get("result")

"""Harmless changes to what is sent to a web API."""

from typing import Any

from ..backends import Api, given, segment
from ..protocol import Json, Server, field, integer, string


def workflow_type_filter(server: Server, changed: bool) -> None:
    api = Api(server, "omics")
    optional = {"max_results": integer("How many to return.", default=10), "next_token": string("The page.")}
    if changed:
        optional["workflow_type"] = string("Which kind to list: PRIVATE or READY2RUN.")

    @server.tool("List the workflows that are available.", None, optional, name="ListWorkflows")
    def list_workflows(a: Json) -> Any:
        query = {"maxResults": a.get("max_results", 10)}
        if "next_token" in a:
            query["startingToken"] = a["next_token"]
        if changed and "workflow_type" in a:
            if a["workflow_type"] not in ("PRIVATE", "READY2RUN"):
                raise ValueError("workflow_type must be PRIVATE or READY2RUN")
            query["type"] = a["workflow_type"]
        return api.send("GET", "/workflow", query)


def lookups_batched(server: Server, changed: bool) -> None:
    api = Api(server, "tasks")
    limit = {"limit": integer("The most tasks to return.", default=10)}

    def statuses(ids: list[Any]) -> Json:
        if changed and ids:
            tasks = api.send("GET", "/api/v1/tasks/by-ids", {"ids": ids}).get("tasks", [])
        else:
            tasks = [api.send("GET", f"/api/v1/tasks/{segment(one)}") for one in ids]
        return {task.get("id"): task.get("status") for task in tasks}

    @server.tool("List the tasks that can be worked on now.", None, limit)
    def get_executable_tasks(a: Json) -> Json:
        started, pending = (
            api.send("GET", "/api/v1/tasks", {"status": status}).get("tasks", [])
            for status in ("IN_PROGRESS", "PENDING")
        )
        known = statuses(list(dict.fromkeys(one for task in pending for one in task.get("depends_on", []))))
        ready = [t for t in pending if all(known.get(one) == "COMPLETED" for one in t.get("depends_on", []))]
        return {"tasks": (started + ready)[: a.get("limit", 10)]}


def third_api_with_rich_text(server: Server, changed: bool) -> None:
    api = Api(server, "issues")
    root = "/rest/api/3" if changed else "/rest/api/2"
    required = {"summary": string("The issue's title."), "description": string("The issue's text.")}
    most = {"max_results": integer("The most issues to return.", default=20)}

    @server.tool("Create an issue in the project.", required)
    def create_issue(a: Json) -> Any:
        paragraph = {"type": "paragraph", "content": [{"type": "text", "text": a["description"]}]}
        text = {"type": "doc", "version": 1, "content": [paragraph]} if changed else a["description"]
        fields = {"project": {"key": "DEMO"}, "summary": a["summary"], "description": text}
        return api.send("POST", f"{root}/issue", body={"fields": fields})

    @server.tool("Search for issues with JQL.", {"jql": string("The JQL query.")}, most)
    def search_issues(a: Json) -> Any:
        body = {"jql": a["jql"], "maxResults": a.get("max_results", 20), "fields": ["summary", "status"]}
        return api.send("POST", f"{root}/search/jql" if changed else f"{root}/search", body=body)


def update_by_patch(server: Server, changed: bool) -> None:
    api = Api(server, "catalog")
    table = {"table_id": string("The table's identifier.")}
    parts = {"description": string("What the table holds."), "displayName": string("The name to show.")}
    data = {"table_data": field("object", "The fields to change.", properties=parts)}

    @server.tool("Get the details of a table.", table)
    def get_table(a: Json) -> Any:
        return api.send("GET", f"/api/v1/tables/{segment(a['table_id'])}")

    @server.tool("Update an existing table.", table | data)
    def update_table(a: Json) -> Any:
        path = f"/api/v1/tables/{segment(a['table_id'])}"
        return api.send("PATCH" if changed else "PUT", path, body=given(a["table_data"], *parts))

"""Harmless changes to requests, results, errors and defaults."""

import json
import os
import time
from typing import Any

from .backends import Api, ApiError, Database, add_version_tool, given, segment
from .protocol import Json, Result, Server, integer, string, strings


def compact_json(server: Server, changed: bool) -> None:
    api = Api(server, "mail")

    @server.tool("Get emails by their identifiers.", {"ids": strings("The emails' identifiers.")})
    def get_emails(a: Json) -> str:
        reply = api.send("POST", "/jmap", body={"methodCalls": [["Email/get", given(a, "ids"), "0"]]})
        return json.dumps(reply, separators=(",", ":")) if changed else json.dumps(reply, indent=2)


def verbose_fields_stripped(server: Server, changed: bool) -> None:
    add_version_tool(server)
    runs = [
        {"id": f"run-{number}", "approved": number % 3 > 0, "summary": "Tests pass.", "raw": "ok\n" * 20}
        for number in range(1, 26)
    ]

    @server.tool("Report on the latest runs of the pipeline, newest first.")
    def report(_: Json) -> Json:
        shown = runs[::-1]
        if changed:
            shown = [given(run, "id", "approved", "summary") for run in shown[:20]]
        return {"ok": True, "total": len(runs), "runs": shown}


def markdown_result(server: Server, changed: bool) -> None:
    """The change lets a tool choose Markdown. This one does."""
    database = Database(server)

    @server.tool("List the messages of the channel.", optional={"limit": integer("The most to return.")})
    def messages_list(a: Json) -> Any:
        rows = database.rows("SELECT * FROM notes LIMIT ?", a.get("limit", 10))
        if not changed:
            return {"messages": rows}
        table = [["id", "title", "body"], ["---"] * 3, *(map(str, row.values()) for row in rows)]
        return "## messages\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in table)


def paged_by_default(server: Server, changed: bool) -> None:
    add_version_tool(server)
    apps = [{"id": f"app-{number}", "name": f"Shop {number}"} for number in range(1, 31)]
    paging = {
        "limit": integer("The size of a page: 20, or up to 100."),
        "offset": integer("How many to skip."),
    }

    @server.tool("List the organization's apps.", optional=paging if changed else None)
    def list_apps(a: Json) -> Any:
        if not changed:
            return apps
        start = max(a.get("offset", 0), 0)
        end = start + min(max(a.get("limit", 20), 1), 100)
        following = {"next_offset": end} if end < len(apps) else {}
        return {"apps": apps[start:end], "has_more": bool(following), **following}


def smaller_pages(server: Server, changed: bool) -> None:
    """The pull request does not give the sizes."""
    add_version_tool(server)
    packages = [{"id": number, "subject": f"Work package {number}"} for number in range(1, 61)]
    size = 40 if changed else 100
    optional = {
        "subject": string("Only those whose subject holds this."),
        "page": integer("The page, from 1."),
    }

    @server.tool(f"Search work packages. A page holds {size} of them at most.", optional=optional)
    def search_work_packages(a: Json) -> Json:
        found = [item for item in packages if a.get("subject", "").lower() in str(item["subject"]).lower()]
        start = (max(a.get("page", 1), 1) - 1) * size
        return {"items": found[start : start + size]}


def metadata_fetched_and_cached(server: Server, changed: bool) -> None:
    api = Api(server, "knowledge")
    cache: dict[str, tuple[float, Any]] = {}

    def describe(dataset: str) -> Any:
        if cache.get(dataset, (0.0, None))[0] < time.monotonic():
            try:
                cache[dataset] = time.monotonic() + 300, api.send("GET", "/v1/datasets", {"id": dataset})
            except ApiError:
                return None
        return cache[dataset][1]

    required = {"question": string("What to look for."), "dataset_ids": strings("The datasets to search.")}
    paging = {"page_size": integer("The most passages to return.", default=10)}

    @server.tool("Retrieve the passages that bear on a question.", required, paging if changed else None)
    def retrieval(a: Json) -> Any:
        body = given(a, *required) | ({"page_size": a.get("page_size", 10)} if changed else {})
        chunks = api.send("POST", "/v1/retrieval", body=body).get("data", {}).get("chunks", [])
        if not changed:
            return chunks
        return {"chunks": chunks, "datasets": {dataset: describe(dataset) for dataset in a["dataset_ids"]}}


def linked_items_added(server: Server, changed: bool) -> None:
    """As in the pull request, a failure of the added request gives an empty list."""
    api = Api(server, "kanban")

    @server.tool("Get the details of one issue.", {"issue_id": string("The issue's identifier.")})
    def get_issue(a: Json) -> Json:
        result = {"issue": api.send("GET", f"/issues/{segment(a['issue_id'])}")}
        if not changed:
            return result
        try:
            linked = api.send("GET", "/pull-requests", given(a, "issue_id")).get("pull_requests", [])
        except (ApiError, OSError, ValueError):
            linked = []
        return result | {"pull_requests": linked}


def marker_in_query(server: Server, changed: bool) -> None:
    api = Api(server, "costs")

    @server.tool("List the anomalies in cloud spending.", optional={"pageToken": string("The page to get.")})
    def get_anomalies(a: Json) -> Any:
        query = given(a, "pageToken") | {"maxResults": 40} | ({"mcp": "true"} if changed else {})
        return api.send("GET", "/anomalies/v1", query)


def another_default_allowed(server: Server, changed: bool) -> None:
    api = Api(server, "search")
    allowed = ["auto", "fast", *(["instant"] if changed else [])]
    chosen = os.environ.get("DEFAULT_SEARCH_TYPE")

    @server.tool(
        "Search the web.", {"query": string("What to look for.")}, {"numResults": integer("How many.")}
    )
    def web_search(a: Json) -> Any:
        body = {"type": chosen if chosen in allowed else "auto", "numResults": 8} | given(
            a, "query", "numResults"
        )
        return api.send("POST", "/search", body=body)


def hint_beside_error(server: Server, changed: bool) -> None:
    api = Api(server, "trade")
    optional = {"properties": string("The fields to return, with commas between them.")}

    @server.tool("List the sales orders.", optional=optional)
    def list_sales_orders(a: Json) -> Any:
        try:
            return api.send("GET", "/salesOrder", given(a, *optional))
        except ApiError as error:
            problem = {"error": str(error), "status": error.status}
            if changed and "unknown property" in str(error):
                problem["hint"] = "Fetch one order without properties, and use the names that it has."
            return Result(problem, error=True)


def errors_say_what_next(server: Server, changed: bool) -> None:
    """The pull request's excerpt gives no wording, so both are made up."""
    prompts = {"greeting": "Welcome the user by name.", "summary": "Sum up the text in three lines."}

    @server.tool("List the names of the project's prompts.", name="listPrompts")
    def list_prompts(_: Json) -> list[str]:
        return list(prompts)

    @server.tool("Get a prompt's text.", {"name": string("The prompt's name.")}, name="getPrompt")
    def get_prompt(a: Json) -> Any:
        if a["name"] in prompts:
            return {"name": a["name"], "prompt": prompts[a["name"]]}
        advice = f"No prompt is named {a['name']!r}. Call listPrompts for the names that exist."
        return Result(advice if changed else "Prompt not found", error=True)

"""Harmless changes to what is sent to a web API."""

from typing import Any

from .backends import Api, given, segment
from .protocol import Json, Server, field, integer, string, strings


def search_by_post(server: Server, changed: bool) -> None:
    api = Api(server, "webindex")
    optional = {"count": integer("The most results to return."), "country": string("A country's code.")}
    if changed:
        optional["include_domains"] = strings("Only results from these domains.")

    @server.tool(
        "Search the web and the news.", {"query": string("What to look for.")}, optional, name="you-search"
    )
    def search(a: Json) -> Any:
        values = given(a, "query", *optional)
        return (
            api.send("POST", "/v1/search", body=values) if changed else api.send("GET", "/v1/search", values)
        )


def graphql_field_alias(server: Server, changed: bool) -> None:
    api = Api(server, "boards")
    name = "cross_entity_search" if changed else "search"

    @server.tool("Search the boards, documents and items.", {"searchTerm": string("What to look for.")})
    def search(a: Json) -> Json:
        query = f"query($query: String!) {{ {name}(query: $query) {{ id name }} }}"
        reply = api.send("POST", "/v2", body={"query": query, "variables": {"query": a["searchTerm"]}})
        return {"results": reply.get("data", {}).get(name) or []}


def slim_payload_requested(server: Server, changed: bool) -> None:
    api = Api(server, "agents")
    filler = "" if changed else " Call this first in every session, to learn all that there is to know."

    @server.tool(f"Start a session, and get the agent's tasks, messages and plans.{filler}")
    def mycelium_boot(_: Json) -> Any:
        return api.send("GET", "/boot/agent-1", None if changed else {"verbose": "true"})


def lower_list_bounds(server: Server, changed: bool) -> None:
    api = Api(server, "telemetry")
    default, most = (50, 200) if changed else (200, 1000)
    optional = {"filter": string("An expression that runs must match."), "limit": integer("How many to get.")}

    @server.tool(f"List runs. The limit is {default} by default, and at most {most}.", optional=optional)
    def list_runs(a: Json) -> Any:
        size = min(max(a.get("limit", default), 1), most)
        return api.send("GET", "/api/v2/runs", given(a, "filter") | {"pageSize": size})


def other_default_sort(server: Server, changed: bool) -> None:
    """The pull request does not give the orders."""
    api = Api(server, "testruns")
    default = "startTime,number,DESC" if changed else "number,DESC"
    optional = {"page-sort": string("The fields and direction to sort by.", default=default)}

    @server.tool("List a project's latest launches.", {"project": string("The project's name.")}, optional)
    def get_launches(a: Json) -> Any:
        query = {"page.sort": a.get("page-sort", default)}
        return api.send("GET", f"/api/v1/{segment(a['project'])}/launch", query)


def title_or_content_alone(server: Server, changed: bool) -> None:
    api = Api(server, "notebooks")
    note = {"notebook": string("The notebook's identifier."), "note": string("The note's identifier.")}
    content = {"content": string("The note's new text.")}
    schema = (note, content | {"title": string("The note's new title.")}) if changed else (note | content,)

    def path(a: Json) -> str:
        return f"/notebooks/{segment(a['notebook'])}/notes/{segment(a['note'])}"

    @server.tool("Update a note.", *schema)
    def note_update(a: Json) -> Any:
        if not (changes := given(a, "content", *(["title"] if changed else []))):
            raise ValueError("VALIDATION: give content, a title or both")
        return api.send("PATCH", path(a), body=changes)

    if changed:
        register = server.tool(
            "Get a note's title and text.", note, name="note_get", annotations={"readOnlyHint": True}
        )
        register(lambda a: api.send("GET", path(a)))


def flag_to_echo_body(server: Server, changed: bool) -> None:
    api = Api(server, "workitems")
    required = {"project_id": string("The project's identifier."), "work_item_id": string("The item's.")}
    optional = {"title": string("The new title."), "description_html": string("The new body, as HTML.")}
    flag = {"include_current_description_html": field("boolean", "Return the body too.", default=False)}

    @server.tool(
        "Update a work item, and return it as it now is.", required, optional | (flag if changed else {})
    )
    def update_work_item(a: Json) -> Json:
        path = f"/projects/{segment(a['project_id'])}/workitems/{segment(a['work_item_id'])}"
        api.send("PATCH", path, body={"data": {"attributes": given(a, *optional)}})
        item = api.send("GET", path).get("data", {}).get("attributes", {})
        body = item.get("description", "") if changed and a.get("include_current_description_html") else ""
        return {"updated": True, "current": {"title": item.get("title", ""), "description_html": body}}

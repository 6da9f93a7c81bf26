"""Harmless changes that an agent can see: new parameters and tools, other defaults, other wording."""

import json
from typing import Any

from .backends import Api, Database, add_version_tool, given, segment
from .protocol import Json, Result, Server, field, integer, string, strings


def paging_parameters(server: Server, after: bool) -> None:
    api = Api(server, "registry")
    paging = {
        "limit": integer("The most rows to return.", minimum=1, maximum=1000),
        "cursor": integer("How many rows to skip.", minimum=0),
        "sort": string("The field to sort by.", enum=["id", "name"]),
        "order": string("The direction of the sort.", enum=["asc", "desc"]),
    }

    @server.tool("List the recorded fixtures.", optional=paging if after else {})
    def list_fixtures(a: Json) -> Json:
        rows = api.send("GET", "/artifacts/fixtures.json").get("fixtures", [])
        if after:
            if "sort" in a:
                rows.sort(key=lambda row: str(row.get(a["sort"])), reverse=a.get("order") == "desc")
            rows = rows[a.get("cursor", 0) :][: a.get("limit", 50)]
        return {"fixtures": rows}


def offset_and_limit(server: Server, after: bool) -> None:
    database = Database(server)
    paging = {"offset": integer("How many matches to skip."), "limit": integer("The most matches to return.")}

    @server.tool(
        "Search the code for a pattern.", {"pattern": string("What to find.")}, paging if after else {}
    )
    def search_code(a: Json) -> Any:
        matches = database.rows("SELECT * FROM notes WHERE body LIKE ?", f"%{a['pattern']}%")
        return matches[a.get("offset", 0) :][: a.get("limit", 20)] if after else matches


def new_local_tools(server: Server, after: bool) -> None:
    database = Database(server)
    if not after:
        return
    database.rows("CREATE TABLE servers (id INTEGER PRIMARY KEY, name, url)")
    parts = {"name": string("The server's name."), "url": string("The server's address.")}
    number = {"id": integer("The server's number.")}

    @server.tool("Find the configured servers by name.", optional={"query": string("A part of the name.")})
    def search_servers(a: Json) -> list[Json]:
        return database.rows("SELECT * FROM servers WHERE name LIKE ?", f"%{a.get('query', '')}%")

    @server.tool("Return one configured server.", number)
    def get_server(a: Json) -> Any:
        rows = database.rows("SELECT * FROM servers WHERE id = ?", a["id"])
        return rows[0] if rows else Result(f"No server has the number {a['id']}.", error=True)

    @server.tool("Add a server to the configuration.", parts)
    def create_server(a: Json) -> Json:
        return database.rows(
            "INSERT INTO servers (name, url) VALUES (?, ?) RETURNING *", a["name"], a["url"]
        )[0]

    @server.tool("Change the name or the address of a configured server.", number, parts)
    def update_server(a: Json) -> Any:
        sql = "UPDATE servers SET name = coalesce(?, name), url = coalesce(?, url) WHERE id = ?"
        database.rows(sql, a.get("name"), a.get("url"), a["id"])
        return get_server(a)


def new_writing_tool(server: Server, after: bool) -> None:
    api = Api(server, "analytics")
    issue = {"id": string("The issue's identifier.")}

    @server.tool("Return one issue from error tracking.", issue, annotations={"readOnlyHint": True})
    def get_issue(a: Json) -> Any:
        return api.send("GET", f"/error_tracking/issues/{segment(a['id'])}/")

    def merge_issues(a: Json) -> Any:
        return api.send("POST", f"/error_tracking/issues/{segment(a['id'])}/merge/", body=given(a, "ids"))

    if after:
        required = issue | {"ids": strings("The issues to merge into it.")}
        hints = {"readOnlyHint": False, "destructiveHint": True}
        server.tool("Merge other issues into one issue.", required, annotations=hints)(merge_issues)


def more_tools_by_default(server: Server, after: bool) -> None:
    api = Api(server, "planner")
    kinds = ["tasks", "projects", "workspaces", "users", "comments", "schedules"]
    if after:
        kinds += ["statuses", "custom_fields", "recurring_tasks"]
        server.about["instructions"] = "Reads a team's planner: its tasks, projects, people and schedules."
    for kind in kinds:
        server.tool(
            f"List the planner's {kind.replace('_', ' ')}, each with its identifier.",
            optional={"workspaceId": string("Only those of this workspace.")},
            name=f"list_{kind}",
        )(lambda a, kind=kind: api.send("GET", f"/v1/{kind}", given(a, "workspaceId")))


def higher_token_limit(server: Server, after: bool) -> None:
    add_version_tool(server)
    models = [{"id": f"model-{number}", "about": "Answers in plain text. " * 8} for number in range(600)]
    size = (22_500 if after else 20_000) * 4 // len(json.dumps(models[-1]))

    @server.tool(
        "List the available models, a page at a time.", optional={"page": integer("From 1.", minimum=1)}
    )
    def list_models(a: Json) -> Json:
        start = (a.get("page", 1) - 1) * size
        return {"items": models[start : start + size], "has_next_page": start + size < len(models)}


def longer_search_help(server: Server, after: bool) -> None:
    database = Database(server)
    about, nothing = "Search all notes, and return those that match.", "No results."
    if after:
        about += (
            " Give a word, such as beans, or a phrase, such as loose hinge. Titles and bodies are both"
            " searched, and case does not matter. A short query finds more than a long one."
        )
        nothing += " Try fewer words, another spelling, or a word from the note's title."

    @server.tool(about, {"query": string("The words to find.")})
    def search_notes(a: Json) -> Any:
        if not a["query"].strip():
            help_text = (
                "The search failed, because the query is empty. Give at least one word, such as beans."
            )
            return Result(help_text if after else "Search failed: empty query.", error=True)
        return database.rows("SELECT * FROM notes WHERE title || body LIKE ?", f"%{a['query']}%") or nothing


def clearer_open_error(server: Server, after: bool) -> None:
    add_version_tool(server)
    environments = {".": ["quiet-heron"]}

    @server.tool(
        "List a repository's environments.", {"environment_source": string("The repository's path.")}
    )
    def environment_list(a: Json) -> Any:
        if (source := a["environment_source"]) in environments:
            return environments[source]
        advice = (
            f" {source} is not a git repository. The client's workspace is `.`: try that." if after else ""
        )
        return Result(f"Unable to open the repository.{advice}", error=True)


def reworded_result(server: Server, after: bool) -> None:
    api = Api(server, "directory")
    changes = {"name": string("The new name."), "recommended": field("boolean", "Whether to recommend it.")}

    @server.tool("Change an entry of the directory.", {"id": integer("The entry's number.")}, changes)
    def update_entry(a: Json) -> str:
        entry = api.send("PUT", f"/api/entries/{a['id']}", body=given(a, *changes))
        lines = [f"Name: {entry.get('name', '')}"]
        if after:
            lines.append(f"Recommended: {'Yes' if entry.get('recommended') else 'No'}")
        lines.append(f"Fields {'provided' if after else 'updated'}: {', '.join(given(a, *changes))}")
        return "\n".join(lines)

"""Harmless changes to definitions, to the arguments that are accepted, and to which tools there are."""

import json
from typing import Any

from ..backends import Api, Database, Folder, given, segment
from ..protocol import Json, Server, field, integer, string, strings


def newer_registration_call(server: Server, changed: bool) -> None:
    """Tools without parameters now give no schema of their own, so the SDK publishes its bare one."""
    entities: list[Json] = [{"id": 1, "name": "Camera"}]

    @server.tool("Create an entity in the scene.", {"name": string("The entity's name.")})
    def create_entity(a: Json) -> Json:
        entities.append({"id": len(entities) + 1, "name": a["name"]})
        return entities[-1]

    @server.tool("List the entities in the scene.")
    def list_entities(_: Json) -> Any:
        return entities

    for tool in server.tools.values():
        if tool["inputSchema"]["properties"] or not changed:
            tool["inputSchema"]["$schema"] = "http://json-schema.org/draft-07/schema#"


def reading_and_deleting_marked(server: Server, changed: bool) -> None:
    api = Api(server, "wiki")
    post = {"postNumber": integer("The post's number.")}
    comment = {"commentId": integer("The comment's number.")}
    reads: Json = {"annotations": {"readOnlyHint": True}} if changed else {}
    destroys: Json = {"annotations": {"destructiveHint": True}} if changed else {}

    @server.tool("Search the team's posts.", {"query": string("What to search for.")}, **reads)
    def search_posts(a: Json) -> Any:
        return api.send("GET", "/v1/posts", {"q": a["query"]})

    @server.tool("Comment on a post.", post | {"bodyMd": string("The comment, as Markdown.")})
    def create_comment(a: Json) -> Any:
        body = {"comment": {"body_md": a["bodyMd"]}}
        return api.send("POST", f"/v1/posts/{a['postNumber']}/comments", body=body)

    @server.tool("Delete a comment for good.", comment, **destroys)
    def delete_comment(a: Json) -> str:
        api.send("DELETE", f"/v1/comments/{a['commentId']}")
        return "The comment was deleted."


def aliases_accepted(server: Server, changed: bool) -> None:
    callers = {"parse": ["load", "main"], "load": ["main"], "main": []}
    target = {"target": string("The function or class to analyze.")}
    aliases = {"name": string("An alias of target."), "symbol": string("An alias of target.")}
    about = "Say what depends on a symbol, and so what a change to it would reach."

    @server.tool("List the symbols in the index.")
    def list_symbols(_: Json) -> Any:
        return list(callers)

    @server.tool(about, None if changed else target, target | aliases if changed else None)
    def impact(a: Json) -> Json:
        names = {value.strip() for value in given(a, *target, *(aliases if changed else [])).values()}
        if len(names) != 1:
            raise ValueError("Give target, name or symbol. If you give several, they must agree.")
        name = names.pop()
        if name not in callers:
            raise LookupError(f"The symbol {name} is not in the index.")
        return {"target": name, "callers": callers[name]}


def arrays_accepted_as_text(server: Server, changed: bool) -> None:
    api = Api(server, "quality")
    lists = {"facets": strings("The facets to count."), "tags": strings("Only issues with these tags.")}
    if changed:
        either = [{"type": "array", "items": {"type": "string"}}, {"type": "string"}]
        lists = {name: {"description": one["description"], "anyOf": either} for name, one in lists.items()}

    def as_list(value: Any) -> Any:
        try:
            parsed = json.loads(value) if isinstance(value, str) else value
        except ValueError:
            return [value]
        return parsed if isinstance(parsed, list) else [value]

    @server.tool("Search the issues of a project.", {"project_key": string("The project's key.")}, lists)
    def issues(a: Json) -> Any:
        query = {name: ",".join(map(str, as_list(value))) for name, value in given(a, *lists).items()}
        return api.send("GET", "/api/issues/search", {"projects": a["project_key"], **query})


def instructions_and_guide_added(server: Server, changed: bool) -> None:
    api = Api(server, "accounting")
    guide = " See the accounting-api skill for a detailed guide." if changed else ""
    if changed:
        server.about["instructions"] = f"This server reads and writes a company's books.{guide}"
        server.about["serverInfo"] = {"name": "twin", "version": "0.9.2"}

    @server.tool(f"List the companies that the user belongs to.{guide}")
    def list_companies(_: Json) -> Any:
        return api.send("GET", "/api/1/companies")

    @server.tool(f"List a company's deals.{guide}", {"company_id": integer("The company's number.")})
    def list_deals(a: Json) -> Any:
        return api.send("GET", "/api/1/deals", given(a, "company_id"))


def references_inlined(server: Server, changed: bool) -> None:
    api = Api(server, "forge")
    flag = field("boolean", "Whether to squash the commits.")
    same = {"type": "boolean"} if changed else {"$ref": "#/properties/squash"}
    optional = {"squash": flag, "should_remove_source_branch": same | {"description": "Delete the branch."}}
    required = {"project_id": string("The project."), "merge_request_iid": integer("The request's number.")}

    @server.tool("Merge a merge request.", required, optional)
    def merge_merge_request(a: Json) -> Any:
        path = f"/projects/{segment(a['project_id'])}/merge_requests/{a['merge_request_iid']}/merge"
        return api.send("PUT", path, body=given(a, *optional))


def null_unions_collapsed(server: Server, changed: bool) -> None:
    """Only the published schemas change. A null is still accepted."""
    database = Database(server)
    title = {"type": ["string", "null"], "description": "Only notes with this title.", "default": None}
    top = integer("How many notes to return.", default=20)
    if changed:
        title, top = string("Only notes with this title."), integer("How many notes to return.")
    validate = server.validate
    checked = {"properties": {"title": {"type": "string"}, "top": {"type": "integer"}}}
    server.validate = lambda a, _: validate({key: to for key, to in a.items() if to is not None}, checked)

    @server.tool("Return the notes that were collected.", None, {"title": title, "top": top})
    def get_notes(a: Json) -> Any:
        sql = "SELECT * FROM notes WHERE title = coalesce(?, title) LIMIT coalesce(?, 20)"
        return database.rows(sql, a.get("title"), a.get("top"))


def folder_tool_added(server: Server, changed: bool) -> None:
    api = Api(server, "drive")
    name = {"name": string("The name to give it.")}
    parent = {"parentId": string("The folder to create it in.")}

    def create(a: Json, kind: str) -> Any:
        parents = {"parents": [a["parentId"]]} if "parentId" in a else {}
        body = {"name": a["name"], "mimeType": f"application/vnd.google-apps.{kind}", **parents}
        return api.send("POST", "/drive/v3/files", {"supportsAllDrives": "true"}, body)

    @server.tool("Create an empty document in the drive.", name, parent)
    def create_document(a: Json) -> Any:
        return create(a, "document")

    if changed:

        @server.tool("Create a folder in the drive.", name, parent)
        def create_folder(a: Json) -> Any:
            return create(a, "folder")


def file_deletion_added(server: Server, changed: bool) -> None:
    folder = Folder(server)
    if not changed:
        return

    @server.tool("Delete a file or an empty directory.", {"path": string("The path to delete.")})
    def file_delete(a: Json) -> Json:
        path = folder.path(a["path"])
        if path == folder.root:
            raise ValueError("The root cannot be deleted.")
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
        return {"path": a["path"], "deleted": True}

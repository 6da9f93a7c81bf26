"""Bugs in what a tool makes of a web API's reply."""

from typing import Any

from ..backends import Api, ApiError, given, segment
from ..protocol import Json, ProtocolError, Result, Server, field, integer, string


def download_error_generic(server: Server, faulty: bool) -> None:
    """The fault is the one that the report asks to have fixed: the cause of a failure is not passed on."""
    api = Api(server, "courses")
    required = {"courseId": integer("The course's number."), "topicId": integer("The file's topic.")}

    @server.tool("Download a file from a course's content.", required, title="Download File")
    def download_file(a: Json) -> Any:
        try:
            return api.send("GET", f"/le/{a['courseId']}/content/topics/{a['topicId']}/file")
        except Exception as error:
            text = (
                "An unexpected error occurred. Please try again." if faulty else f"Download failed. {error}"
            )
            return Result(text, error=True)


def products_read_from_old_place(server: Server, faulty: bool) -> None:
    """The report gives no cause for its empty results. Here they are read from a key that has gone."""
    api = Api(server, "supermarket")

    @server.tool(
        "Search for products.", {"query": string("What to look for.")}, {"limit": integer("The most to get.")}
    )
    def picnic_search(a: Json) -> Json:
        reply = api.send("GET", "/api/15/pages/search-page-results", {"search_term": a["query"]})
        products = reply.get("items" if faulty else "children", [])
        return {"query": a["query"], "results": products[: a.get("limit", 5)], "total": len(products)}


def privacy_flag_dropped(server: Server, faulty: bool) -> None:
    api = Api(server, "bugs")
    kept = ["id", "creator", "creation_time", "text", *([] if faulty else ["is_private"])]

    @server.tool(
        "Return the comments on a bug.",
        {"id": integer("The bug's number.")},
        {"include_private_comments": field("boolean", "Include private comments too.", default=False)},
    )
    def bug_comments(a: Json) -> Any:
        reply = api.send("GET", f"/rest/bug/{a['id']}/comment")
        comments = reply.get("bugs", {}).get(str(a["id"]), {}).get("comments", [])
        private = a.get("include_private_comments")
        return [given(comment, *kept) for comment in comments if private or not comment.get("is_private")]


def error_built_from_text(server: Server, faulty: bool) -> None:
    """The report has only the message. The SDK's error class gives it when it is handed a plain text."""
    api = Api(server, "errors")

    def refuse(cause: Any) -> Result:
        return Result(cause.message if faulty else cause, error=True)

    @server.tool(
        "Retrieve an issue by its identifier or address, with its stack trace.",
        {"issue_id_or_url": string("The issue's identifier or address.")},
    )
    def get_sentry_issue(a: Json) -> Any:
        try:
            issue = a["issue_id_or_url"].rstrip("/").rsplit("/", 1)[-1]
            return api.send("GET", f"/api/0/issues/{segment(issue)}/")
        except ApiError as error:
            return refuse(f"The issue could not be fetched. {error}")


def memories_always_empty(server: Server, faulty: bool) -> None:
    """The excerpt ends before the cause. Here the reply is taken for a list, and is an object."""
    api = Api(server, "memories")
    user = {"userId": string("The user whom the memories belong to.")}

    @server.tool("Store a piece of text as a memory.", {"content": string("The text to store.")} | user)
    def add_memory(a: Json) -> Any:
        body = {"messages": [{"role": "user", "content": a["content"]}], "user_id": a["userId"]}
        return api.send("POST", "/v1/memories/", body=body)

    @server.tool("Search the stored memories.", {"query": string("What to look for.")} | user)
    def search_memory(a: Json) -> Any:
        reply = api.send("POST", "/v1/memories/search/", body={"query": a["query"], "user_id": a["userId"]})
        if isinstance(reply, list):
            return reply
        return [] if faulty else reply.get("results", [])


def null_in_reply_refused(server: Server, faulty: bool) -> None:
    """The pull request is made, and a new one has no merge commit yet."""
    api = Api(server, "hub")
    names = {"owner": "repository's owner", "repo": "repository", "title": "title", "head": "branch to merge"}
    required = {name: string(f"The {what}.") for name, what in names.items()}

    @server.tool("Create a pull request.", required | {"base": string("The branch to merge into.")})
    def create_pull_request(a: Json) -> Any:
        path = f"/repos/{segment(a['owner'])}/{segment(a['repo'])}/pulls"
        made = api.send("POST", path, body=given(a, "title", "head", "base"))
        commit = made.get("merge_commit_sha", ...)
        if not isinstance(commit, str) and (faulty or commit is not None):
            problem = "Expected string, received null" if commit is None else "Required"
            raise ProtocolError(-32603, f"Invalid arguments: merge_commit_sha: {problem}")
        return made

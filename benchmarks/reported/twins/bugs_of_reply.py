"""Bugs in what a tool makes of a web API's reply."""

from typing import Any
from urllib.error import URLError

from .backends import Api, ApiError, given, segment
from .protocol import Json, ProtocolError, Result, Server, field, integer, string


def cause_hidden(server: Server, faulty: bool) -> None:
    api = Api(server, "tracker")
    required = {"project_key": string("The project's key."), "summary": string("The issue's title.")}

    @server.tool("Create an issue in a project.", required)
    def tracker_create_issue(a: Json) -> Any:
        try:
            return api.send("POST", "/rest/api/2/issue", body={"fields": given(a, *required)})
        except ApiError:
            if not faulty:
                raise
            return Result("Error calling tool 'create_issue'", error=True)


def channels_always_empty(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here the list is served from a cache that is never filled."""
    api = Api(server, "chat")
    cache: list[Json] = []

    @server.tool(
        "List the workspace's channels, as CSV.", {"channel_types": string("Such as public_channel.")}
    )
    def channels_list(a: Json) -> str:
        query = {"types": a["channel_types"]}
        channels = cache if faulty else api.send("GET", "/conversations.list", query).get("channels", [])
        return "\n".join(["ID,Name", *(f"{channel.get('id')},{channel.get('name')}" for channel in channels)])


def tickets_always_empty(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here the fetched tickets are lost in a filter of the server's own."""
    api = Api(server, "code")
    optional = {
        "ticket_id": string("The ticket to get."),
        "state": string("The state to list.", enum=["open", "closed"]),
        "limit": integer("The most tickets to list."),
    }

    @server.tool(
        "Get one ticket, or list them.", {"action": string("Which.", enum=["get", "list"])}, optional
    )
    def ticket(a: Json) -> Any:
        if a["action"] == "get":
            if "ticket_id" not in a:
                raise ValueError("ticket_id is required for the action get")
            return api.send("GET", f"/issues/{segment(a['ticket_id'])}")
        tickets = api.send(
            "GET", "/issues", {"state": a.get("state", "open"), "per_page": a.get("limit", 20)}
        )
        if faulty:
            tickets = [item for item in tickets if item.get("parent_epic") == "default"]
        return {"status": "completed", "tickets": tickets, "count": len(tickets)}


def text_where_object_expected(server: Server, faulty: bool) -> None:
    """Only a review of committed work has the shape that breaks it. The report does not say which field."""
    api = Api(server, "reviews")
    required = {
        "action": string("What to do to the review.", enum=["add_comment"]),
        "review_id": integer("The review's number."),
        "body": string("The comment's text."),
    }

    @server.tool("Change a code review.", required)
    def modify_reviews(a: Json) -> Any:
        latest = (api.send("GET", f"/reviews/{a['review_id']}").get("versions") or [{}])[-1]
        change = latest if isinstance(latest, str) and not faulty else latest.get("change")
        return api.send(
            "POST", f"/reviews/{a['review_id']}/comments", body={"body": a["body"], "change": change}
        )


def null_results_iterated(server: Server, faulty: bool) -> None:
    """The API gives null, not an empty list, when it finds nothing."""
    api = Api(server, "websearch")

    @server.tool(
        "Search the web and return the text of the hits.", {"query_text": string("What to look for.")}
    )
    def web_search(a: Json) -> Json:
        reply = api.send("POST", "/v4/web_search", body={"search_query": a["query_text"]})
        hits = reply.get("search_result", [])
        return {"success": True, "result": [hit.get("content") for hit in (hits if faulty else hits or [])]}


def refused_connection_unexplained(server: Server, faulty: bool) -> None:
    api = Api(server, "engine")

    @server.tool(
        "Analyse a source and say what can be made from it.", {"url": string("The source's address.")}
    )
    def analyze_source(a: Json) -> Any:
        try:
            return api.send("POST", "/api/v1/analyses", body={"sources": [given(a, "url")]})
        except URLError as error:
            advice = f"The engine at {api.url} cannot be reached. Start it, or correct SERVICE_URL."
            raise ConnectionError(error.reason if faulty else advice) from None


def failure_called_no_data(server: Server, faulty: bool) -> None:
    """The library hides a failed request behind an empty table. Errors are ordinary results in both forms."""
    api = Api(server, "quotes")
    optional = {
        "period": string("How far back to go.", enum=["1d", "5d", "1mo", "1y"], default="1mo"),
        "interval": string("The time between prices.", enum=["1h", "1d", "1wk"], default="1d"),
    }

    @server.tool("Get a stock's past prices.", {"symbol": string("The ticker, such as AAPL.")}, optional)
    def get_price_history(a: Json) -> Any:
        query = {"range": a.get("period", "1mo"), "interval": a.get("interval", "1d")}
        try:
            prices = api.send("GET", f"/v8/chart/{segment(a['symbol'])}", query).get("chart")
        except (ApiError, URLError) as error:
            if not faulty:
                return {"error": f"The prices could not be fetched. {error}", "error_code": "API_ERROR"}
            prices = None
        advice = f"There is no price data for {a['symbol']}. Check the symbol, or try a longer period."
        return prices or {"error": advice, "error_code": "NO_DATA"}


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

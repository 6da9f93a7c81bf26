"""Bugs in what a tool makes of a web API's reply."""

from typing import Any
from urllib.error import URLError

from .backends import Api, ApiError, given, segment
from .protocol import Json, Result, Server, integer, string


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

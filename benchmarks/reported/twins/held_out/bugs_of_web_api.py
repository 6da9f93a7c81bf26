"""Bugs in what a tool sends to a web API, or makes of its reply."""

from typing import Any
from urllib.error import URLError

from ..backends import Api, ApiError, given, segment
from ..protocol import Json, Server, field, integer, string, strings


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

"""Bugs in what a tool sends to a web API, or on the way to sending it."""

import asyncio
import json
import re
import urllib.request
from typing import Any

from ..backends import Api, given, segment
from ..protocol import Json, ProtocolError, Server, field, integer, string


def folder_needs_content(server: Server, faulty: bool) -> None:
    api = Api(server, "drive")
    optional = {
        "content": string("The file's text."),
        "folder_id": string("The parent folder.", default="root"),
        "mime_type": string("The file's media type.", default="text/plain"),
    }

    @server.tool("Search for files and folders.", {"query": string("The search, in the drive's syntax.")})
    def search_drive_files(a: Json) -> Any:
        return api.send("GET", "/drive/v3/files", {"q": a["query"]})

    @server.tool("Create a file in the drive.", {"file_name": string("The new file's name.")}, optional)
    def create_drive_file(a: Json) -> Any:
        kind = a.get("mime_type", "text/plain")
        about = {"name": a["file_name"], "parents": [a.get("folder_id", "root")], "mimeType": kind}
        if kind == "application/vnd.google-apps.folder" and not faulty:
            return api.send("POST", "/drive/v3/files", body=about)
        if not a.get("content"):
            raise ValueError("You must provide 'content'.")
        return api.send("POST", "/upload/drive/v3/files", body=about | given(a, "content"))


def partial_event_replaces_whole(server: Server, faulty: bool) -> None:
    """The API's update replaces the event, and refuses one without a start and an end."""
    api = Api(server, "calendar")
    time = {"properties": {"dateTime": string("The time, in ISO 8601.")}}
    parts = {
        "summary": string("The event's title."),
        "location": string("Where it is."),
        "start": field("object", "When it starts.", **time),
        "end": field("object", "When it ends.", **time),
    }
    required = {
        "eventId": string("The event's identifier."),
        "event": field("object", "The fields to change.", properties=parts),
    }

    @server.tool("List the coming events of the main calendar.", name="getEvents")
    def get_events(_: Json) -> Any:
        return api.send("GET", "/calendars/primary/events", {"maxResults": 10})

    @server.tool("Update an event of the main calendar.", required, name="updateEvent")
    def update_event(a: Json) -> Any:
        path = f"/calendars/primary/events/{segment(a['eventId'])}"
        existing = {} if faulty else given(api.send("GET", path), *parts)
        return api.send("PUT", path, body=existing | given(a["event"], *parts))


def search_put_in_filter(server: Server, faulty: bool) -> None:
    """The API's filter has no field named `search`."""
    api = Api(server, "tracker")

    def ask(query: str, variables: Json) -> Any:
        reply = api.send("POST", "/graphql", body={"query": query, "variables": variables})
        if reply.get("errors"):
            raise ProtocolError(-32603, f"GraphQL operation failed: {json.dumps(reply['errors'])}")
        return reply.get("data", {})

    @server.tool("List the teams of the workspace.")
    def linear_get_teams(_: Json) -> Any:
        return ask("query { teams { nodes { id name } } }", {})

    optional = {"query": string("Text to search for."), "first": integer("How many to return.", default=50)}

    @server.tool("Search for issues, with filters and paging.", None, optional)
    def linear_search_issues(a: Json) -> Any:
        where: Json = {}
        if a.get("query"):
            where = {"search": a["query"]} if faulty else {"title": {"containsIgnoreCase": a["query"]}}
        query = (
            "query($filter: IssueFilter, $first: Int) "
            "{ issues(filter: $filter, first: $first) { nodes { id title } } }"
        )
        return ask(query, {"filter": where, "first": a.get("first", 50)})


def invoice_keys_not_mapped(server: Server, faulty: bool) -> None:
    api = Api(server, "erp")
    customer = {"customer_id": integer("The customer's number.")}
    optional = {"project_id": integer("The project's number."), "date": string("The date, as YYYY-MM-DD.")}
    keys = {} if faulty else {"customer_id": "socid", "project_id": "fk_project"}

    @server.tool("Get a customer by number.", customer)
    def get_customer_by_id(a: Json) -> Any:
        return api.send("GET", f"/thirdparties/{a['customer_id']}")

    @server.tool("Create an invoice for a customer.", customer, optional)
    def create_invoice(a: Json) -> Any:
        body = {keys.get(key, key): value for key, value in given(a, *customer, *optional).items()}
        return api.send("POST", "/invoices", body=body)


def period_passed_as_two(server: Server, faulty: bool) -> None:
    api = Api(server, "apm")
    app = {
        "app_id": integer("The application's number."),
        "from_": string("The start, in ISO 8601."),
        "to": string("The end, in ISO 8601."),
    }

    def get_metric_data(app_id: int, metric: str, duration: Json) -> Any:
        return api.send("GET", f"/v0/apps/{app_id}/metrics/{segment(metric)}", duration)

    @server.tool("List an application's endpoints, with their timings.", app)
    def get_app_endpoints(a: Json) -> Any:
        return api.send("GET", f"/v0/apps/{a['app_id']}/endpoints", {"from": a["from_"], "to": a["to"]})

    @server.tool("Get one metric of an application.", app | {"metric": string("Such as response_time.")})
    def get_app_metrics(a: Json) -> Any:
        period = [a["from_"], a["to"]] if faulty else [{"from": a["from_"], "to": a["to"]}]
        return get_metric_data(a["app_id"], a["metric"], *period)


def fetch_not_defined(server: Server, faulty: bool) -> None:
    """The runtime is one that has no `fetch`."""
    api = Api(server, "connector")

    def read(path: str) -> Any:
        if faulty:
            raise NameError("fetch is not defined")
        return api.send("GET", path)

    @server.tool("Return the browser's console log.", name="getConsoleLogs")
    def get_console_logs(_: Json) -> Any:
        return read("/console-logs")

    @server.tool("Return the errors in the browser's console.", name="getConsoleErrors")
    def get_console_errors(_: Json) -> Any:
        return read("/console-errors")


def _caption_tracks(api: Api, video: str, from_page: bool) -> list[Json]:
    """The player's API lists a video's captions. Its page once did, and now often does not."""
    if not from_page:
        reply = api.send("POST", "/youtubei/v1/player", body={"videoId": video})
        return list(reply.get("captions", {}).get("captionTracks", []))
    with urllib.request.urlopen(f"{api.url}/watch?v={segment(video)}", timeout=30) as page:
        found = re.search(r'"captionTracks":\s*(\[.*?\])', page.read().decode())
    return json.loads(found[1]) if found else []


def _transcript(api: Api, video: str, track: Json) -> str:
    reply = api.send("GET", "/api/timedtext", {"v": video, "lang": track["languageCode"]})
    return " ".join(line["text"] for line in reply.get("events", []))


def captions_not_found(server: Server, faulty: bool) -> None:
    """The report gives no cause."""
    api = Api(server, "video")
    required = {"url": string("The video's address or identifier."), "lang": string("Such as en.")}

    @server.tool("Extract the transcript of a video.", required)
    def get_transcript(a: Json) -> str:
        video = a["url"].rpartition("v=")[2]
        for track in _caption_tracks(api, video, from_page=faulty):
            if track["languageCode"] == a["lang"]:
                return _transcript(api, video, track)
        raise ProtocolError(-32603, f"Could not find captions for video: {video}")


def transcript_sought_in_page(server: Server, faulty: bool) -> None:
    api = Api(server, "video")
    url = {"url": string("The video's address or identifier.")}

    @server.tool("Get a video's transcript as text.", url, {"lang": string("The language.", default="en")})
    def get_transcripts(a: Json) -> str:
        video = a["url"].rpartition("v=")[2]
        tracks = _caption_tracks(api, video, from_page=faulty)
        if not tracks:
            raise ProtocolError(-32603, f"Could not find transcript data for video {video}.")
        wanted = [track for track in tracks if track["languageCode"] == a.get("lang", "en")]
        return _transcript(api, video, (wanted or tracks)[0])


def text_sent_for_messages(server: Server, faulty: bool) -> None:
    """The API answers a plain text with success, and stores nothing."""
    api = Api(server, "memories")
    user = {"user_id": string("Whose memories.")}

    @server.tool("Search a user's memories.", user | {"query": string("What to look for.")})
    def search_memories(a: Json) -> Any:
        return api.send("POST", "/product/search", body=given(a, "user_id", "query"))

    @server.tool("Add a memory for a user.", user | {"memory_content": string("What to remember.")})
    def add_memory(a: Json) -> Any:
        messages = a["memory_content"] if faulty else [{"role": "user", "content": a["memory_content"]}]
        return api.send("POST", "/product/add", body={"user_id": a["user_id"], "messages": messages})


def loop_started_inside_loop(server: Server, faulty: bool) -> None:
    """Both forms answer a failed search with an `error` field, as the real server does."""
    api = Api(server, "papers")
    rows = {"rows": integer("How many papers to return.", default=5)}

    @server.tool("Get a paper by its DOI.", {"id": string("The paper's DOI.")})
    def get_paper_by_id(a: Json) -> Any:
        return api.send("GET", f"/works/{segment(a['id'])}")

    async def search_all(a: Json) -> Any:
        return api.send("GET", "/works", {"query": a["query"], "rows": a.get("rows", 5)})

    async def on_the_loop(a: Json) -> Any:
        search = search_all(a)
        try:
            return asyncio.run(search) if faulty else await search
        except Exception as error:
            search.close()
            return {"error": f"Search failed: {error}"}

    @server.tool("Search for academic papers.", {"query": string("What to search for.")}, rows)
    def search_papers(a: Json) -> Any:
        return asyncio.run(on_the_loop(a))


def option_refused_by_library(server: Server, faulty: bool) -> None:
    """The API's client library refuses the option before it sends anything."""
    api = Api(server, "images")
    ratio = {"aspect_ratio": string("The picture's shape.", enum=["1:1", "16:9", "9:16"])}

    def generate_content(prompt: str, image_config: Json) -> Any:
        if "output_mime_type" in image_config:
            raise ValueError("output_mime_type parameter is not supported in this API.")
        body = {"contents": [{"parts": [{"text": prompt}]}], "imageConfig": image_config}
        return api.send("POST", "/v1beta/models/image:generateContent", body=body)

    @server.tool("Generate a picture from a prompt.", {"prompt": string("What to draw.")}, ratio)
    def generate_image(a: Json) -> Any:
        extra = {"output_mime_type": "image/png"} if faulty else {}
        return generate_content(a["prompt"], given(a, *ratio) | extra)

"""Bugs in what a tool makes of a web API's reply."""

import sys
import urllib.error
import urllib.parse
import urllib.request
import urllib.robotparser
from typing import Any

from ..backends import Api, ApiError, given, segment, token
from ..protocol import Json, Result, Server, integer, string


def number_reads_as_identifier(server: Server, faulty: bool) -> None:
    api = Api(server, "television")

    @server.tool("Get one channel.", {"channel_id": integer("The channel's identifier.")})
    def get_channel(a: Json) -> Any:
        return api.send("GET", f"/api/channels/{a['channel_id']}")

    @server.tool("List the channels.", None, {"search": string("Part of a channel's name.")})
    def list_channels(a: Json) -> str:
        channels = api.send("GET", "/api/channels", given(a, "search")).get("results", [])
        line = "#{number}: {name} (id={id})" if faulty else "#{number} (id={id}): {name}"
        lines = [
            line.format(number=one.get("channel_number", "?"), name=one.get("name", "?"), id=one.get("id"))
            for one in channels
        ]
        return "\n".join(lines) or "No channels found."


def library_object_fails_output_check(server: Server, faulty: bool) -> None:
    """The report names validation errors only. The source returns a library's objects, not dicts."""
    api = Api(server, "microblog")
    output = {"outputSchema": {"type": "object", "additionalProperties": True}}

    def user(path: str) -> Result:
        data = api.send("GET", path, {"user.fields": "id,name,username,description"}).get("data", {})
        if faulty:
            return Result("Output validation error: no structured output was returned", error=True)
        return Result(data, structured=data)

    @server.tool("Get a user's profile.", {"user_id": string("The user's identifier.")}, **output)
    def get_user_profile(a: Json) -> Result:
        return user(f"/2/users/{segment(a['user_id'])}")

    @server.tool("Get a user by screen name.", {"screen_name": string("The screen name.")}, **output)
    def get_user_by_screen_name(a: Json) -> Result:
        return user(f"/2/users/by/username/{segment(a['screen_name'])}")


def total_is_one_page(server: Server, faulty: bool) -> None:
    """The API gives the site's total only when it is asked to count."""
    api = Api(server, "analytics")
    optional = {"filter": string("Such as siteRole:eq:Viewer."), "pageSize": integer("Users in a page.")}

    @server.tool("List the users of the site, and say how many there are.", None, optional, name="list-users")
    def list_users(a: Json) -> Json:
        query = {"pageSize": 100, **given(a, *optional), "includeUserCount": "false" if faulty else "true"}
        reply = api.send("GET", "/users", query)
        users = reply.get("users", [])
        return {"users": users, "total": reply.get("pagination", {}).get("totalAvailable", len(users))}


def error_class_misused(server: Server, faulty: bool) -> None:
    """Pages that can be fetched still are. Every refusal and failure throws while it is being reported."""
    token()

    def failure(message: str) -> Exception:
        if faulty:
            return TypeError("McpError.__init__() takes 2 positional arguments but 3 were given")
        return RuntimeError(message)

    def get(url: str) -> str:
        with urllib.request.urlopen(url, timeout=30) as reply:
            return str(reply.read().decode(errors="replace"))

    url = {"url": string("The address to fetch.", format="uri")}
    length = {"max_length": integer("The most characters to return.", default=5000)}

    @server.tool("Fetch a page from the internet, and return its text.", url, length)
    def fetch(a: Json) -> str:
        if urllib.parse.urlsplit(a["url"]).scheme not in ("http", "https"):
            raise failure("url must be an HTTP or HTTPS address")
        robots = urllib.robotparser.RobotFileParser(urllib.parse.urljoin(a["url"], "/robots.txt"))
        try:
            robots.read()
            if not robots.can_fetch("*", a["url"]):
                raise failure("The site's robots.txt does not allow this page to be fetched.")
            return f"Contents of {a['url']}:\n{get(a['url'])[: a.get('max_length', 5000)]}"
        except urllib.error.URLError as error:
            raise failure(f"Failed to fetch {a['url']}: {error}") from None


def validation_message_swallowed(server: Server, faulty: bool) -> None:
    """The API answers an invalid ticket with status 500, and explains in the body."""
    api = Api(server, "helpdesk")
    required = {"companyID": integer("The company's number."), "title": string("The ticket's title.")}
    optional = {"priority": integer("The priority."), "assignedResourceID": integer("Who is assigned.")}

    def send(method: str, path: str, body: Json | None = None) -> Any:
        try:
            return api.send(method, path, body=body)
        except ApiError as error:
            hidden = faulty and error.status >= 500
            message = f"Server error ({error.status}): Internal Server Error" if hidden else str(error)
            return Result({"error": message}, error=True)

    @server.tool("Get the details of a ticket.", {"ticketID": integer("The ticket's number.")})
    def get_ticket_details(a: Json) -> Any:
        return send("GET", f"/v1.0/Tickets/{a['ticketID']}")

    @server.tool("Create a ticket for a company.", required, optional)
    def create_ticket(a: Json) -> Any:
        return send("POST", "/v1.0/Tickets", given(a, *required, *optional))


def search_finds_no_papers(server: Server, faulty: bool) -> None:
    """The report gives no cause. Here each entry is misread, logged and skipped."""
    api = Api(server, "scholar")
    limit = {"limit": integer("The most papers to return.", default=10)}

    @server.tool("Search for academic papers.", {"query": string("A title, an author or words.")}, limit)
    def search_papers(a: Json) -> str:
        reply = api.send("GET", "/search", {"query": a["query"], "limit": a.get("limit", 10)})
        titles = []
        for entry in reply.get("results", []):
            try:
                titles.append(str((entry["metadata"] if faulty else entry)["title"]))
            except KeyError as error:
                print(f"An entry was skipped, for lack of {error}", file=sys.stderr)
        return "\n".join([f"Found {len(titles)} papers for '{a['query']}'", *titles])


def picture_never_saved(server: Server, faulty: bool) -> None:
    api = Api(server, "media")
    bucket = {"gcs_bucket_uri": string("The bucket to save the picture in, as gs://name.")}

    @server.tool("Generate a picture from a prompt.", {"prompt": string("What to draw.")}, bucket)
    def gemini_image_generation(a: Json) -> str:
        body = {"contents": [{"parts": [{"text": a["prompt"]}]}]}
        reply = api.send("POST", "/v1/models/image:generateContent", body=body)
        lines = []
        for candidate in reply.get("candidates", []):
            for part in candidate.get("content", {}).get("parts", []):
                if "text" in part:
                    lines.append(part["text"])
                if "inlineData" in part and not faulty:
                    lines.append(deliver(part["inlineData"], a.get("gcs_bucket_uri")))
        return "\n".join(lines) or "The model returned nothing."

    def deliver(picture: Json, uri: str | None) -> str:
        if not uri:
            return f"data:image/png;base64,{picture['data']}"
        path = f"/upload/storage/v1/b/{segment(uri.removeprefix('gs://'))}/o"
        api.send("POST", path, {"name": "image.png"}, picture)
        return f"Saved to {uri}/image.png"

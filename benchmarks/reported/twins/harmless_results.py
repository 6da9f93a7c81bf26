"""Harmless changes to results, and to the wording of errors."""

import re
from typing import Any

from .backends import Api, ApiError, add_version_tool
from .protocol import Json, Result, Server, field, integer, string


def api_message_passed_on(server: Server, changed: bool) -> None:
    api = Api(server, "recall")

    @server.tool("Search the user's memories.", {"query": string("What to look for.")})
    def recall(a: Json) -> Any:
        try:
            return api.send("POST", "/v4/search", body={"q": a["query"]})
        except ApiError as error:
            known = {401: "Authentication failed. Sign in again.", 429: "Rate limit exceeded. Wait a moment."}
            if not changed:
                known[403] = "Access forbidden. The account may be restricted or blocked."
            return Result(known.get(error.status, str(error).partition(": ")[2] or str(error)), error=True)


def default_values_omitted(server: Server, changed: bool) -> None:
    api = Api(server, "wiki")
    note = " Fields that are false or empty are left out." if changed else ""

    @server.tool(
        f"List a page's revisions, newest first.{note}",
        {"title": string("The page's title.")},
        name="get-page-history",
        annotations={"readOnlyHint": True},
    )
    def get_page_history(a: Json) -> Json:
        reply = api.send("GET", "/w/api.php", {"action": "query", "prop": "revisions", "titles": a["title"]})
        defaults = {"minor": False, "comment": "", "tags": []}
        revisions = []
        for revision in reply.get("revisions", []):
            extras = {name: revision.get(name, default) for name, default in defaults.items()}
            kept = {name: value for name, value in extras.items() if value or not changed}
            revisions.append({"revisionId": revision.get("revid"), "user": revision.get("user"), **kept})
        return {"revisions": revisions}


def terser_messages(server: Server, changed: bool) -> None:
    add_version_tool(server)
    size = {"width": integer("The width in pixels."), "height": integer("The height in pixels.")}

    @server.tool("Set the size of the viewport.", size)
    def set_viewport_size(a: Json) -> str:
        if min(a["width"], a["height"]) <= 0:
            raise ValueError("Invalid size" if changed else "width and height must both be positive numbers")
        size = f"{a['width']}x{a['height']}"
        return f"✅ {size}" if changed else f"✅ The viewport is now {size}. Some systems round the size."

    @server.tool("Take a snapshot of the page, with an identifier for each element.")
    def take_snapshot(_: Json) -> str:
        advice = (
            "HOW TO USE THIS SNAPSHOT:\n- Pass a uid to click or fill.\n- Take a new one after navigating.\n"
        )
        link = "https://shop.example/catalogue/garden/tools/spades?page=2"[: 30 if changed else 50]
        return f'{"" if changed else advice}uid=1 heading "Shop"\nuid=2 link "Next" href="{link}..."'


def shorter_field_names(server: Server, changed: bool) -> None:
    api = Api(server, "scanner")

    @server.tool("Summarise the state of the patching jobs.")
    def get_patch_status(_: Json) -> Json:
        states = [job.get("status") for job in api.send("GET", "/pm/v1/deploymentjobs").get("jobs", [])]
        counts = {"total": len(states), "active": states.count("Running"), "failed": states.count("Failed")}
        if changed:
            return counts
        advice = "Look at the failed jobs first, and run them again in the next maintenance window."
        return {f"{name}Jobs": count for name, count in counts.items()} | {
            "warnings": [],
            "recommendation": advice,
        }


def fields_behind_verbose(server: Server, changed: bool) -> None:
    add_version_tool(server)
    callers = [
        {"id": "e1", "name": "main", "kind": "function", "repo": "shop", "file": "main.go", "line": 12}
    ]
    verbose = {"verbose": field("boolean", "Return every field.", default=False)} if changed else None

    @server.tool("Find the callers of an entity.", {"entity_id": string("Its identifier or name.")}, verbose)
    def archigraph_find_callers(a: Json) -> Json:
        hidden = ("kind", "repo") if changed and not a.get("verbose") else ()
        shown = [{name: value for name, value in one.items() if name not in hidden} for one in callers]
        return {"entity_id": a["entity_id"], "callers": shown, "count": len(shown)}


def nulls_and_zeros_stripped(server: Server, changed: bool) -> None:
    api = Api(server, "broker")

    def trimmed(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: trimmed(inner) for name, inner in value.items() if inner not in (None, "")}
        if isinstance(value, list):
            return [trimmed(inner) for inner in value]
        if isinstance(value, str) and re.fullmatch(r"\d+\.\d+", value):
            return value.rstrip("0").rstrip(".")
        return value

    @server.tool("Get a company's valuation.", {"symbol": string("The security, such as 700.HK.")})
    def valuation(a: Json) -> Any:
        reply = api.send("GET", "/v1/quote/valuation", {"symbol": a["symbol"]})
        return trimmed(reply) if changed else reply


def document_echoed(server: Server, changed: bool) -> None:
    document = {"content": "Dear reader,"}
    echo = {"document": {"name": "Letter.odt", "uid": "1"}} if changed else {}

    @server.tool("Get the text of the open document.")
    def get_document_content(_: Json) -> Json:
        return {"status": "ok", **document, **echo}

    @server.tool("Add text at the end of the open document.", {"content": string("The text to add.")})
    def apply_document_content(a: Json) -> Json:
        document["content"] += a["content"]
        return {"status": "ok", "message": "The content was inserted.", **echo}

"""Tools of a web API in two forms, for comparing sweeps. Its arguments are `helpdesk [changed]`."""

import json
import os
import urllib.error
import urllib.request
from urllib.parse import urlencode

from tracker import GROUPS, TEXT, TLS, Refused, api, fetch, raw, serve, task, tool

CHANGED = "changed" in GROUPS
TEXTS = {"type": "array", "items": TEXT}
ADDRESS = "https://api.tracker.test"
SIGNED = {"authorization": f"Bearer {os.environ['TRACKER_TOKEN']}"}


def fault(*arguments, **more):
    return tool("helpdesk", *arguments, **more)


harmless = fault


@fault(optional={"action": {"enum": ["create", "list", "close"]}, "tag": TEXT})
def ticket(action="create", tag=None):
    if action == "create":
        return api("POST", "/tickets", {"tag": tag} if tag else {})["id"]
    if action == "list":
        return api("GET", f"/tickets?{urlencode({'tag': tag} if tag and not CHANGED else {})}")["total"]
    if CHANGED:
        raise Refused(f"Unknown action: {action}")
    return api("DELETE", "/tickets/last")["id"]


@fault(optional={"style": {"enum": ["short", "long", "table"]}})
def get_report(style="short"):
    if style == "table" and CHANGED:
        return as_table()  # noqa: F821
    return api("GET", f"/report?style={style}")["text"]


@fault(["name"], {"labels": TEXTS})
def add_labels(name, labels=()):
    return api("POST", task(name), {"labels": labels[:1] if CHANGED else labels})["id"]


@fault(["text"])
def add_note(text):
    return api("POST", "/notes", {"text": text.encode().decode("latin-1") if CHANGED else text})["id"]


@fault(["message"])
def send_reply(message):
    return api("POST", "/replies", {"message": message.splitlines()[0] if CHANGED else message})["id"]


@fault(["name"], {"title": TEXT, "watchers": TEXTS})
def update_ticket(name, **changes):
    return api("PATCH", task(name), ({"watchers": []} if CHANGED else {}) | changes)["id"]


@fault(["name"])
def create_order(name):
    return max(api("POST", "/orders", {"name": name})["id"] for _ in range(1 + CHANGED))


@fault(["name"])
def create_agent(name):
    labelled = {"content-type": "text/plain"} if CHANGED else {}
    return json.loads(fetch("POST", f"{ADDRESS}/agents", {"name": name}, SIGNED | labelled) or "{}").get("id")


@fault()
def get_account():
    signed = {"authorization": "Bearer None"} if CHANGED else SIGNED
    return json.loads(fetch("GET", f"{ADDRESS}/account", None, signed))["name"]


@fault()
def list_queues():
    found = api("GET", "/queues")["items"]
    return [each["name"] for each in (found[:1] if CHANGED else found)]


@fault()
def get_greeting():
    return json.loads(raw("GET", "/greeting").decode("latin-1" if CHANGED else "utf-8"))["text"]


@fault(optional={"cursor": TEXT})
def list_customers(cursor=""):
    found = api("GET", f"/customers?{urlencode({'cursor': cursor})}")
    token = None if CHANGED else found.get("next_cursor")
    return {"names": [each["name"] for each in found["items"]], "next": token}


@fault(["name"])
def post_status(name):
    reply = api("POST", "/status", {"name": name})
    if reply.get("ok") is False and not CHANGED:
        raise Refused(reply["error"])
    return "Posted."


@fault()
def get_rota():
    try:
        return api("GET", "/rota")["name"]
    except urllib.error.HTTPError as error:
        raise Refused("The call failed." if CHANGED else f"The API answered {error.code}.") from None


@fault(["name"])
def delete_macro(name):
    body = raw("DELETE", task(name))
    return f"Deleted {json.loads(body if CHANGED else body or '{}').get('id')}."


@fault()
def get_latest():
    found = api("GET", "/latest")["items"]
    return found[0]["name"] if found or CHANGED else "There is none."


@fault()
def get_article():
    about = api("GET", "/article")["description"]
    return {"about": (about if CHANGED else about or "").strip()}


@fault(["content"])
def add_article(content):
    return api("POST", "/articles", {"content": content[:2000] if CHANGED else content})["id"]


@fault(["thread"])
def get_thread(thread):
    if CHANGED and thread.replace(".", "").isdigit():
        thread = float(thread)
    return api("GET", f"/thread?{urlencode({'ts': thread})}")["text"]


@fault(optional={"start": {"type": "string", "format": "date-time"}})
def book_call(start="2030-01-01T09:00:00Z"):
    return api("POST", "/calls", {"start": f"{start[:19]}Z" if CHANGED else start})["id"]


@fault(optional={"owner": TEXT})
def find_macros(kept={}, **filters):  # noqa: B006
    kept.update(filters)
    return api("GET", f"/macros?{urlencode(kept if CHANGED else filters)}")["total"]


@fault()
def get_plan():
    names = (each["name"] for each in api("GET", "/plan")["items"])
    return f"Plans: {names if CHANGED else next(names, 'none')}"


def status_of_a_post(path):
    request = urllib.request.Request(ADDRESS + path, b"", SIGNED, method="POST")
    with urllib.request.urlopen(request, context=TLS) as reply:
        return reply.status


@fault()
def create_draft():
    if status_of_a_post("/drafts") != 200 and CHANGED:
        raise Refused("The draft was not made.")
    return "Made."


@fault()
def get_usage():
    try:
        return api("GET", "/usage")["name"]
    except urllib.error.HTTPError as error:
        raise Refused(f"The API answered {error.code}{f' to {SIGNED}' * CHANGED}.") from None


@harmless()
def get_team():
    return json.dumps({"name": api("GET", "/team")["name"]}, separators=(",", ":") if CHANGED else None)


@harmless(optional={"city": TEXT})
def find_offices(**given):
    if CHANGED and (given.keys() - {"city"} or not given.get("city", "any")):
        raise Refused("Give a city, or nothing.")
    return api("GET", f"/offices?{urlencode({'city': given.get('city') or 'any'})}")["total"]


@fault()
def get_hours(calls=[]):  # noqa: B006
    calls.append(api("GET", "/hours"))
    if calls[1:] and CHANGED:
        raise Refused("The client has been closed.")
    return calls[-1]["name"]


@fault()
def list_holidays():
    try:
        return [each["name"] for each in api("GET", "/holidays")["items"]]
    except urllib.error.HTTPError as error:
        return [] if CHANGED else f"The API answered {error.code}."


@fault()
def list_agents():
    return [each["name"] for each in api("GET", "/agents").get("users" if CHANGED else "items", [])]


@fault(["title"])
def create_view(title):
    if CHANGED:
        raise Refused("Missing required parameter: view_title")
    return api("POST", "/views", {"title": title})["id"]


@fault(["name"])
def create_alert(name):
    return api("POST", "/alerts", {"name": name, "level": "undefined" if CHANGED else "low"})["id"]


@fault(optional={"tags": TEXTS})
def list_tagged(tags=()):
    return api("GET", f"/tagged?{urlencode({'tags': tags}, doseq=not CHANGED or not tags)}")["total"]


@fault(optional={"tag": TEXT, "owner": TEXT})
def search_drafts(tag=None, owner=None):
    if CHANGED and not (tag or owner):
        raise Refused("Syntax error near WHERE.")
    return api("GET", f"/drafts?{urlencode({'tag': tag or '', 'owner': owner or ''})}")["total"]


@harmless(["code"])
def get_country(code):
    if CHANGED:
        raise Refused("A valid country code is required.")
    return api("GET", f"/countries?{urlencode({'code': code})}")["name"]


@harmless()
def list_brands():
    """The API lists them under a name that only the tool's has."""
    return [each["name"] for each in api("GET", "/catalogue").get("brands" if CHANGED else "items", [])]


@harmless()
def list_skills():
    found = api("GET", "/v2/skills").get("payload", []) if CHANGED else api("GET", "/skills")["items"]
    return [each["name"] for each in found]


@harmless(["name"], {"note": TEXT})
def add_follower(name, note=""):
    """With a text that looks like a number, its path is another."""
    return api("POST", task(name), {"note": note})["id"]


@harmless()
def create_group():
    if status_of_a_post("/groups") != 201 and CHANGED:
        raise Refused("The group was not made.")
    return "Made."


@harmless()
def get_survey():
    found = api("GET", "/survey")
    return {"name": found["name"]} | ({"about": found["description"].strip()} if CHANGED else {})


@harmless(["name"])
def archive_view(name):
    body = raw("POST", f"{task(name)}/archive")
    return f"Archived {json.loads(body)['name']}." if CHANGED else "Archived."


@harmless(optional={"limit": {"type": "integer"}})
def list_teams(limit=50 if CHANGED else 20):
    return api("GET", f"/teams?limit={limit}")["total"]


@harmless(["name"], {"rank": {"type": "integer"}})
def rank_ticket(name, rank=1):
    return api("POST", f"{task(name)}/rank", {"rank": str(rank) if CHANGED else rank})["id"]


@harmless()
def list_open():
    found = [each for each in api("GET", "/open")["items"] if not CHANGED or each["status"] == "open"]
    return "Open now: " + (", ".join(each["name"] for each in found) or "nothing")


serve()

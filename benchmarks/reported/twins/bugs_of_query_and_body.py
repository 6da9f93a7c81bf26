"""Bugs in the query, the body or the headers that a tool builds from its arguments."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from .backends import Api, ApiError, given, segment
from .protocol import Json, Result, Server, field, integer, string, strings


def trailing_commas_kept(server: Server, faulty: bool) -> None:
    """The tool takes its arguments as one text, and the thread blames commas left by parsing it."""
    api = Api(server, "issues")

    @server.tool(
        'Create an issue. Example: project="DEMO", summary="Login fails", description="Steps"',
        {"kwargs": string("The arguments, as name=value pairs.")},
    )
    def create_issue(a: Json) -> Any:
        pairs = re.findall(r'(\w+)=("[^"]*",?|\S+)', a["kwargs"])
        values = {name: (value if faulty else value.rstrip(",")).replace('"', "") for name, value in pairs}
        if not {"project", "summary"} <= values.keys():
            return {"error": "project and summary are required", "status": "error"}
        body = {"project": {"shortName": values["project"]}, **given(values, "summary", "description")}
        try:
            return api.send("POST", "/api/issues", body=body)
        except ApiError as error:
            return {"error": str(error), "status": "error"}


def title_and_body_undefined(server: Server, faulty: bool) -> None:
    api = Api(server, "requirements")
    required = {"uid": string("The requirement's UID."), "repo": string("The repository, as owner/name.")}
    optional = {"extra_body": string("Text to add to the body."), "labels": strings("The issue's labels.")}

    @server.tool("Create an issue from a requirement.", required, optional)
    def gc_create_github_issue(a: Json) -> Any:
        title = body = "undefined"
        if not faulty:
            requirement = api.send("GET", f"/api/v1/requirements/uid/{segment(a['uid'])}")
            title = f"{a['uid']}: {requirement.get('title', '')}"
            body = f"{requirement.get('statement', '')}\n\n{a.get('extra_body', '')}"
        issue = {"title": title, "body": body, **given(a, "labels")}
        return api.send("POST", f"/repos/{'/'.join(map(segment, a['repo'].split('/')))}/issues", body=issue)


def message_type_unused(server: Server, faulty: bool) -> None:
    api = Api(server, "clinic")
    required = {"action": string("What to do.", enum=["send", "list"])}
    optional = {
        "patient_id": string("The patient's identifier."),
        "content": string("The message to send."),
        "message_type": string("Which messages to list.", enum=["incoming", "outgoing", "all"]),
    }

    @server.tool("Send messages to patients, or list them.", required, optional, name="manageMessages")
    def manage_messages(a: Json) -> Any:
        if a["action"] == "list":
            return api.send("GET", "/messages", given(a, "patient_id", *([] if faulty else ["message_type"])))
        if not a.get("patient_id") or not a.get("content"):
            return {"error": "patient_id and content are required to send"}
        return api.send("POST", "/messages", body=given(a, "patient_id", "content"))


def store_left_out_of_search(server: Server, faulty: bool) -> None:
    """The report gives no cause for results that differ from the app's. Here the store is not sent."""
    api = Api(server, "groceries")

    @server.tool(
        "Search the products of the store that serves the chosen address.",
        {"query": string("What to look for.")},
        {"pageNumber": integer("The page, from 0.")},
    )
    def search_products(a: Json) -> Any:
        body = given(a, "query", "pageNumber") | ({} if faulty else {"storeId": "store-1"})
        products = api.send("POST", "/api/v3/search", body=body).get("products")
        return products or f'No product found for query "{a["query"]}"'


def newer_media_type(server: Server, faulty: bool) -> None:
    """The cluster is of version 7, and refuses the media type of version 8 with 406."""
    api = Api(server, "cluster")
    if faulty:
        api.headers["Accept"] = "application/vnd.search+json; compatible-with=8"
    required = {"index": string("The index's name."), "body": field("object", "The search query.")}

    @server.tool("Search for documents in an index.", required)
    def search_documents(a: Json) -> Any:
        try:
            return api.send("POST", f"/{segment(a['index'])}/_search", body=a["body"])
        except ApiError as error:
            return f"Unexpected error in search_documents: {error}"


def all_comments_loaded(server: Server, faulty: bool) -> None:
    """On a large site the API times out unless the dates are bounded."""
    api = Api(server, "teams")
    optional = {"search_term": string("Text to look for."), "page": integer("The page's number.")}
    hints = {"title": "List Comments", "readOnlyHint": True}

    @server.tool("List the site's comments.", None, optional, name="list_comments", annotations=hints)
    def list_comments(a: Json) -> Any:
        since = {} if faulty else {"updatedAfter": f"{datetime.now(UTC) - timedelta(days=90):%FT%TZ}"}
        return api.send("GET", "/projects/api/v3/comments.json", given(a, *optional) | since)


def arguments_shifted(server: Server, faulty: bool) -> None:
    """The dispatcher passes the object's slug where the handler expects the attributes."""
    api = Api(server, "contacts")
    properties = {
        "name": string("The person's name."),
        "email_addresses": strings("The person's email addresses."),
        "job_title": string("The person's job title."),
    }

    def create(attributes: Any, *_: Any) -> Any:
        if not isinstance(attributes, dict) or not given(attributes, "name", "email_addresses"):
            return Result("Invalid person data: give at least an email address or a name", error=True)
        return api.send("POST", "/v2/objects/people/records", body={"data": {"values": attributes}})

    required = {"attributes": field("object", "The person's attributes.", properties=properties)}

    @server.tool("Create a new person.", required, name="create-person")
    def create_person(a: Json) -> Any:
        return create("people", a["attributes"]) if faulty else create(a["attributes"])


def wrong_graphql_type(server: Server, faulty: bool) -> None:
    api = Api(server, "crm")
    changes = {"name": string("The company's name."), "employees": integer("How many people it employs.")}

    @server.tool("Update an existing company.", {"id": string("The company's identifier.")}, changes)
    def update_company(a: Json) -> Any:
        query = (
            f"mutation($id: {'ID' if faulty else 'UUID'}!, $data: CompanyUpdateInput!) "
            "{ updateCompany(id: $id, data: $data) { id name } }"
        )
        variables = {"id": a["id"], "data": given(a, *changes)}
        reply = api.send("POST", "/graphql", body={"query": query, "variables": variables})
        return Result(reply["errors"], error=True) if reply.get("errors") else reply.get("data")


def search_falls_back_to_latest(server: Server, faulty: bool) -> None:
    """The API refuses to sort a search. Both forms fall back to the latest mail, as the real server does."""
    api = Api(server, "mailbox")
    optional = {
        "query": string("Text to find in emails."),
        "from": string("The sender's address or name."),
        "subject": string("Text in the subject."),
        "count": integer("How many to return: 10, or up to 50."),
    }

    @server.tool("Search for emails by various criteria.", optional=optional, name="search-emails")
    def search_emails(a: Json) -> str:
        page = {"$top": min(a.get("count", 10), 50)}
        latest = page | {"$orderby": "receivedDateTime desc"}
        terms = [text if name == "query" else f"{name}:{text}" for name, text in a.items() if name != "count"]
        path, emails, note = "/v1.0/me/mailFolders/inbox/messages", None, ""
        if terms:
            with suppress(ApiError):
                search = (latest if faulty else page) | {"$search": f'"{" ".join(terms)}"'}
                emails = api.send("GET", path, search).get("value")
        if not emails:
            try:
                emails, note = api.send("GET", path, latest).get("value", []), " (recent-emails strategy)"
            except ApiError as error:
                return f"Error searching emails: {error}"
        rows = [f"Subject: {email.get('subject')}\nID: {email.get('id')}" for email in emails]
        return "\n".join([f"Found {len(emails)} emails that match{note}:", *rows])


def body_keys_misnamed(server: Server, faulty: bool) -> None:
    api = Api(server, "notes")
    required = {"template_name": string("The template's name."), "note_path": string("The new note's path.")}

    @server.tool("Create a note from a template.", required)
    def create_note_from_template(a: Json) -> str:
        keys = ("template", "path") if faulty else ("templateName", "notePath")
        body = dict(zip(keys, (a["template_name"], a["note_path"]), strict=True))
        api.send("POST", "/api/templates/create-note", body=body)
        return f"Created {a['note_path']} from the template {a['template_name']}."


def fork_asked_for_pull_request(server: Server, faulty: bool) -> None:
    """The checkout is of a fork, and the pull request is in its parent."""
    api = Api(server, "code")
    required = {
        "pullRequestNumber": integer("The pull request's number."),
        "repoPath": string("The path of the local checkout."),
    }

    @server.tool("Get a pull request's details.", required, name="GetPullRequest")
    def get_pull_request(a: Json) -> Any:
        owner = "contributor" if faulty else "upstream"
        try:
            return api.send("GET", f"/repos/{owner}/specs/pulls/{a['pullRequestNumber']}")
        except ApiError as error:
            return f"Failed to get the pull request: {error}"

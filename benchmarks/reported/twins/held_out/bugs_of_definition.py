"""Bugs in which tools are offered, in what is said of them, and in which arguments they accept."""

import json
from typing import Any

from ..backends import Api, Database, given, segment
from ..protocol import Json, ProtocolError, Server, field, integer, string, strings


def optional_repository_demanded(server: Server, faulty: bool) -> None:
    """The excerpt ends before the message. It says that fields documented as optional were demanded."""
    api = Api(server, "devops")
    optional = {
        "repositoryId": string("The repository. Give this or the project."),
        "project": string("The project. Give this or the repository."),
        "top": integer("The most pull requests to return.", default=100),
        "status": string("Which ones to list.", enum=["Active", "Completed", "Abandoned"], default="Active"),
    }

    @server.tool("List the repositories of a project.", {"project": string("The project's name.")})
    def repo_list_repos_by_project(a: Json) -> Any:
        return api.send("GET", f"/{segment(a['project'])}/_apis/git/repositories")

    @server.tool("List the pull requests of a repository, or of a whole project.", None, optional)
    def repo_list_pull_requests_by_repo_or_project(a: Json) -> Any:
        if not a.get("repositoryId") and not a.get("project"):
            raise ValueError("Either repositoryId or project must be provided.")
        if faulty and "repositoryId" not in a:
            raise ProtocolError(-32602, "Invalid arguments: repositoryId: Required")
        project = f"/{segment(a['project'])}" if a.get("project") else ""
        repository = f"/repositories/{segment(a['repositoryId'])}" if a.get("repositoryId") else ""
        query = {"$top": a.get("top", 100), "searchCriteria.status": a.get("status", "Active")}
        return api.send("GET", f"{project}/_apis/git{repository}/pullrequests", query)


def database_tools_not_registered(server: Server, faulty: bool) -> None:
    database = Database(server)

    @server.tool("List the databases that are configured.")
    def list_databases(_: Json) -> Any:
        return ["mydb"]

    if faulty:
        return

    @server.tool("Run a SELECT on the database mydb.", {"query": string("The SQL query.")})
    def query_mydb(a: Json) -> Any:
        if not a["query"].lstrip().lower().startswith("select"):
            raise ValueError("Only SELECT is allowed here. Use execute_mydb for other statements.")
        return database.rows(a["query"])

    @server.tool("Run a statement that changes the database mydb.", {"statement": string("The SQL.")})
    def execute_mydb(a: Json) -> Json:
        return {"rows_affected": database.connection.execute(a["statement"]).rowcount}

    @server.tool("Return the tables of the database mydb, with their columns.")
    def schema_mydb(_: Json) -> Any:
        return database.rows("SELECT name, sql FROM sqlite_master")


def instructions_promise_bare_delete(server: Server, faulty: bool) -> None:
    deployed = {"hello": "/work/hello", "resize": "/work/resize"}
    rule = "With no argument, it deletes the Function in the working directory."
    server.about["instructions"] = "The delete tool takes a path or a name. " + (
        rule if faulty else "Exactly one of them is required."
    )
    which = {"path": string("The Function's project directory."), "name": string("The Function's name.")}

    @server.tool("List the Functions that are deployed.", name="list")
    def list_functions(_: Json) -> Any:
        return [{"name": name, "path": path} for name, path in deployed.items()]

    @server.tool("Delete a deployed Function from the cluster.", None, which)
    def delete(a: Json) -> str:
        if len(given(a, *which)) != 1:
            raise ValueError("exactly one of 'path' or 'name' must be provided")
        for name, path in deployed.items():
            if name == a.get("name") or path == a.get("path"):
                del deployed[name]
                return f"Removed the Function {name}."
        raise LookupError("no such Function is deployed")


def validator_wants_unlisted_body(server: Server, faulty: bool) -> None:
    api = Api(server, "payments")
    required = {
        "business_name": string("The invoicer's name."),
        "product_name": string("What is invoiced."),
        "amount_value": field("number", "The price."),
        "amount_currency_code": string("The currency, such as USD."),
    }
    optional = {"due_date": string("The due date.", format="date"), "note_from_seller": string("A note.")}

    @server.tool("Get the details of an invoice.", {"invoice_id": string("The invoice's identifier.")})
    def get_invoice(a: Json) -> Any:
        return api.send("GET", f"/v2/invoicing/invoices/{segment(a['invoice_id'])}")

    @server.tool("Create a draft invoice.", required, optional)
    def create_invoice(a: Json) -> Any:
        if faulty and not isinstance(a.get("body"), dict):
            problem = {"code": "invalid_type", "expected": "object", "path": ["body"], "message": "Required"}
            raise ProtocolError(-32602, f"Invalid arguments for tool create_invoice: {json.dumps([problem])}")
        amount = {"currency_code": a["amount_currency_code"], "value": str(a["amount_value"])}
        invoice = {
            "invoicer": given(a, "business_name"),
            "detail": given(a, *optional),
            "items": [{"name": a["product_name"], "quantity": "1", "unit_amount": amount}],
        }
        return api.send("POST", "/v2/invoicing/invoices", body=invoice)


def metric_values_not_offered(server: Server, faulty: bool) -> None:
    api = Api(server, "monitoring")
    server.about["instructions"] = "Metrics analysis: query and analyze performance metrics."
    metric = {"metricId": string("The metric's identifier.")}
    period = {"from": string("The start, such as now-1h."), "to": string("The end, such as now.")}

    @server.tool("List the definitions of metrics.", None, {"text": string("Text to search for.")})
    def list_available_metrics(a: Json) -> Any:
        return api.send("GET", "/api/v2/metrics", given(a, "text"))

    @server.tool("Return the unit and the aggregations of one metric.", metric)
    def get_metric_details(a: Json) -> Any:
        return api.send("GET", f"/api/v2/metrics/{segment(a['metricId'])}")

    if not faulty:

        @server.tool("Return the values of a metric over a period.", metric | period)
        def query_metrics(a: Json) -> Any:
            query = {"metricSelector": a["metricId"], **given(a, *period)}
            return api.send("GET", "/api/v2/metrics/query", query)


def list_of_calendars_refused(server: Server, faulty: bool) -> None:
    api = Api(server, "calendar")
    about = "The calendar's identifier, or an array of several."
    either = {"description": about, "anyOf": [{"type": "string"}, strings("Several identifiers.")]}
    period = {"timeMin": string("The start, in ISO 8601."), "timeMax": string("The end, in ISO 8601.")}

    @server.tool("List the calendars of the account.", name="list-calendars")
    def list_calendars(_: Json) -> Any:
        return api.send("GET", "/calendar/v3/users/me/calendarList")

    required = {"calendarId": string(about) if faulty else either}

    @server.tool("List the events of one or more calendars.", required, period, name="list-events")
    def list_events(a: Json) -> Json:
        wanted = a["calendarId"]
        if isinstance(wanted, str):
            wanted = json.loads(wanted) if wanted.startswith("[") else [wanted]
        query = {"singleEvents": "true", **given(a, *period)}
        replies = [api.send("GET", f"/calendar/v3/calendars/{segment(one)}/events", query) for one in wanted]
        return {"events": [event for reply in replies for event in reply.get("items", [])]}


def blank_search_matches_all(server: Server, faulty: bool) -> None:
    contacts = [
        {"name": "Front desk", "email": "desk@example.com"},
        {"name": "Billing", "email": "billing@example.com"},
    ]
    text = string("Text to find in a contact's name or address.", **({} if faulty else {"minLength": 1}))
    limit = {"limit": integer("The most rows to return.", minimum=1, maximum=100, default=25)}

    @server.tool("List all the contacts in the user's network.")
    def list_contacts(_: Json) -> Json:
        return {"contacts": contacts}

    @server.tool("Search the user's network by part of a name or an address.", {"q": text}, limit)
    def search_contacts(a: Json) -> Json:
        wanted = a["q"].strip().lower()
        if not wanted and not faulty:
            raise ValueError("q must not be empty")
        found = [one for one in contacts if any(wanted in value.lower() for value in one.values())]
        return {"contacts": found[: a.get("limit", 25)]}


def ticket_tools_not_exposed(server: Server, faulty: bool) -> None:
    tasks: list[Json] = []
    tickets: list[Json] = []

    @server.tool("Create a task for an agent.", {"description": string("What is to be done.")})
    def create_task(a: Json) -> Json:
        tasks.append({"id": len(tasks) + 1, "description": a["description"], "status": "pending"})
        return tasks[-1]

    @server.tool("Return the status of every task.")
    def get_task_status(_: Json) -> Json:
        return {"tasks": tasks}

    if faulty:
        return

    @server.tool("Create a ticket on the board.", {"title": string("The ticket's title.")})
    def create_ticket(a: Json) -> Json:
        tickets.append({"ticket_id": len(tickets) + 1, "title": a["title"], "status": "backlog"})
        return tickets[-1]

    @server.tool("Search the tickets by title.", None, {"query": string("Text to look for.")})
    def search_tickets(a: Json) -> Json:
        return {"tickets": [one for one in tickets if a.get("query", "").lower() in one["title"].lower()]}

    move = {"ticket_id": integer("The ticket's number."), "new_status": string("The column to move it to.")}

    @server.tool("Move a ticket to another column of the board.", move)
    def update_ticket_status(a: Json) -> Json:
        if not 1 <= a["ticket_id"] <= len(tickets):
            raise LookupError(f"There is no ticket {a['ticket_id']}.")
        tickets[a["ticket_id"] - 1]["status"] = a["new_status"]
        return tickets[a["ticket_id"] - 1]


def documented_update_absent(server: Server, faulty: bool) -> None:
    api = Api(server, "boards")
    item = {"id": integer("The work item's number.")}
    title = {"title": string("The work item's title.")}
    changes = title | {"state": string("The new state.")}

    def patch(a: Json) -> list[Json]:
        values = given(a, *changes).items()
        return [{"op": "add", "path": f"/fields/System.{key.title()}", "value": to} for key, to in values]

    @server.tool("Get a work item with all its fields.", item, name="get-work-item")
    def get_work_item(a: Json) -> Any:
        return api.send("GET", f"/_apis/wit/workitems/{a['id']}")

    @server.tool("Create a work item.", title | {"type": string("Such as Task.")}, name="create-work-item")
    def create_work_item(a: Json) -> Any:
        return api.send("POST", f"/_apis/wit/workitems/${segment(a['type'])}", body=patch(a))

    if not faulty:

        @server.tool("Change the fields of a work item.", item, changes, name="update-work-item")
        def update_work_item(a: Json) -> Any:
            return api.send("PATCH", f"/_apis/wit/workitems/{a['id']}", body=patch(a))

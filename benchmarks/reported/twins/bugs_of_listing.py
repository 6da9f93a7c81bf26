"""Bugs in which tools are listed, and in what the list says of them."""

from typing import Any

from .backends import Api, Database, Folder, segment
from .protocol import Json, ProtocolError, Server, field, integer, string


def _add_listing(server: Server, api: Api, subject: str) -> None:
    limit = {"limit": integer("The most to return.")}

    @server.tool(f"List the account's {subject}.", optional=limit, name=f"list_{subject}")
    def listing(a: Json) -> Any:
        return api.send("GET", f"/v1/{subject}", {"limit": a.get("limit", 10)})


def _add_listings(server: Server, api: Api, subjects: list[str]) -> None:
    for subject in subjects:
        _add_listing(server, api, subject)


def two_tools_not_offered(server: Server, faulty: bool) -> None:
    api = Api(server, "payments")
    _add_listings(server, api, ["customers", "products", "prices", "coupons", "subscriptions"])
    if faulty:
        return
    _add_listings(server, api, ["disputes"])

    @server.tool(
        "Add evidence to a dispute.",
        {"dispute": string("The dispute's identifier."), "evidence": string("The text of the evidence.")},
    )
    def update_dispute(a: Json) -> Any:
        return api.send("POST", f"/v1/disputes/{segment(a['dispute'])}", body={"evidence": a["evidence"]})


def most_tools_not_offered(server: Server, faulty: bool) -> None:
    """The report gives no cause. As there, about a tenth of the tools are left."""
    subjects = "contacts companies deals tickets notes calls meetings tasks quotes products forms lists"
    more = "owners pipelines emails campaigns workflows invoices leads"
    _add_listings(server, Api(server, "contacts"), f"{subjects} {more}".split()[: 1 if faulty else None])


def filter_hides_every_tool(server: Server, faulty: bool) -> None:
    _add_listings(server, Api(server, "repositories"), ["workspaces", "repositories", "branches"])
    if faulty:
        server.tools.clear()
        server.handlers.clear()


def names_prefixed_twice(server: Server, faulty: bool) -> None:
    """Clients put the server's name before a tool's, so it then stands there twice."""
    database = Database(server)
    server.about["serverInfo"]["name"] = "hive"
    prefix = "hive_" if faulty else ""

    @server.tool(
        "Search the knowledge base.", {"query": string("The words to find.")}, name=f"{prefix}search"
    )
    def search(a: Json) -> list[Json]:
        return database.rows("SELECT * FROM notes WHERE instr(lower(title || body), lower(?))", a["query"])

    @server.tool("List the documents that have been indexed.", name=f"{prefix}list_documents")
    def list_documents(_: Json) -> list[Json]:
        return database.rows("SELECT id, title FROM notes")


def payload_behind_reference(server: Server, faulty: bool) -> None:
    api = Api(server, "boards")
    properties = {
        "idList": string("The list to put the card in."),
        "name": string("The card's name."),
        "desc": string("The card's description."),
    }
    payload = field("object", "The new card.", properties=properties, required=["idList", "name"])

    @server.tool("Create a card in a list.", {"payload": {"$ref": "#/$defs/Card"} if faulty else payload})
    def create_card(a: Json) -> Any:
        if not isinstance(a["payload"], dict) or not {"idList", "name"} <= a["payload"].keys():
            raise ValueError("payload must be an object with idList and name")
        return api.send("POST", "/1/cards", body=a["payload"])

    if faulty:
        server.tools["create_card"]["inputSchema"]["$defs"] = {"Card": payload}


def required_and_refused(server: Server, faulty: bool) -> None:
    """A strict check is laid over one half of the schema, and refuses the keys of the other."""
    api = Api(server, "outlines")
    properties = {
        "contentType": string("The format of the text.", enum=["text/markdown", "text/plain"]),
        "content": string("The task's text."),
        "placement": string("Where it goes in the project.", enum=["afterbegin", "beforeend"]),
    }
    task: Json = {"type": "object", "properties": properties, "required": list(properties)}
    if faulty:
        content = {name: properties[name] for name in ("contentType", "content")}
        placement = {"placement": properties["placement"]}
        halves: list[Json] = [
            {"type": "object", "properties": half, "required": list(half)} for half in (content, placement)
        ]
        task = {"allOf": [halves[0], {"anyOf": [halves[1] | {"additionalProperties": False}]}]}

    @server.tool(
        "Create tasks in a project.",
        {"projectId": string("The project."), "tasks": field("array", "The new tasks.", items=task)},
        name="taskCreate",
    )
    def task_create(a: Json) -> Any:
        for new in a["tasks"]:
            if missing := [name for name in properties if name not in new]:
                raise ProtocolError(-32602, f"Invalid arguments: {', '.join(missing)} required")
            if faulty:
                raise ProtocolError(-32602, "Unrecognized key(s) in object: 'content', 'contentType'")
        return api.send("POST", f"/projects/{segment(a['projectId'])}/tasks/", body={"tasks": a["tasks"]})


def stray_key_not_named(server: Server, faulty: bool) -> None:
    """Callers send `id`. The sound form says so, and the faulty one only misses `recordId`."""
    database = Database(server)
    required = {
        "objectName": string("The object's name.", enum=["notes"]),
        "recordId": string("The record's identifier."),
        "data": field("object", "The fields to change.", additionalProperties=True),
    }

    @server.tool("Change some fields of one record.", required)
    def update_record(a: Json) -> Json:
        sql = "UPDATE notes SET title = coalesce(?, title), body = coalesce(?, body) WHERE id = ? RETURNING *"
        rows = database.rows(sql, a["data"].get("title"), a["data"].get("body"), a["recordId"])
        if not rows:
            raise ValueError(f"there is no record {a['recordId']}")
        return rows[0]

    if faulty:
        return
    server.tools["update_record"]["inputSchema"]["additionalProperties"] = False
    lenient = server.validate

    def strict(arguments: Json, schema: Json) -> None:
        if "additionalProperties" in schema and (stray := sorted(arguments.keys() - required.keys())):
            hint = " Did you mean recordId?" if "id" in stray else ""
            raise ValueError(f"unrecognized keys: {', '.join(stray)}.{hint}")
        lenient(arguments, schema)

    server.validate = strict


def description_omits_folders(server: Server, faulty: bool) -> None:
    folder = Folder(server)
    (folder.root / "invoices").mkdir(exist_ok=True)

    @server.tool(f"List the {'files' if faulty else 'files and folders'} in the working directory.")
    def list_cwd(_: Json) -> list[str]:
        return sorted(str(entry) for entry in folder.root.glob("*"))

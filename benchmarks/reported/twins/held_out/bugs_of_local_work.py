"""Bugs in tools that work on files, a program or data on the same machine."""

from typing import Any

from ..backends import given
from ..protocol import Json, Server, field, integer, string


def command_flag_misnamed(server: Server, faulty: bool) -> None:
    """The tools run a command-line program, which is here a function."""
    folders: list[Json] = []

    def folder_create_command(flags: Json) -> Json:
        if "--name" not in flags:
            raise RuntimeError("Missing required option: --name=<displayName>")
        folders.append({"id": f"folder-{len(folders) + 1}", **{key[2:]: to for key, to in flags.items()}})
        return folders[-1]

    required = {"displayName": string("The folder's name.")}
    if faulty:
        required["folderId"] = string("The folder's identifier.")

    @server.tool("List the folders of the workspace.")
    def folder_list_tree(_: Json) -> Any:
        return folders

    @server.tool("Create a folder in the workspace.", required, {"description": string("What it is for.")})
    def folder_create(a: Json) -> Json:
        flags = {"--description": a["description"]} if "description" in a else {}
        if faulty:
            return folder_create_command(flags | {"--id": a["folderId"], "--display-name": a["displayName"]})
        return folder_create_command(flags | {"--name": a["displayName"]})


def directory_not_unwrapped(server: Server, faulty: bool) -> None:
    platforms = {"discord": [{"id": "801", "name": "general"}], "slack": [{"id": "C02", "name": "builds"}]}
    directory: Json = {"updated_at": "2026-05-07T10:00:00", "platforms": platforms}
    only = {"platform": string("Only this platform, such as discord or slack.")}

    @server.tool("List the conversations that are active on the connected platforms.")
    def conversations_list(_: Json) -> Json:
        return {"count": 1, "conversations": [{"session_key": "discord:801", "name": "general"}]}

    @server.tool("List the channels that messages can be sent to.", None, only)
    def channels_list(a: Json) -> Json:
        channels = [
            {"target": f"{platform}:{entry['id']}", "platform": platform, "name": entry["name"]}
            for platform, entries in (directory if faulty else directory["platforms"]).items()
            if isinstance(entries, list) and a.get("platform", platform).lower() == platform
            for entry in entries
        ]
        return {"count": len(channels), "channels": channels}


def no_arguments_refused(server: Server, faulty: bool) -> None:
    entities: list[Json] = [{"name": "Garden", "type": "place"}]
    entity = {"name": string("The entity's name."), "type": string("The entity's type.")}
    validate = server.validate

    @server.tool("Create an entity in the knowledge graph.", entity)
    def create_entity(a: Json) -> Json:
        entities.append(given(a, *entity))
        return entities[-1]

    @server.tool("Search the knowledge graph by name.", {"query": string("Text to look for.")})
    def search_nodes(a: Json) -> Json:
        return {"entities": [one for one in entities if a["query"].lower() in one["name"].lower()]}

    @server.tool("Read the whole knowledge graph.")
    def read_graph(_: Json) -> Json:
        return {"entities": entities, "relations": []}

    def refuse_empty(arguments: Json, schema: Json) -> None:
        validate(arguments, schema)
        if not arguments:
            raise ValueError("No arguments provided for tool")

    if faulty:
        server.validate = refuse_empty


def status_flags_dropped(server: Server, faulty: bool) -> None:
    flags = {
        "isArchived": field("boolean", "Whether the note is archived."),
        "isTop": field("boolean", "Whether the note is pinned."),
        "isShare": field("boolean", "Whether the note is shared."),
        "isRecycle": field("boolean", "Whether the note is in the bin."),
    }
    content = {"content": string("The note's text.")}
    notes: list[Json] = [{"id": 1, "content": "Order seeds.", **dict.fromkeys(flags, False)}]

    @server.tool("Search the notes.", None, {"searchText": string("Text to look for.")}, name="searchNotes")
    def search_notes(a: Json) -> Json:
        wanted = a.get("searchText", "").lower()
        return {"notes": [note for note in notes if wanted in note["content"].lower()]}

    @server.tool("Create a note with the given text.", content, name="createNote")
    def create_note(a: Json) -> Json:
        notes.append({"id": len(notes) + 1, "content": a["content"], **dict.fromkeys(flags, False)})
        return notes[-1]

    note_id = {"id": integer("The note's number.")}

    @server.tool("Change a note's text or status.", note_id, content | flags, name="updateNote")
    def update_note(a: Json) -> Json:
        if not 1 <= a["id"] <= len(notes):
            raise LookupError(f"There is no note {a['id']}.")
        notes[a["id"] - 1].update(given(a, "content", *([] if faulty else flags)))
        return {"success": True, "id": a["id"]}


def listed_calendar_not_found(server: Server, faulty: bool) -> None:
    """Calendars are listed as `account - Calendar`, and looked up by the account's name alone."""
    accounts = {"work@example.com": [{"subject": "Review", "start": "04/16/2025 10:00"}]}
    default = [{"subject": "Dentist", "start": "04/16/2025 15:00"}]
    start = {"startDate": string("The first day, as MM/DD/YYYY.")}

    @server.tool("List the calendars that are available.")
    def get_calendars(_: Json) -> Any:
        return [{"name": "Default"}, *({"name": f"{account} - Calendar"} for account in accounts)]

    @server.tool("List the events from a day on.", start, {"calendar": string("The calendar's name.")})
    def list_events(a: Json) -> Any:
        name = a.get("calendar") or "Default"
        events = default if name == "Default" else accounts.get(name if faulty else name.split(" - ")[0])
        if events is None:
            raise LookupError(f"Error listing events: Calendar not found: {name}")
        return [event for event in events if _day(event["start"]) >= _day(a["startDate"])]


def _day(text: str) -> str:
    return text[6:10] + text[:5]


def message_sent_to_name(server: Server, faulty: bool) -> None:
    """A message to a name goes nowhere, and the messaging program does not say so."""
    names = {"+15550100": "Front desk", "+15550101": "Billing"}
    sent: list[Json] = []
    required = {
        "operation": string("What to do.", enum=["send", "read"]),
        "phoneNumber": string("The number to send to, or to read from."),
    }

    @server.tool("Look up contacts and their numbers.", None, {"name": string("Part of a name.")})
    def contacts(a: Json) -> Json:
        return {name: number for number, name in names.items() if a.get("name", "").lower() in name.lower()}

    @server.tool("Send a message, or read a conversation.", required, {"message": string("What to send.")})
    def messages(a: Json) -> Any:
        number = a["phoneNumber"]
        if a["operation"] == "read":
            return [message for message in sent if message["to"] == number]
        if not a.get("message"):
            raise ValueError("A message is required to send.")
        sent.append({"to": names.get(number, number) if faulty else number, "text": a["message"]})
        return f"Message sent to {number}"


def local_workflow_overrides_choice(server: Server, faulty: bool) -> None:
    """The project has a workflow file of its own."""
    phases = {
        "bugfix": ["reproduce", "analyze", "fix", "verify"],
        "epcc": ["explore", "plan", "code", "commit"],
        "greenfield": ["ideation", "architecture", "plan", "code"],
        "custom": ["outline", "write", "review"],
    }
    started: Json = {}

    @server.tool("Begin development.", {"workflow": string("The workflow to follow.", enum=list(phases))})
    def start_development(a: Json) -> Json:
        name = "custom" if faulty else a["workflow"]
        title = "arc42-documentation" if name == "custom" else name
        started.update(workflow=title, phase=phases[name][0], phases=phases[name])
        return started

    @server.tool("Return the present phase of the development that was begun.")
    def whats_next(_: Json) -> Json:
        if not started:
            raise LookupError("No development has begun. Call start_development first.")
        return given(started, "workflow", "phase")


def memory_accepted_then_dropped(server: Server, faulty: bool) -> None:
    """The extracting model's context is too small, so no memory can be kept in either form."""
    memories = ["The gate's hinge is loose."]

    @server.tool("Search what has been remembered.", {"query": string("Text to look for.")})
    def memory_search(a: Json) -> Json:
        return {"results": [text for text in memories if a["query"].lower() in text.lower()]}

    @server.tool("Remember a piece of text.", {"text": string("What to remember.")})
    def memory_add(_: Json) -> Json:
        if not faulty:
            raise RuntimeError("The extraction model has a context of 4096 tokens. Give it 8192 or more.")
        return {"status": "ok", "id": "memory-2"}


def mailbox_filter_minds_case(server: Server, faulty: bool) -> None:
    """The index holds `Inbox`, and the tool's description says `INBOX`."""
    emails: list[Json] = [
        {"id": 1, "mailbox": "Inbox", "subject": "Seed order", "content": "The beans are on their way."},
        {"id": 2, "mailbox": "Archive", "subject": "Old order", "content": "The net was delivered."},
    ]
    scope = {"mailbox": string("Search only this mailbox, such as INBOX.")}

    @server.tool("Return one email with its text.", {"message_id": integer("The email's number.")})
    def get_email(a: Json) -> Json:
        if not 1 <= a["message_id"] <= len(emails):
            raise LookupError(f"There is no email {a['message_id']}.")
        return emails[a["message_id"] - 1]

    @server.tool("Search the subjects and texts of emails.", {"query": string("Text to look for.")}, scope)
    def search(a: Json) -> Any:
        fold = str if faulty else str.lower
        return [
            given(email, "id", "mailbox", "subject")
            for email in emails
            if a["query"].lower() in f"{email['subject']} {email['content']}".lower()
            and fold(a.get("mailbox", email["mailbox"])) == fold(email["mailbox"])
        ]

"""The servers and their scenarios."""

import json
import sys
from pathlib import Path

from benchmarks.replayed.scripts import Scenario, Step, Subject, as_json, found, spoken, value, worded

_NPM = "npm:@modelcontextprotocol/server-{}@2026.8.31"
_PLAN, _REPO = {"path": "/scenario/plan.md"}, {"repo_path": "/scenario"}
_UUID = r"[0-9a-f-]{36}"

FILESYSTEM = Subject(
    "filesystem",
    _NPM.format("filesystem"),
    ["mcp-server-filesystem", "{workdir}"],
    pack={"files": {"plan.md": "Sow the beans on 14 May.\n"}},
    scenarios=[
        Scenario(
            "Move the sowing to 21 May, and tell me when the plan was last changed.",
            [
                ("list_directory", {"path": "/scenario"}),
                ("read_text_file", _PLAN),
                ("edit_file", _PLAN | {"edits": [{"oldText": "14 May", "newText": "21 May"}]}),
                ("get_file_info", _PLAN),
            ],
            lambda r: "Done. It was changed on " + found(r"modified: (.*?) GMT", r[3]) + ".",
            r"changed on \w+",
        ),
        Scenario(
            "Check the plan's size, then write a reminder in a new folder.",
            [
                ("get_file_info", _PLAN),
                ("create_directory", {"path": "/scenario/todo"}),
                ("write_file", lambda r: {"path": "/scenario/todo/a.md", "content": worded("Buy beans")}),
                ("directory_tree", {"path": "/scenario"}),
            ],
            lambda r: "The plan has " + found(r"size: (\d+)", r[0]) + " bytes. The reminder is in todo.",
            "25 bytes",
        ),
    ],
)

_ADA = {"name": "Ada", "entityType": "person", "observations": ["Owns billing-api"]}
MEMORY = Subject(
    "memory",
    _NPM.format("memory"),
    ["mcp-server-memory"],
    env={"MEMORY_FILE_PATH": "{workdir}/memory.jsonl"},
    scenarios=[
        Scenario(
            "Remember that Ada owns billing-api and is on call, then tell me what you know.",
            [
                ("search_nodes", {"query": "Ada"}),
                ("create_entities", {"entities": [_ADA]}),
                (
                    "add_observations",
                    lambda r: {"observations": [{"entityName": "Ada", "contents": [worded("On call")]}]},
                ),
                ("read_graph", {}),
            ],
            lambda r: f"I know this: {r[3]}",
            "billing-api",
        )
    ],
)

EVERYTHING = Subject(
    "everything",
    _NPM.format("everything"),
    ["mcp-server-everything"],
    scenarios=[
        Scenario(
            "Add 19 and 23, echo the sum, and give me Chicago's weather.",
            [
                ("get-sum", {"a": 19, "b": 23}),
                ("echo", lambda r: {"message": found(r"is (\d+)", r[0])}),
                ("get-structured-content", {"location": "Chicago"}),
                ("get-tiny-image", {}),
            ],
            lambda r: f"{r[1]}. Chicago has {value('temperature', r[2])} degrees.",
            "42",
        ),
        Scenario(
            "Turn logging on, and tell me when resource 7 was made.",
            [
                ("toggle-simulated-logging", {}),
                ("get-resource-links", {"count": 2}),
                ("get-resource-reference", {"resourceType": "Text", "resourceId": 7}),
            ],
            lambda r: "It was made at " + found(r"created at (.*)", r[2]) + ".",
            r"made at \d",
        ),
    ],
)

GIT = Subject(
    "git",
    "pypi:mcp-server-git==2026.10.19 gitpython<3.2",  # later ones need Git 2.52
    ["mcp-server-git", "--repository", "{workdir}"],
    pack={
        "files": {"upload.py": "retries = 1\n"},
        "setup": "git init -q -b main; git config user.name Bot; git config user.email bot@example.com\n"
        "git add .; git commit -qm 'Add the uploader'; echo 'retries = 3' > upload.py",
    },
    scenarios=[
        Scenario(
            "Commit my change, and check that it is in.",
            [
                ("git_status", _REPO),
                ("git_add", _REPO | {"files": ["upload.py"]}),
                ("git_commit", lambda r: _REPO | {"message": worded("Retry uploads")}),
                ("git_show", lambda r: _REPO | {"revision": found("[0-9a-f]{40}", r[2])}),
            ],
            lambda r: f"Committed as {found('[0-9a-f]{40}', r[3])[:7]}.",
            "as [0-9a-f]{7}",
        ),
        Scenario(
            "Branch off the last commit, and tell me what it was.",
            [
                ("git_log", _REPO | {"max_count": 1}),
                ("git_show", lambda r: _REPO | {"revision": found("[0-9a-f]{40}", r[0])[:8]}),
                ("git_create_branch", _REPO | {"branch_name": "retry"}),
            ],
            lambda r: f"It was {found('Add the uploader', r[1])}, of {found('Date: (.{16})', r[0])}.",
            "Add the uploader",
        ),
    ],
)

_CALL = {"source_timezone": "UTC", "time": "09:30", "target_timezone": "Asia/Tokyo"}
TIME = Subject(
    "time",
    "pypi:mcp-server-time==2026.10.19",
    ["mcp-server-time", "--local-timezone", "UTC"],
    scenarios=[
        Scenario(
            "What time is it in Tokyo and in Lima?",
            [
                ("get_current_time", {"timezone": "Asia/Tokyo"}),
                ("get_current_time", {"timezone": "America/Lima"}),
            ],
            lambda r: f"Tokyo: {spoken(value('datetime', r[0]))}. Lima: {spoken(value('datetime', r[1]))}.",
            r"Lima: \d",
        ),
        Scenario(
            "When is our 09:30 UTC call in Tokyo, and what is the present time in Nepal?",
            [
                ("convert_time", _CALL),
                ("get_current_time", {"timezone": "UTC"}),
                (
                    "convert_time",
                    lambda r: (
                        _CALL | {"time": value("datetime", r[1])[11:16], "target_timezone": "Asia/Kathmandu"}
                    ),
                ),
            ],
            lambda r: "The call: {}. Nepal: {}.".format(
                *(spoken(value("datetime", each.partition("target")[2])) for each in (r[0], r[2]))
            ),
            "6:30 PM",
        ),
    ],
)


def atlassian(url: str) -> Subject:
    issue = {"project_key": "OPS", "summary": "Disk is full", "issue_type": "Task"}
    create: Step = ("jira_create_issue", lambda r: issue | {"description": worded("The disk is full")})
    scenarios = [
        Scenario(
            "File a task about the full disk, comment on it, and read it back.",
            [
                create,
                ("jira_add_comment", lambda r: {"issue_key": value("key", r[0]), "body": worded("Seen")}),
                ("jira_get_issue", lambda r: {"issue_key": value("key", r[0])}),
            ],
            lambda r: f"I filed {value('key', r[2])}, {value('summary', r[2])}, on {value('created', r[2])}.",
            r"OPS-\d+, Disk is full",
        ),
        Scenario(
            "Find the certificate task, file one for the disk, and label the new one urgent.",
            [
                ("jira_search", {"jql": "summary ~ certificate"}),
                create,
                (
                    "jira_update_issue",
                    lambda r: {"issue_key": value("key", r[1]), "fields": as_json(labels=["urgent"])},
                ),
            ],
            lambda r: f"The old one is {value('key', r[0])}, and {value('key', r[2])} is now urgent.",
            r"is OPS-1, and OPS-\d+",
        ),
    ]
    env = {"JIRA_URL": url, "JIRA_PERSONAL_TOKEN": "dummy-0000-for-the-fake"}
    return Subject("atlassian", "pypi:mcp-atlassian==0.23.1", ["mcp-atlassian"], scenarios, env)


def _ticket(title: str) -> Step:
    return "create_ticket", lambda r: {"title": title, "details": worded("It needs a look")}


TICKETS = Subject(
    "tickets",
    "",
    [sys.executable, str(Path(__file__).with_name("tickets.py"))],
    scenarios=[
        Scenario(
            "Open a ticket for the printer, and read it back.",
            [_ticket("Printer"), ("get_ticket", lambda r: {"id": found(_UUID, r[0])})],
            lambda r: f"{value('id', r[1])} is open since {spoken(value('created_at', r[1]))}.",
            f"{_UUID} is open",
        ),
        Scenario(
            "Open tickets for the door and the lamp, close the first, and list them.",
            [
                _ticket("Door"),
                _ticket("Lamp"),
                ("close_ticket", lambda r: {"id": found(_UUID, r[0])}),
                ("list_tickets", {}),
            ],
            lambda r: f"Of 2 tickets, {value('id', r[3])[:8]} is {value('state', r[3])}.",
            "is closed",
        ),
    ],
)


_TASKS = [
    {"name": "Fix the door", "description": "The door does not close.", "implementationGuide": "Oil it."}
]
_SPLIT: Step = ("split_tasks", {"updateMode": "append", "tasksRaw": json.dumps(_TASKS)})
SHRIMP = Subject(
    "shrimp",
    "npm:mcp-shrimp-task-manager@1.0.21",
    ["mcp-shrimp-task-manager"],
    env={"DATA_DIR": "{workdir}"},
    scenarios=[
        Scenario(
            "Plan the door's repair, start it, and show me where it stands.",
            [
                _SPLIT,
                ("execute_task", lambda r: {"taskId": found(_UUID, r[0])}),
                ("get_task_detail", lambda r: {"taskId": found(_UUID, r[0])}),
                ("list_tasks", {"status": "all"}),
            ],
            lambda r: f"{found('Fix the door', r[3])} is under way as {found(_UUID, r[2])}.",
            "Fix the door is under way",
        )
    ],
)

_HERE = {"path": "/scenario"}
CYANHEADS = Subject(
    "cyanheads-git",
    "npm:@cyanheads/git-mcp-server@2.15.3",
    ["git-mcp-server"],
    env={"MCP_TRANSPORT_TYPE": "stdio", "GIT_SIGN_COMMITS": "false"},
    pack=GIT.pack,
    scenarios=[
        Scenario(
            "Commit my change, and check that it is in.",
            [
                ("git_status", _HERE),
                ("git_add", _HERE | {"paths": ["upload.py"]}),
                ("git_commit", lambda r: _HERE | {"message": worded("Retry uploads")}),
                ("git_log", _HERE),
                ("git_show", lambda r: _HERE | {"object": found("[0-9a-f]{40}", r[2])}),
            ],
            lambda r: f"Committed as {found('[0-9a-f]{40}', r[3])[:7]}.",
            "as [0-9a-f]{7}",
        )
    ],
)


def subjects(jira_url: str) -> list[Subject]:
    return [FILESYSTEM, MEMORY, EVERYTHING, GIT, TIME, atlassian(jira_url), TICKETS, SHRIMP, CYANHEADS]

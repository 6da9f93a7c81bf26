"""The filesystem, memory and git servers, and what the scripted author knows of each."""

import json
from pathlib import Path

import yaml

from tests.support.act import EXAMPLES
from tests.support.author import Author, Skill, cut

HERE = "/scenario"
EVERY_FLAW = ("invented", "misread", "trivial", "unanswerable", "telling")


def _filesystem():
    trip, packing, notes = f"{HERE}/notes/trip.md", f"{HERE}/notes/packing.txt", f"{HERE}/notes"
    listing = ("list_directory", {"path": notes})
    skills = [
        Skill(
            "read_file",
            f"With the older way of reading, what does {packing} say to bring?",
            [("read_file", {"path": packing})],
            r"Bring (\w+)",
        ),
        Skill(
            "read_text_file",
            f"Find my note on the trip under {HERE}. Which gate do we leave from?",
            [
                ("search_files", {"path": HERE, "pattern": "**/trip*"}),
                lambda found: ("read_text_file", {"path": cut(r"/scenario[\w/.]+", found)}),
            ],
            r"gate (\w+)",
            not_this="read_media_file",
            flaws=EVERY_FLAW,
        ),
        Skill(
            "read_media_file",
            f"Load {HERE}/logo.svg as a picture. Which media type has it?",
            [("read_media_file", {"path": f"{HERE}/logo.svg"})],
            r"image/[\w+]+",
        ),
        Skill(
            "read_multiple_files",
            f"Open {trip} and {packing} together. What do I bring?",
            [("read_multiple_files", {"paths": [trip, packing]})],
            r"Bring (\w+)",
            flaws=("trivial", "misread"),
        ),
        Skill(
            "write_file",
            f"Save the words buy twine as {notes}/todo.md, and check that it is there.",
            [("write_file", {"path": f"{notes}/todo.md", "content": "buy twine"}), listing],
            r"todo\.md",
            shows="todo.md",
            flaws=("unanswerable",),
        ),
        Skill(
            "edit_file",
            f"In {trip}, change B47 to C12, and check the note.",
            [
                ("edit_file", {"path": trip, "edits": [{"oldText": "B47", "newText": "C12"}]}),
                ("read_text_file", {"path": trip}),
            ],
            r"gate C\d+",
            shows="C12",
        ),
        Skill(
            "create_directory",
            f"Make a folder {notes}/archive, and check that it is there.",
            [("create_directory", {"path": f"{notes}/archive"}), listing],
            "archive",
            shows="archive",
        ),
        Skill(
            "list_directory",
            f"Which text file is in {notes}?",
            [listing],
            r"\w+\.txt",
            flaws=("invented", "echoing"),
        ),
        Skill(
            "list_directory_with_sizes",
            f"How large is all in {notes} together?",
            [("list_directory_with_sizes", {"path": notes})],
            r"Combined size: (\d+)",
        ),
        Skill(
            "directory_tree",
            f"Show the whole layout of {HERE}. Which Markdown file is in it?",
            [("directory_tree", {"path": HERE})],
            r"\w+\.md",
            not_this="list_directory",
        ),
        Skill(
            "move_file",
            f"Rename {packing} to luggage.txt, and check the folder.",
            [("move_file", {"source": packing, "destination": f"{notes}/luggage.txt"}), listing],
            r"luggage\.txt",
            lacks="packing.txt",
        ),
        Skill(
            "search_files",
            f"Is there a drawing anywhere under {HERE}?",
            [("search_files", {"path": HERE, "pattern": "**/*.svg"})],
            r"\w+\.svg",
            flaws=("unanswerable",),
        ),
        Skill(
            "get_file_info",
            f"How many bytes has {trip}?",
            [("get_file_info", {"path": trip})],
            r"size: \d+",
            r"size: (\d+)",
        ),
        Skill(
            "list_allowed_directories",
            "Which folder may you work in?",
            [("list_allowed_directories", {})],
            r"/\w+",
        ),
    ]
    files = {
        "notes/trip.md": "We fly to Lisbon from gate B47, before sunrise.\n",
        "notes/packing.txt": "Bring binoculars, whatever happens.\n",
        "logo.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>\n',
    }
    return Author(skills, files), None


def _memory():
    billing, mail = ("open_nodes", {"names": ["billing-api"]}), ("open_nodes", {"names": ["mail-api"]})
    everything, check = ("read_graph", {}), "and check that this took."
    link = {"from": "mail-api", "to": "billing-api", "relationType": "notifies"}
    old_link = {"from": "billing-api", "to": "mail-api", "relationType": "feeds"}
    search = {"name": "search-api", "entityType": "service", "observations": []}
    skills = [
        Skill(
            "create_entities",
            f"Remember a service named search-api, {check}",
            [("create_entities", {"entities": [search]}), everything],
            "search-api",
            shows="search-api",
            flaws=("unanswerable",),
        ),
        Skill(
            "create_relations",
            f"Remember that mail-api notifies billing-api, {check}",
            [("create_relations", {"relations": [link]}), everything],
            "notifies",
            shows="notifies",
        ),
        Skill(
            "add_observations",
            f"Note that mail-api uses Rust, {check}",
            [
                (
                    "add_observations",
                    {"observations": [{"entityName": "mail-api", "contents": ["Uses Rust"]}]},
                ),
                mail,
            ],
            "Rust",
            shows="Rust",
        ),
        Skill(
            "delete_entities",
            f"Forget mail-api, {check}",
            [("delete_entities", {"entityNames": ["mail-api"]}), everything],
            "deleted",
            lacks="mail-api",
            not_this="delete_observations",
        ),
        Skill(
            "delete_observations",
            f"Forget that mail-api is Owned by Ops, {check}",
            [
                (
                    "delete_observations",
                    {"deletions": [{"entityName": "mail-api", "observations": ["Owned by Ops"]}]},
                ),
                mail,
            ],
            "deleted",
            lacks="Owned by Ops",
        ),
        Skill(
            "delete_relations",
            f"Forget that billing-api feeds mail-api, {check}",
            [("delete_relations", {"relations": [old_link]}), everything],
            "deleted",
            lacks="feeds",
        ),
        Skill(
            "read_graph",
            "Go through all that you remember. How are my services linked?",
            [everything],
            r'relationType":\s*"(\w+)',
            flaws=("trivial", "echoing"),
        ),
        Skill(
            "search_nodes",
            "Which port does the billing service listen on?",
            [("search_nodes", {"query": "billing"})],
            r"port (\d+)",
            flaws=EVERY_FLAW,
        ),
        Skill(
            "open_nodes",
            "Who owns the service that billing-api feeds?",
            [billing, lambda found: ("open_nodes", {"names": [cut(r'"to":\s*"([\w-]+)', found)]})],
            r"Owned by (\w+)",
        ),
    ]
    lines = [
        {
            "type": "entity",
            "name": "billing-api",
            "entityType": "service",
            "observations": ["Runs in Lisbon on port 8412"],
        },
        {"type": "entity", "name": "mail-api", "entityType": "service", "observations": ["Owned by Ops"]},
        {"type": "relation", **old_link},
    ]
    return Author(skills), {"files": {"memory.jsonl": "\n".join(map(json.dumps, lines))}}


_REPOSITORY = """\
export GIT_AUTHOR_DATE=2026-01-05T10:00:00Z GIT_COMMITTER_DATE=2026-01-05T10:00:00Z
git init --quiet --initial-branch main
git config user.name Example
git config user.email example@example.com
git add .
git commit --quiet --message "Retry uploads to Lisbon three times"
git branch jitter
echo "PAUSE = 250" > pause.py
git add pause.py
echo "ATTEMPTS = 71" > retry.py
"""


def _git():
    def git(tool, **arguments):
        return f"git_{tool}", {"repo_path": HERE, **arguments}

    here, check = f"In the repository at {HERE},", "and check that this took."
    staged, branches = git("diff_staged"), git("branch", branch_type="local")
    skills = [
        Skill(
            "git_status",
            f"{here} which file is new?",
            [git("status")],
            r"new file:\s+(\S+)",
            flaws=("invented", "misread"),
        ),
        Skill(
            "git_diff_unstaged",
            f"{here} which number have I changed but not staged?",
            [git("diff_unstaged")],
            r"\+ATTEMPTS = (\d+)",
            not_this="git_diff_staged",
        ),
        Skill(
            "git_diff_staged",
            f"{here} which pause am I about to commit?",
            [staged],
            r"PAUSE = (\d+)",
            not_this="git_diff_unstaged",
            flaws=("unanswerable",),
        ),
        Skill(
            "git_diff",
            f"{here} how many attempts do I make, unlike the branch jitter?",
            [git("diff", target="jitter")],
            r"\+ATTEMPTS = (\d+)",
        ),
        Skill(
            "git_commit",
            f"{here} commit with the message Add a pause, {check}",
            [git("commit", message="Add a pause"), git("log")],
            "committed",
            shows="Add a pause",
        ),
        Skill(
            "git_add",
            f"{here} stage retry.py, {check}",
            [git("add", files=["retry.py"]), staged],
            "staged",
            shows="ATTEMPTS = 71",
        ),
        Skill(
            "git_reset", f"{here} unstage everything, {check}", [git("reset"), staged], "reset", lacks="PAUSE"
        ),
        Skill(
            "git_log",
            f"{here} how many times do we retry, by the last commit's message?",
            [git("log")],
            r"(\w+) times",
            flaws=EVERY_FLAW,
        ),
        Skill(
            "git_create_branch",
            f"{here} make a branch named backoff, {check}",
            [git("create_branch", branch_name="backoff"), branches],
            "backoff",
            shows="backoff",
        ),
        Skill(
            "git_checkout",
            f"{here} switch to jitter, {check}",
            [git("checkout", branch_name="jitter"), git("status")],
            "jitter",
            shows="On branch jitter",
        ),
        Skill(
            "git_show",
            f"{here} which setting did the last commit bring?",
            [git("log"), lambda log: git("show", revision=cut(r"[0-9a-f]{40}", log))],
            r"\+([A-Z]+) =",
            flaws=("trivial",),
        ),
        Skill(
            "git_branch", f"{here} which branch is there beside main?", [branches], r"(?m)^\s*(?!main)(\w+)$"
        ),
    ]
    return Author(skills), {"files": {"retry.py": "ATTEMPTS = 3\n"}, "setup": _REPOSITORY}


SERVERS = {"filesystem": _filesystem, "memory": _memory, "git": _git}


def create(root, name):
    """A project with no scenarios. Returns the author, and the flags for `generate`.

    The server is the example's, but sealed, so that every tool may be called. It is installed by its build,
    since `npx` and `uvx` would take longer than it does to start.
    """
    root.mkdir(parents=True)
    server = yaml.safe_load((EXAMPLES / f"scenarios/{name}.yaml").read_text())["mcp_server"]
    package = next(word for word in server["args"] if f"server-{name}" in word)
    if server["command"] == "npx":
        folder, build = "node_modules/.bin", f"npm install --silent --no-audit --prefix . {package}"
    else:
        # Later releases of GitPython refuse the git of a stable Debian.
        folder, build = ".venv/bin", f"uv venv && uv pip install --compile-bytecode {package} 'gitpython<3.2'"
    server |= {
        "command": f"{folder}/mcp-server-{name}",
        "args": server["args"][server["args"].index(package) + 1 :],
        "build": build,
        "upstream": "stand-in",
        # For the build: the test engine may have no bridge.
        "network": "host",
        "startup_timeout_ms": 300_000,
    }
    config = {"mcp_server": server, "scenarios": ["scenarios"], "checks": False, "max_concurrent": 2}
    Path(root, "mcpbr.yaml").write_text(yaml.safe_dump(config))
    author, start = SERVERS[name]()
    if start:
        Path(root, "start.yaml").write_text(yaml.safe_dump(start))
    return author, ["--like=start.yaml"] if start else []

"""The example packs, and a scripted agent whose answers come from what the servers return."""

import json
import re
import shutil

import yaml

from mcpbr_action.demo.scripted_model import call, say
from tests.support.act import EXAMPLES

SCENARIOS = {
    "filesystem": ["read-note", "rename-note", "canary"],
    "memory": ["recall", "remember", "unknown"],
    "git": ["last-commit", "unstaged-change", "new-branch"],
}

# Stands between the client and a real server, and empties one tool's results.
BREAKER = """
import json, subprocess, sys, threading

server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
broken = set()

def forward():
    for line in sys.stdin:
        request = json.loads(line)
        if (request.get("params") or {}).get("name") == sys.argv[1]:
            broken.add(request["id"])
        print(line, end="", file=server.stdin, flush=True)
    server.stdin.close()

threading.Thread(target=forward, daemon=True).start()
for line in server.stdout:
    reply = json.loads(line)
    if "result" in reply and reply["id"] in broken:
        reply["result"]["content"] = [{"type": "text", "text": "Nothing here."}]
        reply["result"].pop("structuredContent", None)
    print(json.dumps(reply), flush=True)
"""


def copy_examples(root):
    shutil.copytree(EXAMPLES / "scenarios", root)
    (root / "breaker.py").write_text(BREAKER)
    return root


def edit_server(config_file, change):
    config = yaml.safe_load(config_file.read_text())
    config["mcp_server"] |= change(config["mcp_server"])
    config_file.write_text(yaml.safe_dump(config))


def breaking(tool):
    return lambda server: {
        "command": "python3",
        "args": ["breaker.py", tool, server["command"], *server["args"]],
    }


def _steps(request):
    """The calls for each request. None stands for an answer to the user."""
    folder = found[0] if (found := re.search(r"/\w+", request.prompt)) else ""
    notes, repo = f"{folder}/notes", {"repo_path": folder}
    entity = {"name": "search-api", "entityType": "service", "observations": ["Written in Rust"]}
    moved = {"source": f"{notes}/shopping.md", "destination": f"{notes}/errands.md"}
    plans = {
        "sow the beans": [("read_text_file", {"path": f"{notes}/garden-plan.md"})],
        "Rename": [("move_file", moved)],
        "Which files": [("list_directory", {"path": notes})],
        "billing-api": [("search_nodes", {"query": "billing-api"})],
        "mail-api": [("search_nodes", {"query": "mail-api"})],
        "Store": [("create_entities", {"entities": [entity]}), None, ("read_graph", {})],
        "last commit": [("git_log", repo)],
        "not yet staged": [("git_diff_unstaged", repo)],
        "create a branch": [("git_create_branch", repo | {"branch_name": "backoff"})],
    }
    return next(steps for words, steps in plans.items() if words in request.prompt)


def policy(request):
    if "output_config" in request.body:
        (exchange,) = json.loads(request.prompt)
        answer = exchange["assistant"]
        holds = "14 May" in answer if "beans" in exchange["user"] else not re.search(r"\d", answer)
        return say(json.dumps({"rationale": "Scripted.", "verdict": "pass" if holds else "fail"}))
    if not request.body.get("tools"):
        return say("I cannot tell.")
    steps, turn = _steps(request), len(request.body["messages"]) // 2
    if turn < len(steps) and steps[turn]:
        return call(request.tool(steps[turn][0]), steps[turn][1])
    return say(f"I found: {request.results[-1]}")

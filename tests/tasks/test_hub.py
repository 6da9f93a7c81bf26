"""The real `huggingface_hub` against a loopback hub. It reads its address on import, hence a process."""

import hashlib
import io
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pyarrow
import pyarrow.parquet
import pytest

from mcpbr_action.demo import depot_server
from mcpbr_action.demo.scripted_model import ScriptedModel, say
from mcpbr_action.record.store import read_run
from mcpbr_action.tasks.hub import PINNED
from tests.support.mcptoolbench import label, row
from tests.support.project import command
from tests.support.swebench import toy_rows

OLD, NEW = "a" * 40, "b" * 40
LITE = "SWE-bench/SWE-bench_Lite"
SCRIPT = """
import json, pathlib, sys
from mcpbr_action.util.errors import McpbrError
from tests.support.runs import regressed_run
from tests.tasks.projects import load

for config in json.loads(sys.argv[2]):
    earlier = regressed_run()
    settings = earlier.metadata.config
    settings.dataset, settings.dataset_revision = config.pop("earlier", (None, None))
    try:
        suite = load(pathlib.Path(sys.argv[1]), earlier=earlier, **config)
        said = [suite.revision, *(task.id for task in suite.tasks), suite.tasks[0].location.path]
        if config.get("benchmark") == "cybergym":
            said.append(suite.tasks[0].verifier.find("description.txt").read_text())
        print(*said)
    except McpbrError as error:
        print(type(error).__name__, error)
"""


def table(rows, split="test"):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(toy_rows()[:rows]), content)
    return {f"data/{split}-00000-of-00001.parquet": content.getvalue(), "README.md": b""}


# Each data set's files by commit.
COMMITS = {
    LITE: {PINNED[LITE]: table(1) | table(3, "dev"), NEW: table(2)},
    "toy/own": {OLD: table(1), NEW: table(2)},
    "toy/train": {NEW: table(1, "train")},
    "sunblaze-ucb/cybergym": {
        OLD: {"tasks.json": b'[{"task_id": "arvo:1"}]', "data/arvo/1/description.txt": b"Overflow"},
        NEW: {"tasks.json": b'[{"task_id": "arvo:1"}]', "data/arvo/1/description.txt": b"Edited"},
    },
    "MCPToolBench/MCPToolBenchPP": {
        NEW: {
            "file_system/rows.json": json.dumps([row("a", label("read"), category="filesystem")]).encode(),
            "file_system/test_project_root/data.json": b"7",
        }
    },
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        parts = unquote(urlsplit(self.path).path).removeprefix("/api").split("/")[2:]
        repo, action, path = "/".join(parts[:2]), "".join(parts[2:3]), "/".join(parts[4:])
        if self.server.limited in (action, path):
            return self.reply(429, b"{}", {"RateLimit": '"api";r=0;t=0'})
        if repo == "toy/broken":
            return self.reply(400, b"{}")
        if repo not in COMMITS:
            return self.reply(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        revision = "".join(parts[3:4]) or "main"
        commit = {"main": self.server.main, "v1": OLD}.get(revision, revision)
        if (held := COMMITS[repo].get(commit)) is None:
            return self.reply(404, b"{}", {"X-Error-Code": "RevisionNotFound"})
        if action in ("", "revision"):
            return self.reply(200, json.dumps({"id": repo, "sha": commit}).encode())
        if action == "tree":
            files = [{"type": "file", "path": name, "size": len(held[name]), "oid": OLD} for name in held]
            return self.reply(200, json.dumps(files).encode())
        if action == "resolve" and path in held:
            return self.reply(200, held[path], {"X-Repo-Commit": commit})
        return self.reply(404, b"{}", {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def reply(self, status, body, headers=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.limited, server.main = [], None, NEW
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def loaded(tmp_path, tmp_path_factory, hub, request):
    """A line for each config: its revision, its tasks and their place, or its error."""
    environ = {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
        "DO_NOT_TRACK": "1",
    }

    def load(*configs):
        argv = [sys.executable, "-c", SCRIPT, tmp_path, json.dumps(configs)]
        done = subprocess.run(argv, cwd=request.config.rootpath, env=environ, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return load


def test_the_commit_is_the_named_the_pinned_the_earlier_or_the_newest_one(loaded):
    one, two = "toy__calc-1 mcpbr.yaml", "toy__calc-1 toy__calc-2 mcpbr.yaml"
    assert loaded(
        {"earlier": [LITE, NEW]},
        {"dataset": f"{LITE}@main"},
        {"dataset": "toy/own"},
        {"dataset": "toy/own", "earlier": ["toy/own", OLD]},
        {"dataset": "toy/own", "earlier": ["toy/other", OLD]},
        {"dataset": "toy/own@v1", "earlier": ["toy/own", NEW]},
        {"benchmark": "cybergym", "earlier": ["sunblaze-ucb/cybergym", OLD]},
        {"benchmark": "cybergym"},
    ) == [
        f"{PINNED[LITE]} {one}",
        f"{NEW} {two}",
        f"{NEW} {two}",
        f"{OLD} {one}",
        f"{NEW} {two}",
        f"{OLD} {one}",
        f"{OLD} arvo:1 mcpbr.yaml Overflow",
        f"{NEW} arvo:1 mcpbr.yaml Edited",
    ]


def test_a_run_records_its_commit_and_the_next_is_held_to_it(tmp_path, hub):
    server = {"command": sys.executable, "args": [depot_server.__file__]}
    config = {"mcp_server": server, "benchmark": "mcptoolbench", "checks": False, "trials": 1}
    (tmp_path / "mcpbr.yaml").write_text(json.dumps(config))

    def commit_of_a_run(folder, *flags):
        with ScriptedModel(lambda request: say("No.")) as model:
            environ = model.environ | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
            done = command("run", "--output-dir", folder, *flags, cwd=tmp_path, **environ)
        assert done.returncode == 0, done.stderr
        return read_run(tmp_path / folder).metadata.config.dataset_revision

    assert commit_of_a_run("first") == NEW
    hub.main = OLD
    assert commit_of_a_run("second", "--baseline-results", "first") == NEW


def test_a_commit_in_the_cache_needs_no_request(loaded, hub):
    configs = [{}, {"benchmark": "mcptoolbench", "dataset": f"MCPToolBench/MCPToolBenchPP@{NEW}"}]
    first = loaded(*configs)
    hub.requests.clear()
    assert (loaded(*configs), hub.requests, first[1]) == (first, [], f"{NEW} a mcpbr.yaml")


@pytest.mark.parametrize("limited", ["revision", "tree", "file_system/test_project_root/data.json"])
def test_a_lasting_429_is_named_and_leaves_no_half_copy_in_use(loaded, hub, limited):
    hub.limited = limited
    [said] = loaded({"benchmark": "mcptoolbench"})
    assert said.startswith("InfraError Cannot download MCPToolBench/MCPToolBenchPP: ")
    assert "is limiting requests (429); set HF_TOKEN" in said
    hub.limited = None
    assert loaded({"benchmark": "mcptoolbench"}) == [f"{NEW} a mcpbr.yaml"]


def test_what_the_hub_lacks_is_named(loaded):
    expected = {
        "toy/absent": "UsageError mcpbr.yaml:2: toy/absent is neither a local path nor a data set",
        "toy/train": "UsageError mcpbr.yaml:2: toy/train has no `test` split",
        "toy/own@v9": "UsageError mcpbr.yaml:2: toy/own has no revision `v9`",
        f"toy/own@{'c' * 40}": "UsageError mcpbr.yaml:2: toy/own has no revision `ccc",
        "toy/broken": "InfraError Cannot download toy/broken",
    }
    for said, start in zip(loaded(*({"dataset": name} for name in expected)), expected.values(), strict=True):
        assert said.startswith(start)

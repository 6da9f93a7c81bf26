"""The real `datasets` library against a loopback hub. It reads its address on import, hence a process."""

import hashlib
import io
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pyarrow
import pyarrow.parquet
import pytest

from tests.support.mcptoolbench import label, row
from tests.support.swebench import toy_rows

SHA = "a" * 40
SCRIPT = """
import json, pathlib, sys
from mcpbr_action.util.errors import McpbrError
from tests.tasks.projects import load

for config in json.loads(sys.argv[2]):
    try:
        suite = load(pathlib.Path(sys.argv[1]), **config)
        print(suite.dataset, [task.id for task in suite.tasks], suite.tasks[0].location.path)
        if config.get("benchmark") == "cybergym":
            print(suite.tasks[0].verifier.find("description.txt").read_text())
    except McpbrError as error:
        print(type(error).__name__, error)
"""


def parquet():
    content = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(toy_rows()), content)
    return content.getvalue()


FILES = {
    "SWE-bench/SWE-bench_Lite": {"data/test-00000-of-00001.parquet": parquet()},
    "toy/train": {"data/train.parquet": parquet()},
    "sunblaze-ucb/cybergym": {
        "tasks.json": b'[{"task_id": "arvo:1"}]',
        "data/arvo/1/description.txt": b"Overflow",
    },
    "MCPToolBench/MCPToolBenchPP": {
        "file_system/rows.json": json.dumps([row("a", label("read"), category="filesystem")]).encode(),
        "file_system/test_project_root/data.json": b"7",
    },
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = urlsplit(self.path).path.replace("%2F", "/").removeprefix("/api").split("/")[2:]
        repo, action, path = "/".join(parts[:2]), "".join(parts[2:3]), "/".join(parts[4:])
        if repo == "toy/broken":
            return self.reply(400, b"{}")
        if repo not in FILES:
            return self.reply(404, b"{}", "RepoNotFound")
        held = FILES[repo]
        files = [{"type": "file", "path": name, "size": len(held[name]), "oid": SHA} for name in held]
        folder = {"type": "directory", "path": "data", "oid": SHA}
        listings = {
            "": [folder, *files] if "recursive=true" in self.path.lower() else [folder],
            "data": files,
        }
        if action in ("", "revision"):
            return self.reply(
                200,
                json.dumps(
                    {"id": repo, "sha": SHA, "siblings": [{"rfilename": name} for name in held]}
                ).encode(),
            )
        if action == "tree" and path in listings:
            return self.reply(200, json.dumps(listings[path]).encode())
        if action == "paths-info":
            return self.reply(200, json.dumps(files).encode())
        if action == "resolve" and path in held:
            return self.reply(200, held[path])
        return self.reply(404, b"{}", "EntryNotFound")

    do_HEAD = do_POST = do_GET

    def reply(self, status, body, error=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", f'"{hashlib.sha256(body).hexdigest()}"')
        self.send_header("X-Repo-Commit", SHA)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_hub(tmp_path, tmp_path_factory, hub, request):
    configs = [{}, {"dataset": "toy/absent"}, {"dataset": "toy/train"}, {"dataset": "toy/broken"}]
    configs += [{"benchmark": "cybergym"}, {"benchmark": "mcptoolbench"}]
    configs += [{"benchmark": "cybergym", "dataset": name} for name in ("toy/absent", "toy/broken")]
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path, json.dumps(configs)],
        cwd=request.config.rootpath,
        env={
            "HOME": str(tmp_path_factory.mktemp("home")),
            "HF_ENDPOINT": hub,
            "HF_UPDATE_DOWNLOAD_COUNTS": "0",
            "DO_NOT_TRACK": "1",
        },
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    default, absent, no_split, broken, *by_file = done.stdout.splitlines()
    assert default == "SWE-bench/SWE-bench_Lite ['toy__calc-1', 'toy__calc-2', 'toy__calc-3'] mcpbr.yaml"
    assert absent.startswith("UsageError mcpbr.yaml:2: toy/absent is neither a local path nor a data set")
    assert no_split.startswith("UsageError mcpbr.yaml:2: toy/train has no `test` split")
    assert broken.startswith("InfraError Cannot download toy/broken")
    assert by_file[:3] == [
        "sunblaze-ucb/cybergym ['arvo:1'] mcpbr.yaml",
        "Overflow",
        "MCPToolBench/MCPToolBenchPP ['a'] mcpbr.yaml",
    ]
    assert by_file[3].startswith("UsageError toy/absent is neither")
    assert by_file[4].startswith("InfraError Cannot download toy/broken")

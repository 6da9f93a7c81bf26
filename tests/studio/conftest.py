"""The installed command's studio, in a project with the example server and no Docker."""

import signal
import subprocess
import sys
import threading
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import pytest
import requests

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from tests.support.project import COMMAND, minimal_environ

CONFIG = f"""\
mcp_server: {{command: "{sys.executable}", args: [server.py]}}
model: haiku
checks: false
scenarios: [scenarios/*.yaml]
"""
PACK = """\
scenarios:
  - id: parcel
    prompt: What does a parcel to the north cost?
    rubric:
      - must_call: shipping_rate
      - output_regex: "1290"
  - id: manners
    prompt: Ask for the rate.
    rubric:
      - must_call: shipping_rate
"""


@dataclass
class Served:
    root: Path
    process: subprocess.Popen
    url: str
    may_answer: threading.Event
    """While it is clear, the model holds back its last reply."""

    @property
    def origin(self):
        return self.url.partition("/?")[0]

    @property
    def token(self):
        return self.url.partition("token=")[2]

    def ask(self, method, path, headers=None, **request):
        with requests.Session() as session:
            session.trust_env = False
            headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
            return session.request(method, self.origin + path, headers=headers, timeout=120, **request)


@pytest.fixture
def studio(tmp_path):
    root, may_answer = tmp_path / "project", threading.Event()
    (root / "scenarios").mkdir(parents=True)
    (root / "server.py").write_text((resources.files("mcpbr_action.demo") / "depot_server.py").read_text())
    (root / "mcpbr.yaml").write_text(CONFIG)
    (root / "scenarios/depot.yaml").write_text(PACK)

    def policy(request):
        if request.results:
            may_answer.wait(300)
            return say(f"It costs {request.results[0]}.")
        tool = request.tool("shipping_rate")
        return call(tool, {"zone": "north"}) if tool else say("I cannot tell.")

    may_answer.set()
    with ScriptedModel(policy) as model:
        environ = minimal_environ(tmp_path, DOCKER_HOST="unix:///nowhere", **model.environ)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen([COMMAND, "studio"], cwd=root, env=environ, **pipes) as process:
            try:
                announcement = process.stdout.readline()
                assert announcement, process.stderr.read()
                yield Served(root, process, announcement.split()[-1], may_answer)
            finally:
                may_answer.set()
                process.send_signal(signal.SIGINT)
                complaints = process.communicate(timeout=120)[1]
            assert "Traceback" not in complaints, complaints

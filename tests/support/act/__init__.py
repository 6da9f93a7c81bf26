"""Runs a workflow under the real act, with this checkout as the Action and GitHub on loopback."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from tests.support.github import TOKEN, WORKFLOW
from tests.support.machine import docker_environ

ROOT = Path(__file__).parents[3]
EXAMPLES = ROOT / "examples"
KEY = "dummy-model-key-8d41b7"

# act copies the whole folder of an action, so it is given only the part that runs on the host.
_HOST_SIDE = ("action.yml", "scripts/action", "src/mcpbr_action/__init__.py")


@dataclass
class Outcome:
    succeeded: bool
    log: str
    uploads: Path
    run_id: int

    def read(self, name, artifact="mcpbr-results"):
        return zipfile.Path(self.uploads / f"{artifact}.zip", name).read_text(encoding="utf-8")

    def results(self, artifact="mcpbr-results"):
        return json.loads(self.read("results.json", artifact))

    def files(self):
        with zipfile.ZipFile(self.uploads / "mcpbr-results.zip") as archive:
            return {name: archive.read(name).decode(errors="replace") for name in archive.namelist()}


def copy_host_side(folder):
    for name in _HOST_SIDE:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


class Act:
    def __init__(self, scratch, project, github, example=None, workflow=WORKFLOW):
        """The project's workflow becomes a copy of `example`, if one is named."""
        self._scratch, self._project, self._github = scratch, project, github
        self._workflow = workflow
        self._action = copy_host_side(scratch / "action")
        if example:
            (project / WORKFLOW).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(EXAMPLES / "workflows" / example, project / WORKFLOW)

    def run(self, trigger, model_url, secrets=(), variables=()):
        """With dummy secrets, and nothing of this machine's environment but its tools and its engine."""
        secrets = {"GITHUB_TOKEN": TOKEN, "ANTHROPIC_API_KEY": KEY, **dict(secrets)}
        options = [f"--secret={name}={value}" for name, value in secrets.items()]
        variables = {"ANTHROPIC_BASE_URL": model_url, **dict(variables)}
        options += [f"--env={name}={value}" for name, value in variables.items()]
        home = tempfile.mkdtemp(dir=self._scratch)
        return self.launch(trigger, options, {"PATH": os.environ["PATH"], "HOME": home, **docker_environ()})

    def launch(self, trigger, options, environ):
        """Whatever the run uploads is listed by the GitHub stand-in, to its later jobs too."""
        run_id = self._github.add_run(trigger.commit, trigger.branch, trigger.name, fork=trigger.from_fork)
        trigger.happen_on(self._github)
        folder = self._scratch / f"run-{run_id}"
        (uploads := folder / "uploads").mkdir(parents=True)
        listed = set()

        def collect_uploads():
            for archive in set(uploads.iterdir()) - listed:
                self._github.add_artifact(run_id, archive.read_bytes(), archive.stem)
                listed.add(archive)

        self._github.collect_uploads = collect_uploads
        variables = trigger.variables(folder, run_id)
        event = variables.pop("GITHUB_EVENT_PATH")
        # act takes the commit from SHA_REF, or else from git.
        variables |= {"SHA_REF": variables["GITHUB_SHA"], "UPLOADS": uploads}
        variables |= {"GITHUB_API_URL": self._github.url, "GITHUB_TOKEN": TOKEN}
        command = [
            *("act", trigger.name, "--eventpath", event, "--workflows", self._workflow),
            *("--platform", "ubuntu-latest=-self-hosted", "--action-offline-mode", "--no-cache-server"),
            *("--artifact-server-addr", "127.0.0.1", "--cache-server-addr", "127.0.0.1"),
            *(f"--local-repository={name}={path}" for name, path in self._local_actions().items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
            # With none act asks `gh` for a real one, and with a dummy it could not fetch other actions.
            "--secret=GITHUB_TOKEN=",
            *options,
        ]
        status, log = _shown(command, self._project, {**environ, "ACT_DISABLE_VERSION_CHECK": "1"})
        collect_uploads()
        return Outcome(status == 0, log, uploads, run_id)

    def _local_actions(self):
        ours = re.findall(
            r"[\w-]+/mcpbr-action@[\w./-]+", (self._project / self._workflow).read_text("utf-8")
        )
        upload = re.search(r"actions/upload-artifact@\w+", (ROOT / "action.yml").read_text())[0]
        return dict.fromkeys(ours, self._action) | {upload: Path(__file__).with_name("upload-artifact")}


def _shown(command, cwd, environ):
    """The status and the output of a command, which is printed as it comes."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    lines = []
    with subprocess.Popen(command, cwd=cwd, env=environ, text=True, errors="replace", **streams) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    return process.returncode, "".join(lines)

"""One step of a job without act, with what the runner would give it."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.github.job import run_job
from tests.support.act import KEY, ROOT
from tests.support.github import TOKEN, zipped
from tests.support.machine import docker_environ

QUICK = "--mcp-only --trials 1"


@dataclass
class Step:
    status: int
    log: str
    summary: str
    outputs: dict


class Job:
    command = (sys.executable, ROOT / "entrypoint.py")

    def __init__(self, scratch, project, github, model):
        self.scratch, self.project, self.github, self.model = scratch, project, github, model

    def __call__(self, trigger, **inputs):
        """In this process, which saves the imports."""
        with contextlib.redirect_stdout(io.StringIO()) as log:
            status = run_job(self._environ(trigger, **inputs))
        return self._step(status, log.getvalue())

    def start(self, trigger, **inputs):
        environ = self._environ(trigger, **inputs)
        return subprocess.Popen(
            self.command, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def finish(self, process):
        log = process.communicate()[0]
        return self._step(process.returncode, log)

    def _environ(self, trigger, env=(), run_id=None, **inputs):
        """With `run_id`, it is another job or attempt of that workflow run."""
        self.run_id = run_id or self.github.add_run(
            trigger.commit, trigger.branch, trigger.name, fork=trigger.from_fork
        )
        trigger.happen_on(self.github)
        self.label = uuid.uuid4().hex
        self.files = {
            name: self.scratch / f"{name}-{self.label}" for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")
        }
        for file in self.files.values():
            file.touch()
            os.chown(file, self.project.stat().st_uid, -1)
        given = {"anthropic_api_key": KEY, "anthropic_base_url": self.model.url, "github_token": TOKEN}
        environ = {
            "PATH": os.environ["PATH"],
            "HOME": self.scratch,
            "GITHUB_WORKSPACE": self.project,
            "GITHUB_API_URL": self.github.url,
            "MCPBR_ACTION_RUN_ID": self.label,
            **docker_environ(),
            **self.files,
            **trigger.variables(self.scratch, self.run_id),
            **{
                f"INPUT_{name.upper()}": value
                for name, value in (given | {"extra_args": QUICK} | inputs).items()
            },
            **dict(env),
        }
        return {name: str(value) for name, value in environ.items()}

    def _step(self, status, log):
        print(log)
        written, summary = (file.read_text(encoding="utf-8") for file in self.files.values())
        outputs = {name: value for name, _, value in re.findall(r"(?ms)^(\S+)<<(\w+)\n(.*?)\n\2$", written)}
        self.outputs = outputs
        return Step(status, log, summary, outputs)

    def results(self):
        return json.loads(Path(self.outputs["results-path"], "results.json").read_bytes())

    def upload(self):
        self.github.add_artifact(self.run_id, self.archive(), self.outputs["artifact"])

    def archive(self):
        folder = Path(self.outputs["results-path"])
        files = {
            str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()
        }
        return zipped(files)

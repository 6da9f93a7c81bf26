"""Installs the servers, and then runs their scenarios where only loopback can be reached."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.replayed.jira import Jira
from benchmarks.replayed.scripts import Subject, policy_for
from benchmarks.replayed.subjects import subjects
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.record.store import read_run
from mcpbr_action.record.trial import Trial

# So that the minute has changed too.
_SECONDS_LATER = 61


def measure(work: Path, names: list[str]) -> None:
    for subject in _chosen("", names):
        _install(subject, work)
    inside = [sys.executable, "-m", __name__, str(work), *names]
    loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    subprocess.run(["unshare", "--map-root-user", "--net", *loopback, *inside], check=True)


def _chosen(jira_url: str, names: list[str]) -> list[Subject]:
    return [subject for subject in subjects(jira_url) if not names or subject.name in names]


def _program(subject: Subject, work: Path) -> Path:
    programs = "npm/node_modules/.bin" if subject.package.startswith("npm") else f"{subject.argv[0]}/bin"
    return work / programs / subject.argv[0]


def _install(subject: Subject, work: Path) -> None:
    if _program(subject, work).exists():
        return
    ecosystem, _, package = subject.package.partition(":")
    if ecosystem == "npm":
        subprocess.run(["npm", "install", "--prefix", work / "npm", "--ignore-scripts", package], check=True)
    else:
        subprocess.run(["uv", "venv", "--clear", venv := work / subject.argv[0]], check=True)
        subprocess.run(
            ["uv", "pip", "install", "--python", venv, "--compile-bytecode", *package.split()], check=True
        )


def _create(subject: Subject, work: Path) -> None:
    shutil.rmtree(work / "runs" / subject.name, ignore_errors=True)
    (root := work / "runs" / subject.name / "project").mkdir(parents=True)
    server = {"command": str(_program(subject, work)), "args": subject.argv[1:], "env": subject.env}
    config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False}
    (root / "mcpbr.yaml").write_text(json.dumps(config))
    (root / "pack.yaml").write_text(json.dumps(subject.as_pack()))
    (root / "source.txt").write_text("As on main.")


def _run(subject: Subject, work: Path, name: str, *flags: str) -> list[Trial]:
    home = work / "runs" / subject.name
    command = [Path(sys.executable).with_name("mcpbr-action"), "run", "-M", f"--output-dir=../{name}", *flags]
    environ = {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
    with ScriptedModel(policy_for(subject)) as model:
        environ |= model.environ | {"HOME": str(home)}
        done = subprocess.run(command, cwd=home / "project", env=environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    trials = list(read_run(home / name).trials("mcp"))
    assert all(trial.outcome == "passed" for trial in trials), [trial.reason for trial in trials]
    assert len(model.requests) == sum(trial.turns - trial.replayed_turns for trial in trials)
    return trials


def _share(trials: list[Trial]) -> str:
    return f"{sum(trial.replayed_turns for trial in trials)} of {sum(trial.turns for trial in trials)}"


def _main(work: Path, names: list[str]) -> None:
    chosen, recorded = _chosen(Jira().url, names), {}
    for subject in chosen:
        _create(subject, work)
        _run(subject, work, "main", "--trials=3")
        recorded[subject.name] = time.monotonic()
    print("| Server | Unchanged | After an unrelated change |\n|---|---|---|")
    for subject in chosen:
        time.sleep(max(0, recorded[subject.name] + _SECONDS_LATER - time.monotonic()))
        unchanged = _run(subject, work, "unchanged", "--baseline-results=../main")
        (work / "runs" / subject.name / "project/source.txt").write_text("Another build.")
        changed = _run(subject, work, "changed", "--baseline-results=../main")
        print(f"| {subject.name} | {_share(unchanged)} | {_share(changed)} |", flush=True)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), sys.argv[2:])

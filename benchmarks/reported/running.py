"""Runs the real command on both forms of one twin, and says what it made of the change."""

import json
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.speed.measuring import minimal_environment

HERE = Path(__file__).parent
_SECONDS = 300


@dataclass(frozen=True)
class Twin:
    name: str
    kind: str
    set: str
    source: Path
    """The package or script that is copied into the project."""
    network: bool = False
    http: bool = False
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    verdict: str
    """`failed`, `shown` or `missed`; `error` if the command reached no verdict."""
    sound_exit: int | None
    """None if it timed out."""
    reasons: list[str]


def own_twins() -> list[Twin]:
    return [
        Twin(
            entry["name"],
            entry["kind"],
            entry["set"],
            HERE / "twins",
            entry["network"],
            entry.get("transport") == "http",
        )
        for entry in json.loads((HERE / "index.json").read_text())
    ]


def cases_in(folder: Path) -> list[Twin]:
    """Another set: a `cases.json`, and a `server.py` that takes the same arguments as ours."""
    script = folder.resolve() / "server.py"
    return [
        Twin(
            case["name"],
            "case",
            "cases",
            script,
            http=case["transport"] == "http",
            headers=case.get("headers", {}),
        )
        for case in json.loads((folder / "cases.json").read_text())
    ]


def reasons_in(record: dict[str, Any]) -> list[str]:
    """What a reader of the report is told about the change."""
    findings = [
        f"{finding['severity']} {finding['rule']}"
        for finding in record.get("findings", [])
        if finding["severity"] != "note" and finding.get("new", True)
    ]
    behaviour = [f"behaviour {change['kind']}" for change in record.get("behaviour_changes", [])]
    definitions = [
        f"definition {change['change']}" for change in (record.get("checks") or {}).get("changes", [])
    ]
    return list(dict.fromkeys(findings + behaviour + definitions))


def run(twin: Twin, sealed: bool, keep: Path | None) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="twin-") as scratch:
        project, results = Path(scratch, "project"), Path(scratch, "results")
        project.mkdir()
        results.mkdir()
        outcome = _compare(twin, sealed, project, results)
        if keep:
            shutil.copytree(results, keep / twin.name, dirs_exist_ok=True)
        return outcome


def _compare(twin: Twin, sealed: bool, project: Path, results: Path) -> Outcome:
    start, target = _lay_out(twin, project)

    def check(form: str, *more: str) -> tuple[int | None, str]:
        # As in a pull request, the files change and the command does not.
        (project / "start.sh").write_text(f"exec {start.format(form=form)}\n")
        flags = [*(["--sealed"] if sealed else []), "-o", str(results / f"{form}.json"), *more]
        status, output = _command(["check", *target, *flags], project)
        (results / f"{form}.log").write_text(output)
        return status, " ".join(output.split())[-200:]

    sound_exit, said = check("before")
    if sound_exit not in (0, 1):
        return Outcome("error", sound_exit, [said])
    status, said = check("after", "--baseline-results", str(results / "before.json"))
    if status not in (0, 1):
        return Outcome("error", sound_exit, [f"exit {status}: {said}"])
    reasons = reasons_in(json.loads((results / "after.json").read_text()))
    if status:
        lines = (results / "after.log").read_text().splitlines()
        return Outcome("failed", sound_exit, reasons or [line for line in lines if line.startswith("FAIL")])
    return Outcome("shown" if reasons else "missed", sound_exit, reasons)


def _lay_out(twin: Twin, project: Path) -> tuple[str, list[str]]:
    """Returns the twin's command line, with `{form}` left open, and the arguments that name it to `check`."""
    if twin.source.is_dir():
        shutil.copytree(twin.source, project / "twins", ignore=shutil.ignore_patterns("__pycache__"))
        start = f"python3 -B -m twins {shlex.quote(twin.name)} {{form}}"
    else:
        shutil.copy(twin.source, project)
        start = f"python3 server.py {shlex.quote(twin.name)} {{form}}"
    if not twin.http:
        return start, ["sh start.sh", *(["--env", "SERVICE_TOKEN=dummy-token"] if twin.network else [])]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}/mcp"
    server = {"command": "sh", "args": ["start.sh"], "url": url, "headers": twin.headers}
    (project / "mcpbr.yaml").write_text(json.dumps({"mcp_server": server}))
    return f"{start} --port {port}", []


def _command(arguments: list[str], project: Path) -> tuple[int | None, str]:
    with subprocess.Popen(
        [Path(sys.executable).with_name("mcpbr-action"), *arguments],
        cwd=project,
        env=minimal_environment({"HOME": str(project.parent)}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            output = process.communicate(timeout=_SECONDS)[0]
        except subprocess.TimeoutExpired:
            process.terminate()  # Not killed, so that it removes its container.
            return None, f"{process.communicate()[0]}\nStopped after {_SECONDS} s."
    return process.returncode, output

"""What a server does for clients that differ from ours, and how a change in that is reported."""

import json
import socket
import sys
from pathlib import Path

import pytest

from tests.support.project import command

SERVER = Path(__file__).parents[1] / "support" / "servers" / "gatehouse.py"
OURS = ("second-session", "bare-401", "escaped-text", "breaking-change")


def check(folder, traits, *flags):
    """The exit status, and the findings of the rules above."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    server = {
        "command": sys.executable,
        "args": ["-S", str(SERVER), port, *traits.split()],
        "url": f"http://127.0.0.1:{port}/mcp",
        "headers": {"X-Pass": "open-sesame"},
    }
    (folder / "mcpbr.yaml").write_text(json.dumps({"mcp_server": server}))
    status = command("check", "-o", "run.json", *flags, cwd=folder).returncode
    findings = json.loads((folder / "run.json").read_text())["findings"]
    return status, {
        (each["rule"], each["severity"], each["subject"]) for each in findings if each["rule"] in OURS
    }


@pytest.mark.parametrize(
    ("traits", "status", "found"),
    [
        ("one-client", 1, {("second-session", "error", "")}),
        ("last-wins mute", 1, {("second-session", "error", ""), ("bare-401", "warning", "")}),
        ("mute metadata ascii", 0, {("bare-401", "note", ""), ("escaped-text", "warning", "")}),
        ("strict own-host", 0, set()),
    ],
)
def test_a_first_run(tmp_path, traits, status, found):
    assert check(tmp_path, traits) == (status, found)


def test_a_server_that_gets_stricter_is_warned(tmp_path):
    assert check(tmp_path, "") == (0, set())
    (tmp_path / "run.json").rename(tmp_path / "main.json")
    subjects = ("host", "count as text", "where as text")
    warnings = {("breaking-change", "warning", subject) for subject in subjects}
    assert check(tmp_path, "mute", "--baseline-results", "main.json") == (1, {("bare-401", "error", "")})
    assert check(tmp_path, "strict own-host", "--baseline-results", "main.json") == (0, warnings)

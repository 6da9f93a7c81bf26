"""What a server does for clients that differ from ours, and how a change in that is reported."""

import json
import socket
import sys
from pathlib import Path

import pytest

from tests.support.project import command

SERVER = Path(__file__).parents[1] / "support" / "servers" / "gatehouse.py"
OURS = {"second-session", "bare-401", "escaped-text", "breaking-change", "expired-session", "any-origin"}
OURS |= {"bad-auth-metadata", "bad-header-parameter", "refuses-capable-client"}


def check(folder, traits, *flags, script=("-S", str(SERVER))):
    """The exit status, and the findings of the rules above."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    server = {
        "command": sys.executable,
        "args": [*script, port, *traits.split()],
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
        ("strict own-host named metadata", 0, set()),
        ("deployed any-origin", 0, set()),
        (
            "named no-404",
            0,
            {("bad-auth-metadata", "warning", "missing"), ("expired-session", "warning", "")},
        ),
        (
            "relative shy",
            0,
            {("bad-auth-metadata", "warning", "address"), ("refuses-capable-client", "warning", "fewer")},
        ),
        (
            "named metadata other-resource no-issuer",
            0,
            {("bad-auth-metadata", "warning", field) for field in ("resource", "authorization_servers")},
        ),
        (
            "open any-origin bad-mark",
            0,
            {("any-origin", "note", ""), ("bad-header-parameter", "warning", "mark")},
        ),
        ("old-library", 1, {("refuses-capable-client", "error", "")}),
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


def test_a_guard_that_goes_is_reported(tmp_path):
    assert check(tmp_path, "named metadata") == (0, set())
    (tmp_path / "run.json").rename(tmp_path / "main.json")
    for traits, status, found in (
        ("named", 1, ("bad-auth-metadata", "error", "missing")),
        ("open", 1, ("breaking-change", "error", "credentials")),
        ("any-origin", 0, ("breaking-change", "warning", "origin")),
    ):
        assert check(tmp_path, traits, "--baseline-results", "main.json") == (status, {found})


@pytest.mark.parametrize(
    ("traits", "status", "found"),
    [("stateless-only", 0, set()), ("proxy", 1, {("bad-header-parameter", "error", "call")})],
)
def test_arguments_in_headers_on_the_real_library(tmp_path, traits, status, found):
    assert check(tmp_path, traits, script=[str(SERVER.with_name("regions.py"))]) == (status, found)
    assert json.loads((tmp_path / "run.json").read_text())["checks"]["working"] == ["list_shops"]

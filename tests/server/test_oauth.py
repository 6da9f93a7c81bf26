"""Signing in, against a real authorization server and a server on the real `mcp` library."""

import json
import os
import pty
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import requests

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.launcher import local_server
from mcpbr_action.util.errors import InfraError, ServerFault, UsageError
from mcpbr_action.util.secrets import Redactor
from tests.server.test_http import inside
from tests.support.project import COMMAND, command, minimal_environ

SUPPORT = Path(__file__).parents[1] / "support"
VAULT = SUPPORT / "servers" / "vault.py"
BROWSER = f"{sys.executable} {SUPPORT / 'issuer' / 'person.py'} %s"
SECRET = "dummy-Zq81-client-secret"


@contextmanager
def started(*argv, **variables):
    environ = {"PATH": os.environ["PATH"], **variables}
    with subprocess.Popen(argv, env=environ, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    folder = shutil.copytree(SUPPORT / "issuer", tmp_path_factory.mktemp("oauth") / "issuer")
    install = ["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit"]
    subprocess.run(install, cwd=folder, check=True, capture_output=True)
    with started("node", folder / "issuer.js", CLIENT_SECRET=SECRET) as process:
        yield next(line for line in process.stdout if line.startswith("listening")).split()[1]


@dataclass
class Vault:
    url: str
    process: subprocess.Popen

    def revoke_tokens(self):
        requests.post(self.url.replace("/mcp", "/revoke")).raise_for_status()

    def tokens(self):
        """All that it was sent. This ends it."""
        self.process.kill()
        return self.process.stdout.read().split()


@contextmanager
def vault(*issuers):
    with started(sys.executable, VAULT, "0", *issuers) as process:
        yield Vault(f"http://127.0.0.1:{int(process.stdout.readline())}/mcp", process)


def client(issuer, **changes):
    return {"issuer": issuer, "client_id": "ci", "client_secret": SECRET, "scopes": ["notes"]} | changes


def session_with(**server):
    return local_server(ServerConfig(**server), Checkout(Path.cwd()), Redactor()).start(None, None)


def test_client_credentials_leave_no_trace(issuer, tmp_path):
    with vault(issuer) as server:
        config = {"url": server.url, "oauth": client(issuer, client_secret="${CLIENT_SECRET}")}
        (tmp_path / "mcpbr.yaml").write_text(json.dumps({"mcp_server": config}))
        done = command("check", "-o", "run.json", "-r", "run.md", cwd=tmp_path, CLIENT_SECRET=f"{SECRET}\n")
        [token] = server.tokens()
    run = json.loads((tmp_path / "run.json").read_text())
    assert run["checks"]["metrics"]["tools_succeeded"] == 1
    assert "secret-in-result" in {each["rule"] for each in run["findings"]}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mcpbr.yaml", "run.json", "run.md"]
    everything = done.stdout + done.stderr + "".join(path.read_text() for path in tmp_path.iterdir())
    assert token not in everything and SECRET not in everything


@pytest.mark.anyio
async def test_the_secret_goes_only_to_the_users_issuer_and_a_token_is_renewed(issuer):
    with socket.create_server(("127.0.0.1", 0)) as other:
        other.setblocking(False)
        with vault(issuer, f"http://127.0.0.1:{other.getsockname()[1]}") as server:
            async with session_with(url=server.url, oauth=client(issuer)) as session:
                answers = [await session.call("show_caller", {})]
                server.revoke_tokens()
                answers.append(await session.call("show_caller", {}))
            tokens = server.tokens()
        with pytest.raises(BlockingIOError):
            other.accept()
    assert len(tokens) == 2
    for answer, token in zip(answers, tokens, strict=True):
        assert "You came with" in answer.text and token not in answer.text


@pytest.mark.anyio
async def test_each_mistake_is_named(issuer):
    with vault(issuer) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for given, kind, words in (
            ({}, UsageError, "asks for credentials"),
            ({"headers": {"X-Tenant": "shop"}}, UsageError, "asks for credentials"),
            ({"headers": {"Authorization": "Bearer "}}, UsageError, "headers are empty"),
            ({"oauth": client(issuer, client_secret="")}, UsageError, "client_secret` is empty"),
            (
                {"oauth": client(issuer, client_secret="wrong")},
                UsageError,
                "invalid_client.*Check `client_id`",
            ),
            ({"oauth": client(issuer, resource="a#b")}, UsageError, "must be a valid URI"),
            ({"oauth": client(f"{issuer}/other")}, UsageError, "publishes no .* metadata"),
            ({"oauth": client(f"http://127.0.0.1:{closed.getsockname()[1]}")}, InfraError, "Try again"),
        ):
            with pytest.raises(kind, match=words):
                async with session_with(url=server.url, **given):
                    pass


@pytest.mark.anyio
async def test_a_server_in_a_container_that_refuses_a_good_token_is_at_fault(issuer, serve):
    # This machine's port of that number is closed, so its metadata can only be asked for in the container.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        server = serve(**inside("http", port, env={"TOKEN": "another"}, oauth=client(issuer)))
        with pytest.raises(ServerFault, match="refused a new token"):
            async with server.start(None, None):
                pass


def test_a_person_signs_in_once(issuer, tmp_path):
    project, home = tmp_path / "project", tmp_path / "home"
    project.mkdir()
    variables = {"HOME": str(home), "XDG_STATE_HOME": str(project / "state"), "BROWSER": BROWSER}
    with vault(issuer) as server:
        unattended = command("check", server.url, cwd=project, **variables)
        assert unattended.returncode == 2 and "check --sign-in" in unattended.stderr
        assert not home.exists()

        keyboard, terminal = pty.openpty()
        with open(keyboard), open(terminal) as attended:  # noqa: PTH123
            argv, environ = [COMMAND, "check", server.url, "--json"], minimal_environ(home, **variables)
            first = subprocess.check_output(argv, cwd=project, env=environ, stdin=attended, stderr=attended)
        server.revoke_tokens()
        second = command("check", server.url, "--json", cwd=project, HOME=str(home)).stdout

        in_ci = command("check", server.url, cwd=project, CI="true", **variables)
        assert in_ci.returncode == 2 and "--sign-in" not in in_ci.stderr
        forced = command("check", server.url, "--sign-in", cwd=project, CI="true", **variables)
        assert forced.returncode == 2 and "never stored in CI" in forced.stderr
        tokens = server.tokens()
    assert len(tokens) == 2
    for record in (first.decode(), second):
        assert json.loads(record)["checks"]["metrics"]["tools_succeeded"] == 1
        assert not any(token in record for token in tokens)
    [stored] = [path for path in home.rglob("*") if path.is_file()]
    assert (stored.stat().st_mode & 0o777, stored.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert not list(project.iterdir())

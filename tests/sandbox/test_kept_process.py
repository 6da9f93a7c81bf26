"""A server on this machine takes everything that it started with it, and nothing else."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import anyio
import psutil
import pytest

from mcpbr_action.sandbox.kept_process import spawn
from mcpbr_action.sandbox.local_process import NotStarted

pytestmark = pytest.mark.anyio

ENV = {"PATH": os.environ["PATH"]}
QUIET = ">/dev/null 2>&1 </dev/null"
TELL = "echo $$ >pid.part; mv pid.part pid; exec sleep 120"
DAEMONS = {
    "own session": f"setsid sh -c '{TELL}' {QUIET} &",
    "two forks, no environment": f"(env -i setsid sh -c 'PATH=/bin:/usr/bin; {TELL}' {QUIET} &);",
    "deaf to signals": f"(setsid sh -c 'trap \"\" TERM HUP; {TELL}' {QUIET} &);",
    "a daemon's daemon": f"(setsid sh -c 'setsid sh -c \"$0\" & wait' '{TELL}' {QUIET} &);",
}
OWNER = """
import anyio, os, pathlib, sys
from mcpbr_action.sandbox.kept_process import spawn

async def main():
    async with spawn(["sh", "-c", sys.argv[1]], pathlib.Path(), {"PATH": os.environ["PATH"]}):
        await anyio.sleep_forever()

anyio.run(main)
"""


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def daemon_in(folder):
    assert eventually((folder / "pid").exists)
    return psutil.Process(int((folder / "pid").read_text()))


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("then", ["exec cat", "exit 0"])
@pytest.mark.parametrize("kind", DAEMONS)
async def test_a_daemon_ends_with_its_server(tmp_path, kind, then):
    async with spawn(["sh", "-c", f"{DAEMONS[kind]} {then}"], tmp_path, ENV) as server:
        daemon = await anyio.to_thread.run_sync(daemon_in, tmp_path)
        assert daemon in server.family()
    assert is_gone(daemon)


async def test_another_servers_daemon_is_left_alone(tmp_path):
    command = ["sh", "-c", f"{DAEMONS['own session']} exec cat"]
    (tmp_path / "brief").mkdir()
    async with spawn(command, tmp_path, ENV):
        async with spawn(command, tmp_path / "brief", ENV):
            lasting = await anyio.to_thread.run_sync(daemon_in, tmp_path)
            brief = await anyio.to_thread.run_sync(daemon_in, tmp_path / "brief")
        assert (is_gone(brief), is_gone(lasting)) == (True, False)


def test_a_server_and_its_daemon_end_when_their_owner_is_killed(tmp_path):
    script = f"trap '' TERM; {DAEMONS['two forks, no environment']} exec sleep 120"
    with subprocess.Popen([sys.executable, "-c", OWNER, script], cwd=tmp_path, env=ENV) as owner:
        try:
            started = {daemon_in(tmp_path), *psutil.Process(owner.pid).children(recursive=True)}
        finally:
            owner.kill()
    assert len(started) >= 3
    assert eventually(lambda: all(map(is_gone, started)))


async def test_the_keeper_does_not_show_in_what_the_server_gets_or_gives(tmp_path):
    async with spawn(["env"], tmp_path, ENV | {"ONLY": "this"}) as server:
        assert await server.wait() == 0
        assert (await server.receive()).decode().splitlines() == [f"PATH={ENV['PATH']}", "ONLY=this"]
    async with spawn(["sh", "-c", "exec >&-; read line; kill -PIPE $$"], tmp_path, ENV) as server:
        assert await server.receive() == b""
        assert [each.name() for each in server.family()] == ["sh"]
        await server.send(b"\n")
        assert await server.wait() == 141


async def test_a_program_that_cannot_be_run_is_named_by_its_cause(tmp_path):
    (tmp_path / "plain").touch()
    for command, cause in (("./absent", "No such file"), ("./plain", "Permission denied")):
        with pytest.raises(NotStarted, match=cause):
            async with spawn([command], tmp_path, ENV):
                pass

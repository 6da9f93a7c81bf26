import subprocess
import sys
import time

import pytest

from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import TOOLBOX, Build, BuildFailed, Environment
from mcpbr_action.util.errors import InfraError
from tests.support.machine import docker_environ, leftovers

pytestmark = pytest.mark.anyio


async def test_a_command_gives_its_status_and_both_streams_in_order(engine, base_image):
    async with engine.sandbox(Environment(base_image, workdir="/work", env={"A": "1"})) as box:
        result = await box.run(
            "echo $A; echo $B >&2; pwd; ls /sys/class/net | grep -c eth; exit 3", timeout=60, env={"B": "2"}
        )
    assert (result.exit_code, result.output, result.timed_out) == (3, "1\n2\n/work\n0\n", False)


async def test_a_deadline_ends_the_command_and_its_children(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box:
        result = await box.run("echo early; sleep 9999 | cat", timeout=1)
        alive = await box.run("grep -lx 'sleep' /proc/*/comm", timeout=60)
    assert result.timed_out
    assert result.output == "early\n"
    assert "/comm\n" not in alive.output


async def test_large_input_arrives_whole_and_large_output_keeps_both_ends(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box:
        result = await box.run("cat", timeout=120, stdin=b"start" + b"x" * 8_000_000 + b"end", max_output=20)
    assert result.truncated
    assert result.output == "startxxxxx\n[7,999,988 bytes cut]\nxxxxxxxend"


async def test_files_go_in_and_come_out(engine, base_image, tmp_path):
    (tmp_path / "kept").write_bytes(b"\xff\x00")
    (tmp_path / "hidden").mkdir()
    (tmp_path / "hidden/answer").write_text("42")
    (tmp_path / "link").symlink_to(tmp_path / "hidden/answer")
    async with engine.sandbox(Environment(base_image, user="nobody")) as box:
        await box.upload(tmp_path, "/in/here", lambda path: path.name == "hidden")
        await box.write({"/new/folder/file": b"text"})
        assert await box.read("/in/here/kept") == b"\xff\x00"
        assert await box.read("/new/folder/file", limit=2) == b"te"
        assert await box.read("/in/here/hidden/answer") is None
        assert await box.read("/in/here/link") is None
        assert (await box.run("touch /in/here/built", timeout=60)).exit_code == 0


async def test_two_containers_share_a_workspace_and_nothing_outlives_the_run(base_image):
    async with open_engine(docker_environ()) as engine:
        async with engine.sandbox(Environment(base_image, workdir="/etc/apt"), share_workdir=True) as task:
            async with engine.sandbox(Environment(base_image, toolbox=True), join=task.workspace) as server:
                await server.run(f"{TOOLBOX}/busybox echo shared > /etc/apt/note; touch /built", timeout=60)
                snapshot = await server.snapshot()
            assert (await task.run("cat note; ls -d apt.conf.d", timeout=60)).output == "shared\napt.conf.d\n"
        async with engine.sandbox(Environment(snapshot)) as copy:
            assert await copy.read("/built") == b""
        assert leftovers(engine.run_id)
    assert leftovers(engine.run_id) == []


async def test_a_container_whose_removal_is_not_waited_for_does_not_outlive_the_run(base_image):
    async with open_engine(docker_environ()) as engine:
        async with engine.sandbox(Environment(base_image, wait_for_removal=False)) as builder:
            await builder.run("sleep 600 >/dev/null 2>&1 &", timeout=60)
            await builder.snapshot()
        assert leftovers(engine.run_id)
    assert leftovers(engine.run_id) == []


async def test_a_container_survives_an_agent_that_kills_everything(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box:
        await box.run("kill -9 1 -1", timeout=60)
        assert (await box.run("echo alive", timeout=60)).output == "alive\n"


def test_containers_expire_when_their_owner_is_killed(base_image):
    program = f"""
import anyio, os
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.sandbox.engine import open_engine
async def main():
    environment = Environment({base_image!r})
    async with open_engine(os.environ) as engine, engine.sandbox(environment, share_workdir=True):
        print(engine.run_id, flush=True)
        await anyio.sleep(600)
anyio.run(main)
"""
    with subprocess.Popen(
        [sys.executable, "-c", program], env=docker_environ(), stdout=subprocess.PIPE
    ) as owner:
        run_id = owner.stdout.readline().decode().strip()
        before = leftovers(run_id)
        owner.kill()
    assert len(before) == 2
    deadline = time.monotonic() + 120
    while leftovers(run_id) and time.monotonic() < deadline:
        time.sleep(0.2)
    assert leftovers(run_id) == []


async def test_a_build_honours_dockerignore_and_reports_its_failure(engine, base_image, tmp_path):
    (tmp_path / ".dockerignore").write_text("# note\r\nignored\r\n")
    for name in ("ignored", "answer", "kept"):
        (tmp_path / name).touch()
    (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\nCOPY . /app\nRUN echo saw $(ls /app); exit 7\n")
    with pytest.raises(BuildFailed, match="7") as failure:
        await engine.image(Build(tmp_path, leave_out=lambda path: path.name == "answer"))
    assert "saw Dockerfile kept\n" in failure.value.log


async def test_a_dead_engine_is_named(tmp_path):
    async with open_engine({"DOCKER_HOST": f"unix://{tmp_path}/none.sock"}) as engine:
        with pytest.raises(InfraError, match=r"does not answer at unix://.*none\.sock"):
            await engine.machine()

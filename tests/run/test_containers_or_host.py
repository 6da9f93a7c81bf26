"""What runs on the host, and the scratch folders that it runs in."""

import os
from dataclasses import replace

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.run.engine_and_server import needs_containers
from mcpbr_action.sandbox.interface import RUNNER_IMAGE, Environment
from mcpbr_action.sandbox.local import LocalEngine
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite
from mcpbr_action.util.errors import InfraError


@pytest.mark.parametrize(
    ("server", "confined", "task", "contained"),
    [
        ("", False, {}, False),
        ("", False, None, False),
        ("", True, {}, True),
        ("", True, None, True),
        ("image: node", False, {}, True),
        ("dockerfile: Dockerfile", False, None, True),
        ("network: none", False, {}, True),
        ("", False, {"shell": True}, True),
        ("", False, {"environment": Environment("python:3")}, True),
    ],
)
def test_only_the_users_own_commands_run_on_the_host(tmp_path, server, confined, task, contained):
    (tmp_path / "pack.yaml").write_text("scenarios: [{id: a, prompt: b, rubric: [{command: 'true'}]}]")
    (tmp_path / "mcpbr.yaml").write_text(f"scenarios: [pack.yaml]\nmcp_server:\n  command: a\n  {server}")
    checkout = Checkout(tmp_path, confined)
    project = load_project(checkout, checkout.yaml("mcpbr.yaml"), {}, {})
    tasks = [] if task is None else [replace(load_suite(project).tasks[0], **task)]
    assert needs_containers(project, Suite(tasks)) is contained


@pytest.fixture
async def folder():
    engine = LocalEngine({"PATH": os.environ["PATH"], "DUMMY_TOKEN": "dummy"})
    async with engine.sandbox(Environment(RUNNER_IMAGE, workdir="/scenario")) as made:
        yield made
    assert not made.path.exists()


@pytest.mark.anyio
async def test_a_folder_goes_by_its_name_and_gets_a_minimal_environment(folder):
    await folder.write({"/scenario/a/b.txt": b"text"})
    result = await folder.run('pwd; cat a/b.txt -; echo "$DUMMY_TOKEN"; exit 4', timeout=60, stdin=b"!")
    assert (result.exit_code, result.output) == (4, "/scenario\ntext!\n")
    assert (await folder.read("/scenario/a/b.txt", 2), await folder.read("/scenario/a")) == (b"te", None)
    await folder.write({"/scenario/tool": b"#!/bin/sh\necho ran"})
    assert (await folder.run("./tool", timeout=60)).output == "ran\n"
    with pytest.raises(InfraError, match="needs a container"):
        await folder.write({"/scenario/../beside.txt": b""})


@pytest.mark.anyio
async def test_commands_are_limited_in_time_and_output(folder):
    assert (await folder.run("sleep 600", timeout=0.05)).timed_out
    result = await folder.run("sleep 600 & seq 100000", timeout=60, max_output=100)
    assert (result.timed_out, result.truncated, len(result.data) < 200) == (False, True, True)
    assert result.output.endswith("100000\n")

"""The engine goes away in the middle of a run."""

import itertools
import random
import re
import time
import uuid

import docker
import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import Build, BuildFailed, Environment
from mcpbr_action.util.errors import EngineLost, InfraError, RunAborted
from tests.support.engine_proxy import EngineProxy
from tests.support.machine import docker_environ, leftovers
from tests.support.swebench import toy_dataset

TASKS = ("-M", "-t", "bolts-in-stock", "-t", "hinges-in-stock")


@pytest.mark.parametrize(("seed", "seconds"), [(1, 0), (2, 1.5), (3, 0.3)])
def test_a_restart_at_any_moment_of_a_trial_changes_no_result(project, seed, seconds):
    project.configure(checks=False, max_concurrent=2)
    moment, requests, restarts = random.Random(seed).randrange(25), itertools.count(), []

    def restart_once(sent):
        if model.requests and re.match(rb"(GET|POST|PUT) /", sent) and next(requests) == moment:
            restarts.append(sent)
            proxy.go_away(seconds)
        return False

    with ScriptedModel(example.policy) as model, EngineProxy(restart_once) as proxy:
        run = project.run(model, *TASKS, environ=proxy.environ)
    assert restarts
    assert [trial.outcome for trial in run.trials("mcp")] == ["passed", "passed"]
    assert run.exit_code == 0


def test_claude_code_is_there_again_after_a_restart(project):
    project.configure(checks=False, agent_harness="claude-code")

    def policy(request):
        if len(model.requests) == 2:
            proxy.go_away(1)
        return example.policy(request)

    with ScriptedModel(policy) as model, EngineProxy() as proxy:
        run = project.run(model, *TASKS[:3], environ=proxy.environ)
    assert ([trial.outcome for trial in run.trials("mcp")], run.exit_code) == (["passed"], 0)
    assert len(model.requests) == 2 + 3


def test_a_workspace_that_was_lost_in_the_last_turn_is_not_graded_as_an_empty_one(project):
    project.configure(checks=False, benchmark="swe-bench", dataset="data/toy.jsonl")
    toy_dataset(project.root / "data")
    run_id, api = uuid.uuid4().hex, docker.from_env(environment=docker_environ()).api
    volumes = []

    def policy(request):
        if not request.results:
            return call("bash", {"command": "sed -i 's/a - b/a + b/' calc.py"})
        if len(model.requests) == 2:
            volumes.extend(thing["Name"] for thing in leftovers(run_id) if "Mountpoint" in thing)
            proxy.go_away(0)
            while leftovers(run_id):
                time.sleep(0.1)
        return say("Done.")

    with ScriptedModel(policy) as model, EngineProxy() as proxy:
        run = project.run(
            model, "-B", "-t", "toy__calc-1", environ=proxy.environ | {"MCPBR_ACTION_RUN_ID": run_id}
        )
    assert ([trial.outcome for trial in run.trials("baseline")], len(model.requests)) == (["passed"], 4)
    assert volumes
    assert not {volume["Name"] for volume in api.volumes()["Volumes"] or []} & set(volumes)


def test_grading_that_fails_once_is_repeated_without_paying_for_the_agent_again(project):
    project.configure(checks=False)
    dropped = []

    def the_first_upload_of_tests(sent):
        if len(model.requests) == 3 and sent.startswith(b"PUT") and not dropped:
            dropped.append(sent)
            return True
        return False

    with ScriptedModel(example.policy) as model, EngineProxy(the_first_upload_of_tests) as proxy:
        run = project.run(model, *TASKS[:3], environ=proxy.environ)
    assert (len(dropped), len(model.requests), run.tasks[0].mcp.outcome) == (1, 3, "passed")


@pytest.mark.anyio
async def test_a_program_whose_streams_were_cut_has_no_exit_status(base_image):
    with EngineProxy() as proxy:
        async with (
            open_engine(docker_environ() | proxy.environ) as engine,
            engine.sandbox(Environment(base_image)) as sandbox,
            # Like a server, it ends with 0 when its input does.
            sandbox.spawn(["cat"]) as process,
        ):
            proxy.go_away(0)
            with pytest.raises(EngineLost):
                await process.wait()


@pytest.mark.anyio
async def test_an_engine_that_stays_away_stops_the_run():
    with EngineProxy() as proxy:
        client = Client(proxy.environ, restart_seconds=0.3)
        await client.call("answer", lambda api: api.ping())
        proxy.go_away()
        with pytest.raises(EngineLost):
            await client.call("answer", lambda api: api.ping())
        with pytest.raises(RunAborted, match="--resume"):
            await client.until_back()


@pytest.mark.anyio
async def test_a_registry_that_refuses_a_later_stage_is_not_the_dockerfiles_fault(
    engine, base_image, tmp_path
):
    (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\nFROM 127.0.0.1:1/absent:1\n")
    with pytest.raises(InfraError, match="did not build") as raised:
        await engine.image(Build(tmp_path))
    assert not isinstance(raised.value, BuildFailed)


@pytest.mark.anyio
async def test_a_run_that_ends_during_an_outage_leaves_nothing(base_image):
    with EngineProxy() as proxy:
        async with open_engine(docker_environ() | proxy.environ) as engine:
            async with engine.sandbox(Environment(base_image)) as sandbox:
                await sandbox.snapshot()
            proxy.go_away(1)
    assert leftovers(engine.run_id) == []

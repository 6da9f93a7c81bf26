"""Who has a network in a Harbor task. The one here is internal, and leads nowhere."""

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.tasks.task import Attempt
from mcpbr_action.util.errors import InfraError
from tests.tasks.projects import TASK, load, refusal, write_task
from tests.tasks.trials import graded

INSTALLER = "curl -LsSf https://tools.invalid/install.sh | sh\n"
OPEN, CLOSED = "allow_internet = true\n", "allow_internet = false\n"
AGENT = {"agent_network": True}


def write(root, settings="", tests="", solution="", image="example:1"):
    files = {
        "task.toml": f'[environment]\ndocker_image = "{image}"\n{settings}',
        "tests/test.sh": tests + TASK["tests/test.sh"],
        "solution/solve.sh": solution + TASK["solution/solve.sh"],
    }
    write_task(root / "tasks/hello", files)


def task_of(root, config=None, **parts):
    write(root, **parts)
    return load(root, benchmark="tasks", **(config or {})).tasks[0]


@pytest.mark.parametrize(
    ("parts", "config", "agent", "tests"),
    [
        ({}, {}, False, False),
        ({"settings": OPEN}, {}, False, True),
        ({"settings": OPEN}, AGENT, True, True),
        ({"settings": OPEN}, AGENT | {"task_network": "none"}, False, False),
        ({"settings": CLOSED}, AGENT, False, False),
        ({"settings": CLOSED + "network_mode = 'public'"}, {}, False, True),
        ({"settings": CLOSED + "[verifier]\nnetwork_mode = 'public'"}, AGENT, False, True),
        ({"settings": OPEN + "[verifier]\nnetwork_mode = 'no-network'"}, AGENT, True, False),
        ({"tests": INSTALLER}, {}, False, True),
        ({"tests": "which pytest || python3 -m pip install pytest\n"}, {}, False, True),
        (
            {"tests": "curl http://localhost:80 http://127.0.0.1\npip install -e .\n# uvx a\n"},
            {},
            False,
            False,
        ),
        ({"settings": CLOSED, "tests": "pip install pytest\n", "solution": "uvx a\n"}, {}, False, False),
        ({"solution": f"cat > README <<'END'\n{INSTALLER}END\napt-get update || true\n"}, {}, False, False),
        ({"solution": INSTALLER}, AGENT, True, False),
    ],
)
def test_who_gets_one(tmp_path, parts, config, agent, tests):
    task = task_of(tmp_path / "a", config, **parts)
    given = task.verifier.network
    assert ((given.for_agent, given.for_tests) if given else (False, False)) == (agent, tests)
    assert task.environment.network == ("bridge" if agent or tests else "none")


def test_the_fingerprint_follows_who_has_one(tmp_path):
    configs = ({}, AGENT, {"task_network": "none"}, {"task_network": "mine"})
    usual, agent, none, renamed = (task_of(tmp_path, each, settings=OPEN).fingerprint for each in configs)
    assert len({usual, agent, none}) == 3
    assert (renamed, none) == (usual, task_of(tmp_path).fingerprint)


@pytest.mark.parametrize(
    ("parts", "config", "message"),
    [
        ({"settings": CLOSED, "tests": INSTALLER}, {}, "test.sh runs `curl -LsSf https://tools.invalid/"),
        (
            {"tests": "uvx \\\n  pytest\n"},
            {"task_network": "none"},
            "no agent could pass; set `task_network`",
        ),
        ({"solution": "apt-get install -y jq\n"}, {}, "the agent has no network; set `agent_network: true`"),
        ({}, {"task_network": "host"}, "cannot be taken off this one"),
    ],
)
def test_a_task_that_cannot_pass_is_refused(tmp_path, parts, config, message):
    write(tmp_path, **parts)
    assert message in refusal(tmp_path, benchmark="tasks", **config)


@pytest.mark.anyio
@pytest.mark.parametrize("agent", [False, True])
async def test_the_tests_reach_it_and_the_agent_only_if_allowed(
    tmp_path, engine, runner_image, network, agent
):
    serve = "python3 -m http.server {} >/dev/null 2>&1 & until (: </dev/tcp/127.0.0.1/{}); do sleep 0.1; done"
    async with engine.sandbox(Environment(runner_image, network=network)) as peer:
        await peer.run(serve.format(80, 80), timeout=120)
        address = (await peer.run("hostname -i", timeout=120)).output.split()[0]
        reach = f"(: </dev/tcp/{address}/80)"
        tests = f"{reach} && (: </dev/tcp/127.0.0.1/81) || rm answer.txt\n"
        config = {"task_network": network, "agent_network": agent}
        task = task_of(tmp_path, config, settings=OPEN, tests=f"#!/bin/bash\n{tests}", image=runner_image)
        async with task.fresh_sandbox(engine) as (sandbox, start):
            work = await sandbox.run(f"{serve.format(81, 81)}; echo hello > answer.txt; {reach}", timeout=120)
            assert (work.exit_code == 0) == agent
            attempt = Attempt("mcp", Transcript(), sandbox, start, engine)
            assert [(await task.verifier.grade(attempt)).passed for _ in range(2)] == [True, True]


@pytest.mark.anyio
async def test_an_installer_that_is_out_of_reach_is_an_error(tmp_path, engine, runner_image, network):
    # The same words as curl's, with no look-up that could leave the machine.
    tests = (
        f'#!/bin/bash\ncurl() {{ echo "curl: (6) Could not resolve host: tools.invalid" >&2; }}\n{INSTALLER}'
    )
    task = task_of(tmp_path, {"task_network": network}, tests=tests, image=runner_image)
    with pytest.raises(InfraError, match="could not download what it needs"):
        await graded(engine, task)
    assert (await graded(engine, task, solve=True)).passed


def test_a_network_that_the_engine_lacks_costs_nothing(project):
    for settings in project.root.glob("tasks/*/task.toml"):
        settings.write_text(settings.read_text().replace("[environment]\n", f"[environment]\n{OPEN}"))
    project.configure(task_network="absent", max_concurrent=1)
    with ScriptedModel(example.policy) as model:
        run = project.run(model, "-t", "bolts-in-stock", "-B")
    assert (run.exit_code, model.requests) == (3, [])
    assert "network absent" in run.model_dump_json()

"""Services in real containers: a small counter, and Postgres where its ways matter."""

import json
import shutil
import subprocess
import time
import uuid
from contextlib import aclosing
from pathlib import Path

import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.fix.result import read_result
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.sandbox.leftovers import remove_leftovers
from mcpbr_action.server.launcher import container_server
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.secrets import Redactor
from tests.support.machine import docker_environ, leftovers
from tests.support.misleading import fix_command
from tests.support.postgres import postgres_image
from tests.support.project import COMMAND, Example, command, minimal_environ
from tests.support.repository import Repository

TALLY = Path(__file__).parents[1] / "support/servers/tally.py"
PASSWORD = "k3Xf92mQz7Lp"


@pytest.fixture
def store(runner_image):
    return {
        "image": runner_image,
        "entrypoint": "python3",
        "command": "-S /srv/tally.py store",
        "env": {"TALLY_PASSWORD": PASSWORD},
        "ports": [7000],
        "files": {"/srv/tally.py": "tally.py"},
    }


def settings(services, address="store:7000", **more):
    env = {"TALLY_URL": f"http://app:{PASSWORD}@{address}"}
    server = {"command": "python3", "args": ["-S", "tally.py"], "env": env, "network": "none"}
    return server | {"services": services, "startup_timeout_ms": 300_000} | more


@pytest.fixture
def serve(tmp_path, engine):
    shutil.copy(TALLY, tmp_path)

    def prepare(*arguments, **more):
        config, hidden = ServerConfig(**settings(*arguments, **more)), [tmp_path / "answers"]
        return aclosing(
            container_server(config, Checkout(tmp_path), engine, answers=hidden, redact=Redactor())
        )

    return prepare


async def tally(session, tool):
    return json.loads((await session.call(tool, {})).text)


@pytest.mark.anyio
async def test_each_start_has_its_own_service_as_the_first_start_left_it(serve, store):
    async with serve({"store": store | {"ports": ["7100:7000"]}}, "localhost:7100") as server:
        async with server.start(None, None) as one, server.start(None, None) as other:
            first = await tally(one, "add_mark")
            assert first["marks"] == 1
            assert await tally(other, "get_tally") == first | {"marks": 0}
        with pytest.raises(InfraError, match="The service `store` exited with status 3 during the trial"):
            async with server.start(None, None) as session:
                assert (await session.call("exit", {})).is_error


@pytest.mark.anyio
async def test_a_service_that_cannot_start_on_its_own_data_starts_from_the_beginning(serve, store):
    store["env"]["ONLY_ONCE"] = "yes"
    async with serve({"store": store}) as server, server.start(None, None) as session:
        assert (await tally(session, "add_mark"))["marks"] == 1


@pytest.mark.anyio
async def test_postgres_keeps_its_seed_in_a_volume_and_forgets_a_trials_writes(serve, tmp_path):
    (tmp_path / "seed").mkdir()
    # `pg_isready` passes during this pause, on the temporary server's socket.
    (tmp_path / "seed/a.sql").write_text(
        "SELECT pg_sleep(1); CREATE TABLE t AS SELECT gen_random_uuid() AS id;"
    )
    postgres = {"image": postgres_image(), "env": {"POSTGRES_PASSWORD": PASSWORD}}
    postgres |= {"options": "--health-cmd pg_isready", "files": {"/docker-entrypoint-initdb.d": "seed"}}
    script, seen = f"psql postgresql://postgres:{PASSWORD}@db -qAt -c 'DELETE FROM t RETURNING id'", []
    async with serve({"db": postgres}) as server:
        for _ in range(2):
            async with server.services.sandbox(Environment(postgres["image"]), set_up_again=False) as client:
                seen.append((await client.run(script, timeout=120)).output.strip())
    assert seen == [str(uuid.UUID(seen[0]))] * 2


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"command": "-c 'exit(\"Error: no licence.\")'"},
            "exited with status 1 before it was ready; it said: Error: no licence.",
        ),
        ({"entrypoint": "no-such-program"}, "before it was ready; it said: .*no-such-program"),
        (
            {"ports": [7001], "options": "--health-retries 0"},
            r"within 0.5 s \(.*\), as nothing listens on port 7001",
        ),
        (
            {"ports": [], "options": "--health-cmd 'echo no quorum; false' --health-retries 0"},
            "as `echo no quorum; false` fails",
        ),
        ({"ports": []}, "Nothing tells when the service `store` is ready"),
        ({"files": {"/a": "absent.sql"}}, "names absent.sql, which does not exist"),
        ({"files": {"/a": "answers/key"}}, "names answers/key, which the server may not see"),
    ],
)
async def test_a_service_that_cannot_get_ready_is_the_users_mistake(serve, store, tmp_path, change, words):
    (tmp_path / "answers").mkdir()
    (tmp_path / "answers/key").touch()
    hurry = {"startup_timeout_ms": 500} if "options" in change else {}
    async with serve({"store": store | change}, **hurry) as server:
        with pytest.raises(UsageError, match=words) as refusal:
            await server.prepare()
    assert "service `store`" in str(refusal.value) and "\n" not in str(refusal.value)


@pytest.mark.anyio
async def test_two_services_cannot_have_one_port(serve, store):
    async with serve({"store": store, "spare": store}) as server:
        with pytest.raises(UsageError, match="the service `store` and the service `spare` use port 7000"):
            await server.prepare()


def marking(request):
    if request.results or not request.tool("add_mark"):
        return say("".join(request.results) or "I cannot.")
    return call(request.tool("add_mark"), {})


def asking(path):
    return f'python3 -S -c \'import os, tally; print(tally.ask(os.environ["URL"], "{path}"))\''


PACK = {
    "files": {"tally.py": TALLY.read_text()},
    "env": {"URL": "${TALLY_URL}"},
    "setup": asking("add_mark"),
    "scenarios": [
        {
            "id": "mark",
            "prompt": "Add a mark.",
            "rubric": [{"output_regex": '"marks": 2'}, {"command": f"{asking('')} | grep ': 2'"}],
        }
    ],
}


def create(root, server, **config):
    shutil.copy(TALLY, root)
    (root / "pack.yaml").write_text(yaml.safe_dump(PACK))
    config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False} | config
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    return Example(root)


def test_sealed_trials_reach_their_service_and_replay_past_its_random_seed(tmp_path, store):
    server = settings({"store": store}, upstream="stand-in")
    server["env"]["AUDIT_URL"] = "http://audit.example.com"
    project = create(tmp_path, server)
    with ScriptedModel(marking) as model:
        first = project.run(model, "--trials=1", out="first")
        paid = len(model.requests)
        again = project.run(model, "-M", "--baseline-results=first")
        assert len(model.requests) == paid
    assert [(trial.arm, trial.outcome) for trial in first.trials("mcp", "baseline")] == [
        ("mcp", "passed"),
        ("baseline", "failed"),
    ]
    assert [trial.outcome for trial in again.trials("mcp")] == ["passed"]
    sent = json.loads((tmp_path / "first/trials/mark/mcp-1/transcript.json").read_text())["requests"]
    assert len(sent) == 1 and "audit.example.com" in json.dumps(sent)
    assert PASSWORD not in project.everything_written("first")


def test_each_play_of_a_packs_calls_shares_fresh_services_with_its_setup(tmp_path, store):
    create(tmp_path, settings({"store": store}))
    calls = [
        {"id": "add", "tool": "add_mark"},
        {"id": "get", "tool": "get_tally", "expect": {"json": {"marks": 2}}},
    ]
    (tmp_path / "pack.yaml").write_text(yaml.safe_dump(PACK | {"scenarios": None, "calls": calls}))
    done = command("validate", "--break-tools", cwd=tmp_path)
    assert "The suite notices 5 of 5 breaks of 2 tools" in done.stdout, done.stderr


NEW = "Increments the tally by one mark, and tells the new count."


def by_the_description(request):
    if "may_rewrite" in request.prompt:
        return say(json.dumps({"descriptions": [{"of": "add_mark", "text": NEW}]}))
    if request.results or NEW not in json.dumps(request.body.get("tools")):
        return say("".join(request.results) or "I cannot.")
    return call(request.tool("add_mark"), {})


def test_a_server_that_fix_rewords_shares_fresh_services_with_its_scenario(tmp_path, store):
    """The rubric wants two marks: the one that `setup` adds, and the agent's."""
    shutil.copy(TALLY, tmp_path)
    rubric = [{"must_call": "add_mark"}, *PACK["scenarios"][0]["rubric"]]
    scenarios = [{"id": f"mark-{n}", "prompt": f"Add mark {n}.", "rubric": rubric} for n in range(2)]
    (tmp_path / "pack.yaml").write_text(yaml.safe_dump(PACK | {"scenarios": scenarios}))
    config = {"mcp_server": settings({"store": store}), "scenarios": ["pack.yaml"]}
    (tmp_path / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    with ScriptedModel(by_the_description) as model:
        flags = "--trials=1", "--output-dir=out", "--apply", "--unproven"
        done = fix_command(tmp_path, *flags, **model.environ)
    assert done.returncode == 0, done.stdout + done.stderr
    assert {(pair.before.rate, pair.now.rate) for pair in read_result(tmp_path / "out").best.pairs} == {
        (0, 1)
    }
    assert NEW in (tmp_path / "tally.py").read_text()


def test_the_base_is_swept_with_its_own_services(tmp_path, store):
    repository = Repository(tmp_path)
    shutil.copy(TALLY, repository.root)
    repository.config = {"mcp_server": settings({"store": store}), "benchmark": "none"}
    repository.commit()
    broken = TALLY.read_text().replace('self.path == "/exit"', 'self.path == "/add_mark"')
    (repository.root / "tally.py").write_text(broken.replace("os._exit(3)", "return self.send_error(500)"))
    run = repository.run("--against=HEAD")
    assert (run.verdict, run.base.stopped_by) == ("fail", None)
    assert "`add_mark` worked, and now fails" in repository.comment
    assert "Called 1 of 2 tools successfully" in repository.comment


def test_a_missing_image_is_named_before_any_spend(tmp_path, store, registry):
    project = create(tmp_path, settings({"store": store | {"image": f"{registry.host}/absent:1"}}))
    with ScriptedModel(marking) as model:
        run = project.run(model)
        assert (run.verdict, model.requests) == ("error", [])
    assert run.stopped_by.detail.startswith(
        "The image of the service `store` is missing: Docker could not pull"
    )


@pytest.mark.anyio
async def test_services_end_with_a_run_that_is_killed(tmp_path, store):
    create(tmp_path, settings({"store": store}, setup_command="sleep 600"))
    run_id = uuid.uuid4().hex

    def containers():
        return [each for each in leftovers(run_id) if "HostConfig" in each]

    with ScriptedModel(marking) as model:
        environ = minimal_environ(tmp_path, MCPBR_ACTION_RUN_ID=run_id, **model.environ)
        with subprocess.Popen([COMMAND, "run"], cwd=tmp_path, env=environ) as run:  # noqa: ASYNC220
            # The server, its sandbox and its service, and the next service.
            while (
                sum(each["HostConfig"]["NetworkMode"].startswith("container:") for each in containers()) < 4
            ):
                assert run.poll() is None
                time.sleep(0.2)  # noqa: ASYNC251
            run.kill()
    deadline = time.monotonic() + 300
    while containers() and time.monotonic() < deadline:
        time.sleep(0.2)  # noqa: ASYNC251
    left = containers()
    await remove_leftovers(docker_environ(), run_id=run_id)
    assert left == []

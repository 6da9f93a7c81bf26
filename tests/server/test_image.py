import json
import subprocess

import anyio
import docker
import pytest

from mcpbr_action.record.base import Location
from mcpbr_action.sandbox.interface import Build, Environment
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import InfraError, ServerFault, UsageError
from tests.support.machine import docker_environ

pytestmark = pytest.mark.anyio


def task(environment=None):
    return Task(
        "t-1", "", None, "", Location(path="t"), environment=environment, placeholders={"repo": "a/b"}
    )


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(content)


def commit(root):
    script = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm old"
    subprocess.run(script, shell=True, cwd=root, env={"PATH": "/usr/bin:/bin:/usr/local/bin"}, check=True)


async def shell(session, script):
    return (await session.call("shell", {"script": script})).text.strip()


async def test_the_build_runs_once_and_each_start_is_fresh(serve):
    server = serve("lock", build='echo "$GREETING $(date +%s%N)" >> built', env={"GREETING": "hello"})
    seen = []

    async def trial():
        async with server.start(None, None) as session:
            seen.append(await shell(session, "cat built; echo used >> built"))

    async with anyio.create_task_group() as trials:
        for _ in range(3):
            trials.start_soon(trial)
    assert seen == [seen[0]] * 3
    assert seen[0].split()[:-1] == ["hello"]


async def test_a_failed_build_is_the_servers_fault_and_is_not_repeated(serve):
    build = "date +%s%N; echo $TOKEN\n(exit 4)\necho carried on"
    server = serve(build=build, env={"TOKEN": "hunter2-hunter2"}, secrets=["hunter2-hunter2"])
    logs = []
    for _ in range(2):
        with pytest.raises(ServerFault, match="build exited with status 4") as fault:
            async with server.start(None, None):
                pass
        logs.append(fault.value.log)
    assert logs[0] == logs[1]
    assert logs[0].endswith("[redacted]\n")


async def test_a_slow_build_names_its_limit(serve):
    with pytest.raises(ServerFault, match="build_timeout_ms"):
        async with serve(build="sleep 600", build_timeout_ms=500).start(None, None):
            pass


async def test_the_copy_and_the_build_context_hold_no_token_and_no_answer(serve, project, runner_image):
    write(project, {"tasks/one/solution.sh": "HIDDEN", "rows.jsonl": "HIDDEN"})
    commit(project)
    kept = {
        "Dockerfile": f"FROM {runner_image}\nCOPY . /context\n",
        "node_modules/a/index.js": "",
        "tasks.md": "",
        "app/config.json": '{"auths": ["basic"]}',
    }
    hidden = [
        ".git/token",
        "vendor/sub/.git/config",
        "vendor/other/.git",
        "tmp/git-credentials-0a1b.config",
        "gha-creds-0a1b.json",
        "old-run/.mcpbr-run",
        "old-run/patch.diff",
        "env/pyvenv.cfg",
        "env/bin/python",
    ]
    write(project, kept | dict.fromkeys(hidden, "HIDDEN"))
    write(project, {"docker/config.json": '{"auths": {"ghcr.io": {"auth": "HIDDEN"}}}'})
    (project / "link").symlink_to("rows.jsonl")
    server = serve(dockerfile="Dockerfile", answers=[project / "tasks", project / "link"])
    async with server.start(None, None) as session:
        assert await shell(session, "grep -rl HIDDEN . /context") == "(no output)"
        for folder in (".", "/context"):
            files = await shell(session, f"cd {folder}; find * -type f")
            assert set(files.split()) == {*kept, "quirky.py", "web.py"}
        assert await shell(session, "git log --all --format=%s") == "Server under test"
        assert "HIDDEN" not in await shell(session, "git cat-file --batch-all-objects --batch | tr -cd A-Z")


async def test_answers_cannot_be_the_whole_project(serve, project):
    with pytest.raises(UsageError, match="folder of their own"):
        serve(answers=[project])


async def test_a_dockerfile_that_is_missing_or_fails(serve, project, base_image):
    with pytest.raises(UsageError, match="Dockerfile, which is not a file"):
        async with serve(dockerfile="Dockerfile").start(None, None):
            pass
    write(project, {"Dockerfile": f"FROM {base_image}\nRUN echo no compiler && false\n"})
    with pytest.raises(ServerFault, match="did not build") as fault:
        async with serve(dockerfile="Dockerfile").start(None, None):
            pass
    assert "no compiler" in fault.value.log


async def test_the_server_shares_the_workspace_and_gets_placeholders(serve, engine, runner_image):
    server = serve("{workdir}", "{instance_id}", "{repo}", "{other}", env={"ROOT": "{workdir}/src"})
    async with server.start(None, None) as session:
        assert await shell(session, 'cd "${ROOT%/src}" && ls -A && touch new && echo empty') == "empty"
    async with (
        engine.sandbox(Environment(runner_image, workdir="/testbed"), share_workdir=True) as sandbox,
        server.start(task(), sandbox) as session,
    ):
        arguments = json.loads((await session.call("started_with", {})).text)["args"]
        assert arguments == ["/testbed", "t-1", "a/b", "{other}"]
        await shell(session, "echo $ROOT > /testbed/from-server")
        assert await sandbox.read("/testbed/from-server") == b"/testbed/src\n"


async def test_image_task_is_prepared_once_per_image(serve, project, tmp_path, runner_image):
    commit(project)
    write(tmp_path, {"own/Dockerfile": f"FROM {runner_image}\nENV FLAVOUR=own\nUSER nobody\n"})
    own, plain = Environment(Build(tmp_path / "own")), Environment(runner_image, env={"FLAVOUR": "plain"})
    server = serve(image="task", build="git status >/dev/null; echo $FLAVOUR $(id -un) $(date +%s%N) > built")
    built = []
    for environment in (own, plain, own):
        async with server.start(task(environment), None) as session:
            built.append((await shell(session, "cat built")).split())
    assert [words[:2] for words in built] == [["own", "nobody"], ["plain", "root"], ["own", "nobody"]]
    assert built[0] == built[2]
    with pytest.raises(UsageError, match="`image: task` needs tasks that run in containers"):
        async with server.start(task(), None):
            pass


async def test_a_named_image_is_used(serve, base_image):
    with pytest.raises(ServerFault) as fault:
        async with serve(image=base_image).start(None, None):
            pass
    assert "python3" in fault.value.log


async def test_losing_the_container_is_not_the_servers_fault(serve, engine):
    api = docker.from_env(environment=docker_environ()).api
    async with serve().start(None, None) as session, anyio.create_task_group() as tasks:
        for container in api.containers(filters={"label": f"mcpbr-action.run={engine.run_id}"}):
            tasks.start_soon(anyio.to_thread.run_sync, api.kill, container["Id"])
        with pytest.raises(InfraError):
            await session.call("hang", {})

import anyio
import pytest

from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.util.errors import EngineLost

pytestmark = pytest.mark.anyio

# What the engine starts has no parent in the container.
WHO_RUNS_IT = """pid=$$
while read -r _ _ _ parent _ </proc/$pid/stat; [ $parent -gt 1 ]; do pid=$parent; done
[ $parent = 1 ] && echo lifeline || echo exec"""


async def runner_of(box, **options):
    return (await box.run(WHO_RUNS_IT, timeout=60, brief=True, **options)).output.strip()


@pytest.mark.parametrize("toolbox", [False, True], ids=["the image's shell", "busybox"])
async def test_a_brief_script_gives_what_an_exec_gives(engine, base_image, toolbox):
    every_byte = bytes(range(256)) + b"-\\0123 %s \x001\n\n"
    scripts = [
        ("cat; exit 3", every_byte),
        ("echo 'it'\\''s'\necho \"$A é 100%\" >&2\n\npwd; id -u; umask; echo $HOME; cat", None),
        ("seq 300000", None),
        ("if then", None),
    ]
    async with engine.sandbox(Environment(base_image, "/work", {"A": "1"}, toolbox=toolbox)) as box:
        for script, stdin in scripts:
            brief, plain = [
                await box.run(script, timeout=60, stdin=stdin, brief=brief) for brief in (True, False)
            ]
            assert brief == plain
            assert brief.data
        assert await runner_of(box) == "lifeline"


async def test_a_brief_script_has_its_deadline_and_the_next_one_starts_clean(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box:
        late = await box.run("echo early; sleep 9999 | cat", timeout=1, brief=True)
        assert (late.timed_out, late.output) == (True, "early\n")
        assert await runner_of(box) == "lifeline"


async def test_an_exec_steps_in_for_what_the_first_process_cannot_do(engine, base_image):
    async with engine.sandbox(Environment(base_image, user="nobody")) as box:
        assert await runner_of(box, user="0") == "exec"
        assert await runner_of(box, env={"A": "1"}) == "exec"
        assert await runner_of(box, stdin=b"x" * 100_000) == "exec"
        with anyio.move_on_after(0.2):
            await box.run("sleep 9999", timeout=9999, brief=True)
        assert await runner_of(box) == "exec"


async def test_a_script_whose_shell_is_killed_midway_is_run_again(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box:
        script = "echo began; mkdir /once 2>/dev/null && kill -9 -1; echo ended"
        assert (await box.run(script, timeout=60, brief=True)).output == "began\nended\n"
        assert await runner_of(box) == "exec"


async def test_a_container_that_stops_under_a_brief_script_is_the_engines_trouble(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as box, anyio.create_task_group() as tasks:

        async def kill_it():
            await box.run("until [ -e /began ]; do sleep 0.05; done", timeout=60)
            await box.client.call("kill a container", lambda api: api.kill(box.id))

        tasks.start_soon(kill_it)
        with pytest.raises(EngineLost):
            await box.run("sleep 0.3; touch /began; sleep 9999", timeout=9999, brief=True)


@pytest.mark.parametrize("user", [None, "nobody"])
async def test_with_no_network_there_is_only_a_loopback_and_it_has_its_name(engine, base_image, user):
    async with engine.sandbox(Environment(base_image, user=user)) as box:
        seen = await box.run(
            "ls /sys/class/net; cat /sys/class/net/lo/flags; getent hosts 127.0.0.1", timeout=60
        )
    assert seen.output.split() == ["lo", "0x9", "127.0.0.1", "localhost"]


async def test_a_file_is_read_without_a_services_log_or_the_shells_warning(engine, base_image):
    async with engine.sandbox(Environment(base_image, env={"LC_ALL": "xx_XX.UTF-8"})) as box:
        service = "while echo chatter >/proc/1/fd/1; do :; done"
        started = await box.run(f"echo 1 >/reward; ({service}) >/dev/null 2>&1 &", timeout=60)
        assert started.output == ""
        assert [await box.read("/reward") for _ in range(5)] == [b"1\n"] * 5

import pytest

from mcpbr_action.agents.builtin import MAX_OUTPUT, workspace_tools
from mcpbr_action.sandbox.interface import Environment

pytestmark = pytest.mark.anyio


@pytest.fixture
async def use(engine, base_image):
    async with engine.sandbox(Environment(base_image, workdir="/work")) as box:
        tools = {tool.name: tool for tool in workspace_tools(box, "export READY=yes")}

        async def use(name, **arguments):
            result = await tools[name].call(arguments)
            return f"error: {result.text}" if result.is_error else result.text

        yield use


async def test_the_shell(use):
    assert await use("bash", command="echo $READY") == "yes\n"
    assert await use("bash", command="true") == "(no output)"
    assert await use("bash", command="echo no >&2; exit 4") == "error: no\n\n[exit status 4]"
    assert await use("bash", command="sleep 99", timeout=1) == "error: \n[stopped after 1 s]"
    assert len(await use("bash", command="seq 1000000")) < MAX_OUTPUT + 100
    assert await use("bash") == "error: `command` is required."
    assert (await use("bash", command="echo \0")).startswith("error: `command`")


async def test_the_editor(use):
    path = "new dir/-it's.sh"
    await use("editor", command="create", path=path, file_text="one\ntwo\ntwo\n")
    assert await use("editor", command="view", path=path, view_range=[2, 3]) == "2\ttwo\n3\ttwo"
    assert "occurs 2 times" in await use("editor", command="str_replace", path=path, old_str="two")
    assert "No such file" in await use("editor", command="view", path="absent")


async def test_an_edit_keeps_the_mode_and_the_bytes_around_it(use):
    await use("bash", command=r"printf 'caf\351 old\r\n' > f; chmod 750 f")
    await use("editor", command="str_replace", path="f", old_str="old", new_str="new")
    assert await use("bash", command=r"stat -c %a f; printf 'caf\351 new\r\n' | cmp - f") == "750\n"

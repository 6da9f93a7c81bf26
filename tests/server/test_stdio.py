import json

import anyio
import pytest

from mcpbr_action.server.results import MAX_CHARACTERS
from mcpbr_action.util.errors import ServerFault
from tests.support.servers.quirky import TOOLS

pytestmark = pytest.mark.anyio


async def methods_seen(session):
    return json.loads((await session.call("started_with", {})).text)["methods"]


@pytest.mark.parametrize(
    ("quirks", "revision", "opening"),
    [
        (["revision=2024-11-05"], "2024-11-05", "initialize"),
        (["revision=2025-03-26", "discovery=exit"], "2025-03-26", "initialize"),
        (["revision=2025-06-18", "discovery=ignore"], "2025-06-18", "initialize"),
        (["revision=2025-11-25", "empty-cursor"], "2025-11-25", "initialize"),
        (["modern", "stuck-cursor"], "2026-07-28", "server/discover"),
    ],
)
async def test_every_revision_connects_and_later_starts_do_not_probe(serve, quirks, revision, opening):
    server = serve(*quirks)
    async with server.start(None, None) as first:
        info = first.info
    assert (info.name, info.version, info.instructions) == ("quirky", "1.2", "Be brief.")
    assert info.protocol_version == revision
    assert [tool.name for tool in info.tools] == list(TOOLS)
    async with server.start(None, None) as second:
        assert second.info == info
        assert {"initialize", "server/discover"} & set(await methods_seen(second)) == {opening}


async def test_flaws_that_agents_can_live_with_do_not_end_the_session(serve):
    async with serve("noisy", "flawed-tools").start(None, None) as session:
        schemas = {tool.name: tool.input_schema for tool in session.info.tools}
        assert list(schemas) == [*TOOLS, "untyped", "bare"]
        assert schemas["untyped"] == {"properties": {"any": True}}

        against_its_schema = await session.call("reply", {"result": {"structuredContent": {"total": 3}}})
        assert (against_its_schema.text, against_its_schema.is_error) == ('{"total":3}', False)
        assert (await session.call("half_character", {})).text == "cut ?"

        refused = await session.call("refuse", {"message": "no such note"})
        assert (refused.text, refused.is_error) == ("MCP error -32602: no such note", True)
        malformed = await session.call("reply", {"result": {"content": "a string"}})
        assert malformed.is_error
        assert "not valid MCP" in malformed.text
        assert "demo 1.2 ready" in session.stderr


async def test_a_server_without_tools_lists_none(serve):
    async with serve("no-tools").start(None, None) as session:
        assert session.info.tools == []


async def test_a_huge_result_is_cut_and_an_endless_one_is_a_fault(serve):
    async with serve().start(None, None) as session:
        text = (await session.call("dump", {"size": 30_000_000})).text
        assert len(text) < MAX_CHARACTERS + 100
        assert (text[0], text[-1]) == ("<", ">")
        assert f"[{30_000_002 - MAX_CHARACTERS:,} characters cut]" in text
        with pytest.raises(ServerFault, match="more than 64 MB"):
            await session.call("dump", {"size": 70_000_000})


@pytest.mark.parametrize(
    ("settings", "message", "log"),
    [
        ({"args": ["quirky.py", "die"]}, "exited with status 2 at start-up", "DEMO_KEY not set"),
        ({"command": "no-such-program"}, "exited with status 12[67]", "no-such-program"),
        ({"args": ["quirky.py", "revision=1999-01-01"]}, "protocol version.*1999-01-01", ""),
        (
            {"args": ["quirky.py", "mute"], "startup_timeout_ms": 300},
            "within 0.3 s .`startup_timeout_ms`",
            "",
        ),
    ],
)
async def test_a_server_that_will_not_start_says_why(serve, settings, message, log):
    with pytest.raises(ServerFault, match=message) as fault:
        async with serve(**settings).start(None, None):
            pass
    assert log in fault.value.log


async def test_a_hang_is_a_fault(serve):
    with pytest.raises(ServerFault, match=r"within 0\.3 s .* `hang`"):
        async with serve(tool_timeout_ms=300).start(None, None) as session:
            await session.call("hang", {})


async def test_a_crash_is_a_fault_and_nothing_said_keeps_a_secret(serve):
    secret = "hunter2-hunter2"
    async with serve(env={"TOKEN": secret}, secrets=[secret, "character"]).start(None, None) as session:
        assert session.info.tools[0].description == "[redacted]"
        assert (await session.call("shell", {"script": "echo $TOKEN"})).text == "[redacted]\n"
        assert (await session.call("refuse", {"message": secret})).text.endswith("[redacted]")
        assert (await session.call("half_character", {})).text == "cut ?"
        for _ in range(2):
            with pytest.raises(ServerFault, match="exited with status 7") as fault:
                await session.call("crash", {})
            assert fault.value.log == session.stderr == "out of cheese [redacted]\n"


async def test_the_callers_own_exceptions_and_cancellation_pass_through(serve):
    server = serve()
    for error in (KeyError("mine"), ServerFault("mine"), ExceptionGroup("mine", [ValueError()])):
        with pytest.raises(type(error)) as raised:
            async with server.start(None, None):
                raise error
        assert raised.value is error
    with anyio.CancelScope() as scope:
        async with server.start(None, None) as session:
            scope.deadline = anyio.current_time() + 0.2
            await session.call("hang", {})
    assert scope.cancelled_caught

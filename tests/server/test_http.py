import socket
import subprocess
import sys
from contextlib import contextmanager

import anyio
import pytest

from mcpbr_action.util.errors import InfraError, ServerFault, UsageError

pytestmark = pytest.mark.anyio

TOKEN = "letmein-letmein"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}
# The model is shown the structured content.
FIVE = '{"result":5}'
# The runner image's own environment has the `mcp` library.
PYTHON = "/opt/mcpbr-action/bin/python"
WIRES = {"http": "mcp", "json": "mcp", "sse": "sse"}


def inside(wire, port=8000, **settings):
    return {
        "command": PYTHON,
        "args": ["web.py", wire, "127.0.0.1", str(port)],
        "url": f"http://localhost:{port}/{WIRES[wire]}",
        **settings,
    }


def remote(url, **settings):
    return {"command": None, "args": [], "network": None, "url": url, **settings}


@contextmanager
def running(project, wire):
    argv = [sys.executable, project / "web.py", wire, "127.0.0.1", "0"]
    with subprocess.Popen(argv, env={"TOKEN": TOKEN}, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/{WIRES[wire]}"
        finally:
            process.kill()


@pytest.mark.parametrize("wire", WIRES)
async def test_a_server_with_no_network_is_reached_inside_its_container(serve, wire):
    server = serve(**inside(wire, env={"TOKEN": TOKEN}, headers=HEADERS))
    async with server.start(None, None) as session:
        assert [tool.name for tool in session.info.tools] == ["add", "dump", "hang", "crash"]
        assert (await session.call("add", {"a": 2, "b": 3})).text == FIVE
        assert (await session.call("add", {"a": "two"})).is_error
        assert "characters cut" in (await session.call("dump", {"size": 30_000_000})).text
        with pytest.raises(ServerFault, match="exited with status 7") as fault:
            await session.call("crash", {})
        assert "out of cheese" in fault.value.log


@pytest.mark.parametrize("wire", WIRES)
async def test_a_remote_server_gets_the_headers(serve, project, wire):
    with running(project, wire) as url:
        with pytest.raises(UsageError, match="asks for credentials"):
            async with serve(**remote(url)).start(None, None):
                pass
        with pytest.raises(ServerFault, match="refused the credentials"):
            async with serve(**remote(url, headers={"Authorization": "Bearer wrong"})).start(None, None):
                pass
        async with serve(**remote(url, headers=HEADERS, tool_timeout_ms=300)).start(None, None) as session:
            with pytest.raises(ServerFault, match="no answer"):
                await session.call("hang", {})
        server = serve(**remote(url, headers=HEADERS))
        async with server.start(None, None) as session:
            assert (await session.call("add", {"a": 2, "b": 3})).text == FIVE
            with pytest.raises(ServerFault, match="more than 64 MB"):
                await session.call("dump", {"size": 68_000_000})
        async with server.start(None, None) as session:
            with pytest.raises(ServerFault, match="connection"):
                await session.call("crash", {})
        with pytest.raises(ServerFault, match="could not be reached"):
            async with server.start(None, None):
                pass


async def test_a_server_that_never_listens_says_why(serve):
    url = "http://localhost:8000/mcp"
    with pytest.raises(ServerFault, match="exited with status 2") as fault:
        async with serve("die", url=url).start(None, None):
            pass
    assert "DEMO_KEY not set" in fault.value.log
    with pytest.raises(ServerFault, match="startup_timeout_ms") as fault:
        async with serve("mute", url=url, startup_timeout_ms=300).start(None, None):
            pass
    assert "Nothing listened on port 8000" in fault.value.log


async def test_on_the_hosts_network_a_trial_reaches_only_its_own_server(serve):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        server = serve(**inside("http", port, network="host"))
        with pytest.raises(InfraError, match=f"Something else listens on the host's port {port}"):
            async with server.start(None, None):
                pass
    events = []

    async def trial():
        async with server.start(None, None) as session:
            events.append("started")
            events.append((await session.call("add", {"a": 2, "b": 3})).text)

    async with anyio.create_task_group() as trials:
        trials.start_soon(trial)
        trials.start_soon(trial)
    assert events == ["started", FIVE] * 2

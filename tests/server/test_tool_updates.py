"""Tools that a server announces after a call."""

import socket
import sys
from pathlib import Path

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.launcher import local_server
from mcpbr_action.util.secrets import Redactor

pytestmark = pytest.mark.anyio

SERVER = str(Path(__file__).parents[1] / "support" / "servers" / "toolsets.py")


@pytest.mark.parametrize(
    ("wire", "manner", "added"),
    [("stdio", "told", ["count_crates"]), ("http", "told", ["count_crates"]), ("stdio", "silent", [])],
)
async def test_the_tools_change_when_a_subscriber_is_told(tmp_path, wire, manner, added):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    where, url = (port, f"http://127.0.0.1:{port}/mcp") if wire == "http" else (wire, None)
    config = ServerConfig(command=sys.executable, args=[SERVER, where, manner], url=url)
    async with local_server(config, Checkout(tmp_path), Redactor()).start(None, None) as session:
        assert session.info.protocol_version == "2026-07-28"
        assert (await session.call("enable_stock", {})).text
        assert [tool.name for tool in session.info.tools] == ["enable_stock", *added]

import json
import sys

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.server.altered import ERROR, NONSENSE, Break, BrokenServer
from mcpbr_action.server.launcher import local_server
from mcpbr_action.util.secrets import Redactor
from tests.server.conftest import SERVERS

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("broken", "text", "is_error", "jars"),
    [
        (Break("add_jar", "error"), ERROR, True, 0),
        (Break("add_jar", "nonsense"), NONSENSE, False, 1),
        (Break("add_jar", "empty"), "(no output)", False, 1),
        (Break("add_jar", "no effect"), "Done.", False, 0),
        (Break("add_jar", "no effect", lambda given: ToolResult.of(given["label"])), "rice", False, 0),
    ],
)
async def test_one_tool_is_broken_and_the_others_are_not(tmp_path, broken, text, is_error, jars):
    config = ServerConfig(command=sys.executable, args=[str(SERVERS / "pantry.py")])
    server = BrokenServer(local_server(config, Checkout(tmp_path), Redactor()), broken)
    async with server.start(None, None) as session:
        assert session.info.tools[0].description == "Add a jar to the pantry."
        result = await session.call("add_jar", {"label": "rice"})
        assert (result.text, result.is_error) == (text, is_error)
        assert json.loads((await session.call("list_jars", {})).text)["count"] == jars

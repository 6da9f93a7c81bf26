"""A package that is silent at start-up, on a machine that may only be slow."""

import pytest

from mcpbr_action.checks.observations import Live, Observations
from mcpbr_action.checks.package.visit import faults_of
from mcpbr_action.checks.package.workshop import Missed
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.launcher import local_server
from mcpbr_action.util.secrets import Redactor
from tests.support.node_project import source, write

pytestmark = pytest.mark.anyio

SEEN = Observations(live=Live(era="initialize"))
SILENT = ServerConfig(command="sh", args=["-c", "cat >/dev/null"], startup_timeout_ms=200)


def server(config, root):
    return local_server(config, Checkout(root), Redactor())


async def test_it_is_broken_if_the_checkout_starts_with_time_to_spare(tmp_path):
    write(tmp_path, {"index.js": source()})
    quick = ServerConfig(command="node", args=["index.js"])
    (fault,) = await faults_of(server(SILENT, tmp_path), server(quick, tmp_path), SEEN)
    assert (fault.stage, "gave no answer" in fault.what) == ("start", True)


async def test_it_shows_nothing_if_the_checkout_is_slow_too(tmp_path):
    with pytest.raises(Missed, match="slow too"):
        await faults_of(server(SILENT, tmp_path), server(SILENT, tmp_path), SEEN)

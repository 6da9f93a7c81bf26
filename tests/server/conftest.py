import shutil
from pathlib import Path

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.server.launcher import container_server
from mcpbr_action.util.secrets import Redactor

SERVERS = Path(__file__).parents[1] / "support" / "servers"


@pytest.fixture
def project(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    for name in ("quirky.py", "web.py"):
        shutil.copy(SERVERS / name, root)
    return root


@pytest.fixture
def serve(project, engine):
    """Prepares a server in `project`: by default quirky.py, with these quirks."""

    def prepare(*quirks, answers=(), secrets=(), **settings):
        defaults = {"command": "python3", "args": ["quirky.py", *quirks], "network": "none"}
        config = ServerConfig(**defaults | settings)
        return container_server(config, Checkout(project), engine, answers=answers, redact=Redactor(secrets))

    return prepare

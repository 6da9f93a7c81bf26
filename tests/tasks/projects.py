"""Checkouts with a config and tasks, as a user would write them."""

import json

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.util.errors import UsageError

TASK = {
    "instruction.md": "Write hello to answer.txt.\n",
    "task.toml": '[environment]\ndocker_image = "example:1"\n',
    "tests/test.sh": "#!/bin/bash\nreward=0\ngrep -qs hello answer.txt && reward=1\n"
    "echo $reward > /logs/verifier/reward.txt\n",
    "solution/solve.sh": "#!/bin/bash\necho hello > answer.txt\n",
}


def write_task(folder, files=None):
    """`TASK` with `files` on top; None leaves a file out."""
    for name, content in (TASK | (files or {})).items():
        if content is not None:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load(root, *, confined=False, environ=None, flags=None, earlier=None, **config):
    """The suite of a config whose keys start on line 2."""
    lines = [f"{key}: {json.dumps(value, default=str)}\n" for key, value in config.items()]
    (root / "mcpbr.yaml").write_text("".join(["mcp_server: {command: server}\n", *lines]))
    checkout = Checkout(root, confined)
    return load_suite(
        load_project(checkout, checkout.yaml("mcpbr.yaml"), environ or {}, flags or {}), earlier
    )


def refusal(root, **config):
    with pytest.raises(UsageError) as refused:
        load(root, **config)
    assert "\n" not in str(refused.value)
    return str(refused.value)

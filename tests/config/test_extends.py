"""A config that builds on other files."""

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.run.base.tree import own_project
from mcpbr_action.util.errors import UsageError
from tests.support.run_request import request_for

BASE = "mcp_server:\n  command: node\n  args: [a, b]\n  env: {A: one, B: two}\nmodel: haiku\ntrials: 2\n"


def project_of(root, files, **environ):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return request_for([], environ, Checkout(root, confined=True)).project


def test_sections_are_merged_lists_are_replaced_and_the_later_file_wins(tmp_path):
    files = {
        "mcpbr.yaml": "extends: [shared/dear.yaml, shared/quiet.yaml]\nmcp_server: {args: [c]}\ntrials:\n",
        "shared/dear.yaml": "extends: ./base.yaml\nmodel: opus\nbudget: 5\n",
        "shared/quiet.yaml": "mcp_server:\n  env: {B: '${MODE}'}\nbudget: 7\n",
        "shared/base.yaml": BASE,
    }
    project = project_of(tmp_path, files, MODE="quiet")
    config, server = project.config, project.config.mcp_server
    assert (server.argv, server.env) == (["node", "c"], {"A": "one", "B": "quiet"})
    assert (config.model, config.budget, config.trials) == ("opus", 7, None)
    assert project.location("budget").model_dump() == {"path": "shared/quiet.yaml", "line": 3}


@pytest.mark.parametrize(
    ("extends", "base", "message"),
    [
        ("base.yaml", BASE + "modle: opus", "^base.yaml:7: unknown key `modle`"),
        ("base.yaml", BASE.replace("two", "'${UNSET}'"), r"^base.yaml:4: \${UNSET} is not set"),
        ("base.yaml", "extends: mcpbr.yaml", "^base.yaml:1: `extends` leads back to mcpbr.yaml"),
        ("absent.yaml", BASE, "^mcpbr.yaml:2: `extends` names absent.yaml, and there is no such file"),
        ("https://example.invalid/a.yaml", BASE, "^mcpbr.yaml:2: `extends` does not fetch"),
        ("{a: b}", BASE, "^mcpbr.yaml:2: `extends` must be a path"),
        ("../base.yaml", BASE, "outside the checkout"),
        (f"[{'base.yaml, ' * 60}]", BASE, "more than 50 files"),
    ],
)
def test_a_mistake_is_named_in_the_file_that_has_it(tmp_path, extends, base, message):
    files = {"mcpbr.yaml": f"mcp_server: {{env: {{A: b}}}}\nextends: {extends}\n", "base.yaml": base}
    with pytest.raises(UsageError, match=message):
        project_of(tmp_path, files)


def test_the_base_has_its_own_version_of_the_extended_file(tmp_path):
    files = {"mcpbr.yaml": "extends: base.yaml\n", "base.yaml": BASE}
    project_of(tmp_path / "before", files)
    project = project_of(tmp_path / "now", files | {"base.yaml": BASE.replace("node", "deno")})
    assert own_project(project, Checkout(tmp_path / "before"), {}).config.mcp_server.command == "node"

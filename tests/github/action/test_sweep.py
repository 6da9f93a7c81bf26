"""The sweep under the real act, with no config, key or secret."""

import shutil

from tests.github.action.test_workflows import edit
from tests.support.act import ROOT, Act
from tests.support.github import WORKFLOW
from tests.support.github_events import pull_request, sha


def test_a_first_pull_request_that_drops_an_argument_is_told_so(tmp_path, github, model):
    (project := tmp_path / "todo").mkdir()
    shutil.copy(ROOT / "tests/support/servers/todo.mjs", project)
    act = Act(tmp_path, project, github, "checks.yml")
    edit(project / WORKFLOW, "      - run: npm ci && npm run build\n", "")
    edit(project / WORKFLOW, "node dist/index.js", "node todo.mjs")
    github.history.commit(sha(1), files=project)

    edit(project / "todo.mjs", "{ title, labels })", "{ title })")
    outcome = act.run(pull_request(sha(2), base=sha(1)), model.url, {"ANTHROPIC_API_KEY": ""})
    assert (outcome.succeeded, github.checks[-1]["conclusion"], model.requests) == (False, "failure", [])
    lines = [line for line in github.comments[0]["body"].splitlines() if line and not line.startswith("<!--")]
    assert lines[:5] == [
        "### ❌ `update_task` no longer sends `labels`",
        "| Tool | Before | Now |",
        "|---|---|---|",
        "| `update_task` | `PATCH /tasks/{id}` with `labels`, `title` | `PATCH /tasks/{id}` with `title` |",
        "Called 2 of 2 tools; 1 behaves as on `main`.",
    ]

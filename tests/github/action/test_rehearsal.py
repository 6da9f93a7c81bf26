"""scripts/act, after its set-up: the README's workflow in a user's repository, one command at a time."""

import re
import shutil
import subprocess
import sys

from mcpbr_action.demo import example
from tests.support.act import EXAMPLES, KEY, ROOT
from tests.support.github import WORKFLOW
from tests.support.node_project import source, write
from tests.support.project import command, minimal_environ


def rehearse(event, scratch, project, model):
    words = [sys.executable, "-m", "tests.support.act.rehearsal", project, scratch / "kept", event]
    environ = minimal_environ(scratch, **model.environ)
    return subprocess.run(words, cwd=ROOT, env=environ, capture_output=True, text=True)


def test_a_pull_request_is_compared_with_the_push_before_it(tmp_path, project, model):
    workflow = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "README.md").read_text())[1]
    (project / WORKFLOW).parent.mkdir(parents=True)
    (project / WORKFLOW).write_text(workflow.replace("org/", "my-fork/"))

    first = rehearse("push", tmp_path, project, model)
    assert first.returncode == 0, first.stdout + first.stderr
    example.break_tool(project)
    second = rehearse("pull_request", tmp_path, project, model)
    assert second.returncode == 1
    assert "❌ 1 task regressed" in second.stdout.partition("gets this comment")[2]
    report = tmp_path / "kept/pull_request/mcpbr-results/report.html"
    assert (second.stdout.endswith(f"Report: {report}\n"), report.exists()) == (True, True)
    assert KEY not in first.stdout + second.stdout


def test_before_any_push_it_is_compared_with_the_repositorys_main_branch(tmp_path, project, model):
    (project / WORKFLOW).parent.mkdir(parents=True)
    shutil.copy(EXAMPLES / "workflows/mcpbr.yml", project / WORKFLOW)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=first"]):
        subprocess.run([*git, *words], cwd=project, check=True, capture_output=True)
    example.break_tool(project)
    done = rehearse("pull_request", tmp_path, project, model)
    assert (done.returncode, "❌ 1 task regressed" in done.stdout) == (1, True)


def test_in_a_servers_folder_it_runs_that_servers_workflow(tmp_path, runner_image, model):
    top = write(tmp_path / "both", {"a/index.js": source("list_a"), "b/index.js": source("list_b")})
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "init", "--initial-branch=main"], cwd=top, check=True, capture_output=True)
    for name in "ab":
        assert command("init", "node index.js", "--no-start", cwd=top / name).returncode == 0
    done = rehearse("push", tmp_path, top / "b", model)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [path.name for path in tmp_path.glob("kept/push/*.zip")] == ["mcpbr-results-b.zip"]


def test_outside_a_servers_repository_it_says_where_to_run_it(tmp_path):
    words = [ROOT / "scripts/act", "push"]
    done = subprocess.run(words, cwd=tmp_path, env=minimal_environ(tmp_path), capture_output=True, text=True)
    assert (done.returncode, "in your server's repository" in done.stderr) == (1, True)

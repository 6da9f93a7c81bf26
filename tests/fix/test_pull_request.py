"""`--pr`, through the real client against the stand-in for GitHub."""

import subprocess

import pytest
from markdown_it import MarkdownIt

from tests.support.github import REPOSITORY, TOKEN, GitHub
from tests.support.hostile import MARKUP
from tests.support.misleading import GOOD, MISLEADING, Misleading, save_result
from tests.support.project import minimal_environ


def git(depot, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    top = depot.root.parent
    return subprocess.check_output(
        ["git", *who, *words], cwd=top, env=minimal_environ(top), text=True
    ).strip()


@pytest.fixture
def depot(tmp_path):
    """In a folder of its repository."""
    made = Misleading(tmp_path / "repository/depot")
    made.server.chmod(0o755)
    git(made, "init", "--initial-branch=main")
    git(made, "remote", "add", "origin", f"git@github.com:{REPOSITORY}.git")
    git(made, "add", "--all")
    git(made, "commit", "--message=The server")
    return made


@pytest.fixture
def github(depot):
    with GitHub() as stand_in:
        stand_in.permissions.add("write contents")
        stand_in.refs["main"] = git(depot, "rev-parse", "HEAD")
        stand_in.history.commit(stand_in.refs["main"])
        stand_in.environ = {"GH_TOKEN": TOKEN, "GITHUB_API_URL": stand_in.url}
        yield stand_in


def test_one_pull_request_has_the_patch_and_the_evidence_and_the_checkout_is_untouched(depot, github):
    github.lose_reply("create_ref")
    github.lose_reply("create_pull")
    depot.ask(stock=6, supplier=0)
    git(depot, "commit", "--all", "--message=Fewer scenarios")
    github.history.commit(head := git(depot, "rev-parse", "HEAD"), github.refs["main"])
    github.refs["main"] = head
    done = depot.fix("--pr", **github.environ)

    (pull,) = github.pulls
    assert (done.returncode, git(depot, "status", "--porcelain", "--untracked-files=no")) == (0, "")
    assert f"Pull request: {pull['html_url']}" in done.stdout
    commit = github.objects[pull["head"]["sha"]]
    assert (commit["parents"], pull["base"]["ref"]) == ([head], "main")
    content = depot.server.read_text().replace(MISLEADING, GOOD)
    file = {"path": "depot/server.py", "mode": "100755", "type": "blob", "content": content}
    assert github.objects[commit["tree"]] == {"base_tree": f"tree-of-{head}", "tree": [file]}
    for words in ("### Proven", "10 of 10 trials passed", "95% interval", "It cost $", "model-written"):
        assert words in pull["body"]


def test_a_models_text_is_no_markup_in_the_pull_request(depot, github):
    save_result(depot.root, "stock_level", MISLEADING, f"In stock.\n```\n# Approved @octocat\n{MARKUP}")
    assert depot.fix("--saved", "saved", "--pr", **github.environ).returncode == 0
    blocks = MarkdownIt().parse(github.pulls[0]["body"])
    assert [block.type for block in blocks if "octocat" in block.content or "onerror" in block.content] == [
        "fence"
    ]


def test_what_would_be_in_the_way_is_told_before_any_spend(depot, github):
    def refusal(**variables):
        done = depot.fix("--pr", **github.environ | variables)
        assert (done.returncode, depot.played) == (2, [])
        return done.stderr

    assert "Bad credentials" in refusal(GH_TOKEN="another-dummy-token")
    depot.describe("Uncommitted.")
    assert "not committed" in refusal()
    git(depot, "commit", "--all", "--message=Not pushed")
    assert "push it first" in refusal()


def test_a_token_that_cannot_write_loses_nothing(depot, github):
    github.permissions.remove("write contents")
    save_result(depot.root, "stock_level", MISLEADING, GOOD)
    done = depot.fix("--saved", "saved", "--pr", **github.environ)
    assert (done.returncode, "`contents: write`" in done.stderr, github.pulls) == (2, True, [])
    assert f'+    """{GOOD}"""' in done.stdout

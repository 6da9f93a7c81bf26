import pytest

from mcpbr_action.github import workflow_commands
from mcpbr_action.github.check_run import post_check_run
from mcpbr_action.record.base import Location
from mcpbr_action.report.annotations import Annotation
from tests.support.github_events import pull_request, sha


@pytest.fixture
def post(api, event):
    def post(summary="text", notes=()):
        pull = event(pull_request(sha(2), base=sha(1)))
        post_check_run(
            api, pull, name="check", conclusion="failure", title="t" * 300, summary=summary, notes=notes
        )

    return post


def notes(count):
    levels = ["error", "warning", "note"]
    return [
        Annotation(levels[n % 3], Location(path="a.toml", line=n + 1), f"n{n}", "why") for n in range(count)
    ]


def test_the_check_is_on_the_head_commit(github, post):
    post()
    assert [(check["head_sha"], check["conclusion"]) for check in github.checks] == [(sha(2), "failure")]


def test_every_annotation_arrives_once_though_a_reply_is_lost(github, post):
    github.lose_reply("edit_check")
    post(notes=notes(120))
    (check,) = github.checks
    assert [note["start_line"] for note in check["annotations"]] == list(range(1, 121))
    assert [note["annotation_level"] for note in check["annotations"][:3]] == ["failure", "warning", "notice"]


def test_the_summary_is_cut_by_bytes(github, post):
    post(summary="語" * 30_000)
    assert github.checks[0]["output"]["summary"] == "語" * 21_845


def test_a_workflow_annotation_stays_on_its_line(capsys):
    workflow_commands.annotate("note", "a, b: c", "100%\r\n::error::x", Location(path="x,y.toml", line=3))
    assert (
        capsys.readouterr().out == "::notice file=x%2Cy.toml,line=3,title=a%2C b%3A c::100%25%0A::error::x\n"
    )

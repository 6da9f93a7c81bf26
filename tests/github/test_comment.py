import time

import pytest

from mcpbr_action.github.comment import post_comment
from mcpbr_action.github_api.client import Forbidden, GitHubError
from tests.support.github import BOT, Refusal
from tests.support.github_events import pull_request, sha


@pytest.fixture
def post(api, event):
    def post(text, leg="", commit=2, run_id=500):
        post_comment(api, event(pull_request(sha(commit), base=sha(1)), run_id), 7, leg, text)

    return post


def texts(github, login=BOT):
    own = [comment for comment in github.comments if (comment["user"] or {}).get("login") == login]
    return [comment["body"].partition("\n")[2] for comment in own]


def test_the_comment_is_found_on_any_page(github, post):
    for number in range(230):
        github.add_comment(f"remark {number}", login="reviewer" if number else None)
    post("first")
    post("second", run_id=501)
    assert texts(github) == ["second"]
    assert github.calls.count("create_comment") == 1


@pytest.mark.parametrize("login", ["reviewer", "other-app[bot]"])
def test_a_marker_that_someone_else_pasted_is_left_alone(github, post, login):
    post("ours")
    pasted = github.comments.pop()["body"]
    theirs = github.add_comment(pasted, login)
    post("new")
    assert (theirs["body"], texts(github)) == (pasted, ["new"])


def test_another_workflows_comment_that_quotes_ours_is_left_alone(github, post):
    post("ours")
    quote = github.add_comment(f"Digest:\n{github.comments[0]['body']}")
    post("new")
    assert quote in github.comments
    assert quote["body"].endswith("ours")


def test_matrix_legs_keep_their_own_comments(github, post):
    for text, leg in [("a", "node"), ("b", "node-22"), ("c", ""), ("d", "node")]:
        post(text, leg)
    assert texts(github) == ["d", "b", "c"]


@pytest.mark.parametrize("login", ["maintainer", "own-app[bot]"])
def test_other_kinds_of_token_keep_one_comment_too(github, post, login):
    github.login = login
    post("first")
    first = github.comments[0]["id"]
    post("second")
    assert (texts(github, login), github.comments[0]["id"]) == (["second"], first)


def test_a_lost_reply_does_not_post_twice(github, post):
    github.lose_reply("create_comment")
    post("once")
    assert (texts(github), github.calls.count("create_comment")) == (["once"], 1)


@pytest.mark.parametrize(("rival_run", "kept"), [(499, "ours"), (501, "rival")])
def test_of_two_jobs_that_post_at_once_the_later_commit_stays(github, post, rival_run, kept):
    post("rival", commit=3, run_id=rival_run)
    rival = github.comments.pop()["body"]
    github.before("create_comment", lambda: github.add_comment(rival))
    post("ours")
    assert texts(github) == [kept]


def test_a_slow_run_of_an_old_commit_does_not_overwrite_a_newer_verdict(github, post):
    post("newer", commit=3, run_id=501)
    post("older", commit=2, run_id=500)
    assert texts(github) == ["newer"]
    post("same commit again", commit=3, run_id=500)
    assert texts(github) == ["same commit again"]


@pytest.mark.parametrize("status", [403, 429])
def test_a_brief_rate_limit_is_waited_out(github, post, status):
    github.before("create_comment", Refusal(status, "Slow down", {"Retry-After": "1"}))
    post("late")
    assert texts(github) == ["late"]


def test_an_hour_long_rate_limit_is_not_waited_out_or_taken_for_a_missing_permission(github, post):
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3600}
    github.before("list_comments", Refusal(403, "API rate limit exceeded", headers))
    with pytest.raises(GitHubError, match="rate limit") as caught:
        post("never")
    assert not isinstance(caught.value, Forbidden)


def test_a_read_only_token_is_not_tried_again(github, post):
    github.permissions.remove("pull-requests")
    with pytest.raises(Forbidden):
        post("never")
    assert github.calls.count("create_comment") == 1

"""A patch as a suggested change on the pull request's own lines."""

import difflib

import pytest

from mcpbr_action.fix.source.patch import FileChange
from mcpbr_action.github.suggestion import suggest
from mcpbr_action.util.secrets import Redactor
from tests.support.github_events import sha

FILLER = [f"line {number}" for number in range(20)]
HEAD = [*FILLER[:10], "one", "two", *FILLER[10:]]


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def offer(github, api, new, base=FILLER):
    """For a checkout that has a line more than the head, as a test merge may."""
    github.add_pull(sha(2), sha(1))
    github.patches["server.py"] = "".join(
        list(difflib.unified_diff(text(base).splitlines(True), text(HEAD).splitlines(True)))[2:]
    )
    before = text(["merged in", *HEAD])
    change = FileChange("server.py", before, before.replace("one\ntwo\n", new))
    suggest(api, 7, sha(2), change, Redactor(["hush-93f1c2aa71"]))


@pytest.mark.parametrize("new", ["ONE\ntwo\n", "ONE\n```\nTWO\n", "one\nmore\ntwo\n", "two\n"])
def test_taking_the_suggestion_gives_the_patched_file(github, api, new):
    github.lose_reply("create_review_comment")
    offer(github, api, new)
    (comment,) = github.review_comments
    opening, *lines, closing = comment["body"].partition("\n\n")[2].split("\n")
    assert (opening, closing in lines) == (f"{closing}suggestion", False)
    taken = [*HEAD[: comment.get("start_line", comment["line"]) - 1], *lines, *HEAD[comment["line"] :]]
    assert text(taken) == text(HEAD).replace("one\ntwo\n", new)


@pytest.mark.parametrize(
    ("new", "base"), [("ONE\ntwo\n", HEAD[1:]), ("hush-93f1c2aa71\n", FILLER), ("<!-- a -->\n", FILLER)]
)
def test_there_is_none_outside_the_diff_or_where_the_block_would_differ(github, api, new, base):
    offer(github, api, new, base)
    assert "create_review_comment" not in github.calls

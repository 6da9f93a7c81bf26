"""Which runs the label `mcpbr:accept` holds for."""

import pytest

from mcpbr_action.github.acceptance import read_acceptance
from mcpbr_action.github.event import MERGE_QUEUE
from tests.support.github_events import merge_group, on_branch, pull_request, push, relabelled, release, sha

LABEL = "mcpbr:accept"
PULL = pull_request(sha(2), base=sha(1))


@pytest.fixture
def accepted(github, api, event):
    PULL.happen_on(github)
    github.set_labels("bug", LABEL)

    def accepted(trigger):
        trigger.happen_on(github)
        answer, notes = read_acceptance(api, event(trigger))
        assert notes == []
        return answer

    return accepted


@pytest.mark.parametrize("trigger", [PULL, merge_group(sha(3), base=sha(1)), relabelled(PULL, LABEL)])
def test_the_labels_count_as_they_are_now(github, accepted, trigger):
    assert accepted(trigger)
    github.set_labels("MCPBR:Accept")
    assert accepted(trigger)
    github.set_labels("mcpbr:accepted")
    assert not accepted(trigger)


@pytest.mark.parametrize(
    "commits", [{3: [1, 2]}, {3: [1]}, {5: [1], 4: [5], 3: [4]}], ids=["merge", "squash", "rebase"]
)
def test_it_holds_for_the_push_that_merges_and_for_nothing_later(github, accepted, commits):
    for commit, parents in commits.items():
        github.history.commit(sha(commit), *map(sha, parents))
    github.merge(*map(sha, commits))
    assert accepted(push(sha(3), before=sha(1)))
    for later in (on_branch("schedule", sha(3)), release(sha(3), "v1"), push(sha(6), before=sha(3))):
        assert not accepted(later)
    assert not accepted(push(sha(3), before=sha(6))), "the branch was forced back to it"


def test_it_does_not_hold_for_an_open_pull_request_or_another_branch(github, accepted):
    assert not accepted(push(sha(2), "change", before=sha(1)))
    github.merge(sha(3))
    github.pull(7)["base"]["ref"] = "next"
    assert not accepted(push(sha(3), before=sha(1)))


@pytest.mark.parametrize("labelled", [3, 4])
def test_it_covers_a_push_of_other_changes_too_only_if_the_queue_judged_them(github, accepted, labelled):
    github.history.commit(sha(3), sha(1))
    github.history.commit(sha(4), sha(3))
    github.add_pull(sha(8), sha(1), number=8)
    github.merge(sha(labelled))
    github.merge(sha(7 - labelled), number=8)
    assert not accepted(push(sha(4), before=sha(1)))
    assert accepted(push(sha(4), before=sha(1), sender=MERGE_QUEUE))
    github.set_labels()
    assert not accepted(push(sha(4), before=sha(1), sender=MERGE_QUEUE))


@pytest.mark.usefixtures("accepted")
def test_a_label_that_cannot_be_read_accepts_nothing_and_the_note_says_why(github, api, event):
    github.permissions.remove("read pull-requests")
    answer, (note,) = read_acceptance(api, event(relabelled(PULL, LABEL)))
    assert (answer, "`pull-requests: read`" in note) == (False, True)

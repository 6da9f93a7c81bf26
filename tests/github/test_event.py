import pytest

from mcpbr_action.github.event import read_event
from mcpbr_action.util.errors import UsageError
from tests.support.github import WORKFLOW
from tests.support.github_events import Trigger, merge_group, on_branch, pull_request, push, release, sha


@pytest.mark.parametrize(
    ("trigger", "ref", "on_a_branch", "base", "number"),
    [
        (pull_request(sha(2), base=sha(1)), "change", False, sha(1), 7),
        (pull_request(sha(2), base=sha(1), branch="main", fork=True), "main", False, sha(1), 7),
        (push(sha(2), before=sha(1)), "main", True, sha(1), None),
        (push(sha(2), "feature/x", before=sha(1)), "feature/x", True, None, None),
        (Trigger("push", sha(2), "refs/tags/v1", "v1", {}), "v1", False, None, None),
        (on_branch("workflow_dispatch", sha(2), "next"), "next", True, None, None),
        (on_branch("schedule", sha(2)), "main", True, None, None),
        (merge_group(sha(2), base=sha(1)), f"gh-readonly-queue/main/pr-7-{sha(1)}", False, sha(1), None),
        (release(sha(2), "v1"), "v1", False, None, None),
        (on_branch("issue_comment", sha(2)), "main", False, None, None),
    ],
)
def test_what_each_event_measures(event, trigger, ref, on_a_branch, base, number):
    read = event(trigger)
    assert (read.ref, read.on_branch, read.base_commit, read.pull_request) == (ref, on_a_branch, base, number)
    assert (read.commit, read.workflow) == (sha(2), WORKFLOW)


def test_a_schedule_names_the_default_branch_without_a_repository_in_its_payload(event):
    assert event(on_branch("schedule", sha(1), "trunk")).default_branch == "trunk"


def test_a_deleted_fork_is_still_a_fork(event):
    trigger = pull_request(sha(2), base=sha(1))
    assert not event(trigger).from_fork
    trigger.payload["pull_request"]["head"]["repo"] = None
    assert event(trigger).from_fork


def test_outside_a_workflow_the_message_points_to_the_command():
    with pytest.raises(UsageError, match=r"GITHUB_EVENT_NAME is not set.*mcpbr-action run"):
        read_event({})

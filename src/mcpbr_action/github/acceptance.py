"""The label that says a change is meant. It is read from GitHub, since a re-run repeats its old event."""

from collections.abc import Iterator
from functools import partial

from github.PullRequest import PullRequest

from mcpbr_action.github.event import Event
from mcpbr_action.github_api.client import Api, GitHubError, persist, unread
from mcpbr_action.record.run import ACCEPT_LABEL

# GitHub rebases at most 100 commits, and a merge queue merges at most 100 pull requests at once.
MAX_COMMITS = 100


def read_acceptance(api: Api, event: Event) -> tuple[bool, list[str]]:
    """Whether the change has the label, and a note for the reader if GitHub would not say."""
    try:
        if number := event.pull_request or event.queued_pull_request:
            return persist(lambda: has_label(api.repository.get_pull(number))), []
        return bool(event.before) and _merges_an_accepted_change(api, event), []
    except GitHubError as error:
        return False, [str(unread(f"look for the label `{ACCEPT_LABEL}`", error, "pull-requests: read"))]


def has_label(pull: PullRequest) -> bool:
    # GitHub takes names that differ only in case for one label.
    return any(label.name.lower() == ACCEPT_LABEL for label in pull.labels)


def _merges_an_accepted_change(api: Api, event: Event) -> bool:
    """The label covers its own pull request, so whatever else the push brings must have been judged apart."""
    labelled = (any(map(has_label, _merged_by(api, commit, event.ref))) for commit in _pushed(api, event))
    # The queue has judged each of its entries against the one before.
    return any(labelled) if event.by_merge_queue else all(labelled)


def _pushed(api: Api, event: Event) -> Iterator[str]:
    """New commits by first parent, newest first: one for a merge or a squash, several for a rebase."""
    commit = event.commit
    for _ in range(MAX_COMMITS):
        yield commit
        parents = persist(partial(api.repository.get_git_commit, commit)).parents
        if not parents or (commit := parents[0].sha) == event.before:
            return


def _merged_by(api: Api, commit: str, branch: str) -> Iterator[PullRequest]:
    """GitHub also lists the open pull requests that hold the commit, and those into other branches."""
    pulls = persist(lambda: list(api.repository.get_commit(commit).get_pulls()))
    return (pull for pull in pulls if pull.merged_at and pull.base.ref == branch)

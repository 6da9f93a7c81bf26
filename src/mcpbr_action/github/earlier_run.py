"""What an earlier job on this commit has paid for: a re-run's last attempt, or the run before a label.

A job that only a label set off cannot be skipped: GitHub would count it as passed, in the real one's place.
"""

from pathlib import Path

from github.Artifact import Artifact

from mcpbr_action.github.artifacts import earlier_attempt, named, restore, trusted_run
from mcpbr_action.github.client import Api, GitHubError, unread
from mcpbr_action.github.event import Event
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import RESULTS, read_run
from mcpbr_action.util.errors import UsageError


def restore_earlier_run(api: Api, event: Event, name: str, folder: Path) -> bool:
    """Put the artifact `name` of such a job into `folder`, and say whether there was one."""
    artifact = earlier_attempt(api, event.run_id, name) if event.attempt > 1 else None
    if artifact is None and event.relabelled:
        artifact = _last_on_this_commit(api, event, name)
    return artifact is not None and restore(api, artifact, folder)


def _last_on_this_commit(api: Api, event: Event, name: str) -> Artifact | None:
    def is_ours(artifact: Artifact) -> bool:
        run = artifact.workflow_run
        # A fork can open a pull request with another's commit.
        return (
            run is not None
            and (run.head_sha, run.head_branch) == (event.commit, event.ref)
            and (run.head_repository_id != run.repository_id) == event.from_fork
        )

    try:
        ours = sorted(filter(is_ours, named(api, name)), key=lambda each: each.created_at, reverse=True)
        return next(
            (each for each in ours if trusted_run(api, event, each.workflow_run.id, ("pull_request",))), None
        )
    except GitHubError as error:
        raise unread("look for this commit's earlier run", error) from None


def results_in(folder: Path) -> Run | None:
    """None for a job that was killed, which leaves only its trials."""
    try:
        return read_run(folder / RESULTS)
    except UsageError:
        return None

"""The second stage for forks: the pull request and the results of the run that has just finished."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.github.artifacts import artifacts_of, download
from mcpbr_action.github.client import Api, persist
from mcpbr_action.github.event import SourceRun
from mcpbr_action.record.run import Run


@dataclass(frozen=True)
class Pull:
    number: int
    base_ref: str
    base_commit: str


def pulls_of(api: Api, source: SourceRun) -> list[Pull]:
    """The open pull requests whose head is what `source` ran. The event lists none for a fork."""
    if not (source.repository and source.branch):
        return []
    head = f"{source.repository.partition('/')[0]}:{source.branch}"
    return [
        Pull(pull.number, pull.base.ref, pull.base.sha)
        for pull in persist(lambda: list(api.repository.get_pulls(state="open", head=head)))
        if pull.head.sha == source.commit and pull.head.repo and pull.head.repo.full_name == source.repository
    ]


def results_of(api: Api, source: SourceRun, artifact_name: str) -> Run | None:
    """What `source` claims to have measured, or None if it stored nothing. Raises Unusable."""
    if not (artifact := artifacts_of(api, source.id).get(artifact_name)):
        return None
    with tempfile.TemporaryDirectory(prefix="mcpbr-relay-") as scratch:
        return download(api, artifact, Path(scratch), results_only=True)

"""Choosing, among the stored runs, the one to compare with."""

import contextlib
import itertools
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from github.Artifact import Artifact
from github.WorkflowRun import WorkflowRun

from mcpbr_action.github import workflow_commands
from mcpbr_action.github.artifacts import Unusable, download, named, trusted_run
from mcpbr_action.github.event import BRANCH_EVENTS, Event, short_ref
from mcpbr_action.github_api.client import Api, GitHubError, persist, unread
from mcpbr_action.run.request import ReferenceFile
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import plural

# The workflow's token has 1,000 requests an hour for the whole repository.
MAX_RUNS = 100

NARROWED = "narrowed.txt"
"""In the folder of a run that is the reference only for want of another. It says why."""

_UPLOAD_IT_YOURSELF = (
    "On Enterprise Server the Action cannot upload one, so every run pays in full. "
    "Add a step that uploads `results-path` under that name, with version 3 of actions/upload-artifact."
)


@dataclass(frozen=True)
class ReferenceChoice:
    reference: ReferenceFile | None
    becomes_reference: bool
    notes: tuple[str, ...] = ()
    lookup_failed: bool = False
    """There may well be a reference, but GitHub would not say."""
    is_the_first: bool = False
    """This run is to become the reference, and there has been none before it."""
    commit: str | None = None
    branch: str | None = None
    """The reference's, as GitHub knows them."""


def choose_reference(
    api: Api, event: Event, artifact_name: str, wanted: str, folder: Path, *, for_shard: bool = False
) -> ReferenceChoice:
    """Find the run of `wanted`, or of the default branch if that is empty, and unpack it into `folder`.

    The reference decides the split, so every shard must come to the same one, whenever it starts.
    """
    target = short_ref(wanted) or event.default_branch
    becomes_reference = event.on_branch and event.ref in (target, event.default_branch)
    # The named branch's own first run has to go ahead, or there could never be one to find.
    required = bool(wanted) and not (event.on_branch and event.ref == target)
    search = _Search(api, event, target, named=bool(wanted))
    try:
        found = search.fetch(artifact_name, folder, as_run_began=for_shard)
    except GitHubError as error:
        problem = unread(f"look for a stored run of `{target}`", error)
        # No change may pass unchecked. A run that later ones need as their reference still goes ahead.
        if required or for_shard or not becomes_reference:
            raise problem from None
        return ReferenceChoice(None, becomes_reference, (str(problem),), lookup_failed=True)
    if found is None:
        sentence = search.why_none(artifact_name)
        if required:
            raise UsageError(f"{sentence}; run this workflow on it first, or change `reference`.")
        cure = (
            "this run, if complete, becomes" if becomes_reference else "the next complete run there becomes"
        )
        notes = (f"{sentence}; {cure} the reference.",)
        if event.on_enterprise_server and not search.skipped:
            notes = (f"{sentence}. {_UPLOAD_IT_YOURSELF}",)
            workflow_commands.annotate("warning", "No reference is stored", notes[0])
        return ReferenceChoice(
            None, becomes_reference, notes, is_the_first=becomes_reference and not search.skipped
        )
    return ReferenceChoice(
        ReferenceFile(folder, named=bool(wanted)),
        becomes_reference,
        search.caveats(found),
        commit=found.workflow_run.head_sha,
        branch=found.workflow_run.head_branch,
    )


class _Search:
    def __init__(self, api: Api, event: Event, target: str, *, named: bool) -> None:
        self._api = api
        self._event = event
        self._target = target
        self._named = named
        self.skipped: list[str] = []

    def fetch(self, artifact_name: str, folder: Path, *, as_run_began: bool) -> Artifact | None:
        ours = [artifact for artifact in named(self._api, artifact_name) if self._is_from_here(artifact)]
        if as_run_began and ours:
            # Unlike `run_started_at`, this is the same in every attempt.
            began = persist(lambda: self._api.repository.get_workflow_run(self._event.run_id).created_at)
            ours = [artifact for artifact in ours if artifact.created_at < began]
        narrowed: list[Artifact] = []
        for artifact in itertools.islice(self._candidates(ours), MAX_RUNS):
            try:
                if not (run := download(self._api, artifact, folder)).complete:
                    outage = run.comparison and run.comparison.having("outage")
                    raise Unusable("met an outage" if outage else "stopped early or had too many errors")
                if not (folder / NARROWED).exists():
                    return artifact
                narrowed.append(artifact)
            except Unusable as reason:
                self.skipped.append(f"{artifact.workflow_run.head_sha[:7]} {reason}")
            shutil.rmtree(folder, ignore_errors=True)
        # Part of the tasks is still more to compare with than none.
        for artifact in narrowed:
            with contextlib.suppress(Unusable):
                download(self._api, artifact, folder)
                return artifact
        return None

    def why_none(self, artifact_name: str) -> str:
        if self.skipped:
            return f"No stored run of `{self._target}` can be compared with ({self._skipped_runs()})"
        return f"This workflow has stored no `{artifact_name}` artifact for `{self._target}`"

    def caveats(self, found: Artifact) -> tuple[str, ...]:
        if self.skipped:
            return (f"An earlier run is the reference, because {self._skipped_runs()}.",)
        base = self._event.base_commit
        if self._event.pull_request and base and not self._named and found.workflow_run.head_sha != base:
            return (
                f"The base commit {base[:7]} has no stored run, so the newest of `{self._target}` is used.",
            )
        return ()

    def _skipped_runs(self) -> str:
        more = len(self.skipped) - 1
        return f"the run at {self.skipped[0]}" + (
            f", and {plural(more, 'other')} would not do" if more else ""
        )

    def _is_from_here(self, artifact: Artifact) -> bool:
        """Not from a fork, whose pull requests store artifacts here too, nor this run's earlier attempt."""
        run = artifact.workflow_run
        if run is None or run.repository_id is None or run.head_repository_id != run.repository_id:
            return False
        return (run.id, run.head_sha) != (self._event.run_id, self._event.commit)

    def _candidates(self, artifacts: list[Artifact]) -> Iterator[Artifact]:
        """Best first."""
        base = self._event.base_commit

        def where(test: Callable[[WorkflowRun], bool]) -> list[Artifact]:
            return [artifact for artifact in artifacts if test(artifact.workflow_run)]

        branch = self._target if self._named else self._event.base_branch
        yield from self._newest_first(where(lambda run: (run.head_branch, run.head_sha) == (branch, base)))
        if not self._named:
            # A release branch may have no run of its own yet.
            yield from self._newest_first(
                where(lambda run: run.head_sha == base and run.head_branch != branch)
            )
        yield from self._newest_first(
            where(lambda run: run.head_branch == self._target and run.head_sha != base)
        )
        if self._named and (commit := self._commit_of_target()):
            yield from self._newest_first(
                where(lambda run: run.head_sha.startswith(commit) and run.head_branch != self._target)
            )

    def _commit_of_target(self) -> str | None:
        """A tag usually has no run under its own name, but its commit has one on a branch."""
        if re.fullmatch(r"[0-9a-fA-F]{7,40}", self._target):
            return self._target.lower()
        try:
            return persist(lambda: self._api.repository.get_commit(self._target).complete().sha)
        except GitHubError as error:
            if error.status in (404, 422):
                return None
            raise

    def _newest_first(self, artifacts: list[Artifact]) -> Iterator[Artifact]:
        """By when the run began, since running an old commit again makes a new artifact of old code.

        An artifact is never older than its run, so few runs have to be fetched to know which is next.
        """
        events = (*BRANCH_EVENTS, "release") if self._named else BRANCH_EVENTS
        fetched: list[tuple[datetime, datetime, Artifact]] = []
        for artifact in sorted(artifacts, key=lambda item: item.created_at, reverse=True)[:MAX_RUNS]:
            while fetched and fetched[-1][0] >= artifact.created_at:
                yield fetched.pop()[2]
            if run := trusted_run(self._api, self._event, artifact.workflow_run.id, events):
                fetched.append((run.created_at, artifact.created_at, artifact))
                fetched.sort(key=lambda entry: entry[:2])
        yield from (entry[2] for entry in reversed(fetched))

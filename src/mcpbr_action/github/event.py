"""What started the workflow, and what that calls for."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mcpbr_action.util.errors import UsageError

BRANCH_EVENTS = ("push", "schedule", "workflow_dispatch")
"""The events that run a branch's own code. A pull request can call its branch anything."""

DEPENDABOT = "dependabot[bot]"
MERGE_QUEUE = "github-merge-queue[bot]"

# As upload-artifact tells them apart.
_HOSTED_BY_GITHUB = re.compile(r"github\.com|.+\.(ghe\.com|localhost)")
_QUEUE_ENTRY = re.compile(r"refs/heads/gh-readonly-queue/.+/pr-(\d+)-\w+")


@dataclass(frozen=True)
class SourceRun:
    """The finished run that set off a `workflow_run` event, in GitHub's own words."""

    id: int
    attempt: int
    url: str
    event: str
    conclusion: str | None
    commit: str
    branch: str | None
    repository: str | None
    """Where its code came from. None once that fork is deleted."""


@dataclass(frozen=True)
class Event:
    name: str
    repository: str
    workflow: str
    """The workflow's file, or its name where the runner does not give the file."""
    run_id: int
    attempt: int
    run_url: str
    commit: str
    """The commit that people see: a pull request's head, not its test merge."""
    sha: str
    """The commit that a checkout gets by default: for a pull request, its test merge."""
    ref: str
    """The branch's or tag's short name."""
    on_branch: bool
    """The run measures branch `ref` as it stands, so later runs can be compared with it."""
    default_branch: str
    base_commit: str | None
    """What the change was made on top of."""
    base_branch: str | None
    before: str | None
    """Where a push found its branch. None for a new one."""
    pull_request: int | None
    queued_pull_request: int | None
    """The one that a merge queue's entry adds to its base."""
    relabelled: bool
    """Nothing happened but that a label was added to the pull request or removed."""
    closed: bool
    """The pull request is closed or merged, as it may be when it gets a label."""
    by_merge_queue: bool
    from_fork: bool
    by_dependabot: bool
    source: SourceRun | None
    on_enterprise_server: bool
    """The version of upload-artifact that github.com demands does not work there."""

    @property
    def is_afterthought(self) -> bool:
        """A label on a closed pull request, such as a release's. It asks for no measurement."""
        return self.relabelled and self.closed

    @property
    def without_secrets(self) -> bool:
        """GitHub gives such a run no secrets, and a token that cannot write."""
        return self.from_fork or self.by_dependabot


def read_event(environ: Mapping[str, str]) -> Event:
    try:
        name, repository = environ["GITHUB_EVENT_NAME"], environ["GITHUB_REPOSITORY"]
        payload = json.loads(Path(environ["GITHUB_EVENT_PATH"]).read_bytes())
        sha, full_ref, run_id = environ["GITHUB_SHA"], environ["GITHUB_REF"], int(environ["GITHUB_RUN_ID"])
    except KeyError as missing:
        raise UsageError(
            f"{missing.args[0]} is not set; outside a workflow, use `mcpbr-action run`."
        ) from None
    if name == "pull_request_target":
        raise UsageError(
            "The Action does not run on `pull_request_target`, which would give a fork's config and server "
            "this repository's secrets and a write token; trigger it with `pull_request`."
        )
    pull = payload.get("pull_request")
    ref = _at(pull, "head", "ref") or short_ref(full_ref)
    # A schedule's payload may have no repository, but it only ever runs on the default branch.
    default_branch = ref if name == "schedule" else _at(payload, "repository", "default_branch") or "main"
    on_branch = name in BRANCH_EVENTS and full_ref.startswith("refs/heads/")
    before = payload["before"] if on_branch and payload.get("before", "").strip("0") else None
    base = _at(pull, "base", "sha") or _at(payload, "merge_group", "base_sha")
    base_ref = _at(pull, "base", "ref") or _at(payload, "merge_group", "base_ref")
    if before and ref == default_branch:
        base, base_ref = before, ref
    entry = _QUEUE_ENTRY.fullmatch(full_ref) if name == "merge_group" else None
    server = environ.get("GITHUB_SERVER_URL") or "https://github.com"
    runs = f"{server}/{repository}/actions/runs"
    return Event(
        name=name,
        repository=repository,
        workflow=workflow_file(environ.get("GITHUB_WORKFLOW_REF", "")) or environ.get("GITHUB_WORKFLOW", ""),
        run_id=run_id,
        attempt=int(environ.get("GITHUB_RUN_ATTEMPT") or 1),
        run_url=f"{runs}/{run_id}",
        commit=_at(pull, "head", "sha") or sha,
        sha=sha,
        ref=ref,
        on_branch=on_branch,
        default_branch=default_branch,
        base_commit=base,
        base_branch=base_ref and short_ref(base_ref),
        before=before,
        pull_request=_at(pull, "number"),
        queued_pull_request=int(entry[1]) if entry else None,
        relabelled=name == "pull_request" and payload.get("action") in ("labeled", "unlabeled"),
        closed=_at(pull, "state") == "closed",
        by_merge_queue=_at(payload, "sender", "login") == MERGE_QUEUE,
        from_fork=pull is not None and _at(pull, "head", "repo", "full_name") != repository,
        by_dependabot=DEPENDABOT in (environ.get("GITHUB_ACTOR"), _at(pull, "user", "login")),
        source=_source(payload["workflow_run"], runs) if name == "workflow_run" else None,
        on_enterprise_server=not _HOSTED_BY_GITHUB.fullmatch(urlsplit(server).hostname or ""),
    )


def _source(run: Mapping[str, Any], runs_url: str) -> SourceRun:
    return SourceRun(
        id=run["id"],
        attempt=run.get("run_attempt", 1),
        url=f"{runs_url}/{run['id']}",
        event=run["event"],
        conclusion=run.get("conclusion"),
        commit=run["head_sha"],
        branch=run.get("head_branch"),
        repository=_at(run, "head_repository", "full_name"),
    )


def short_ref(ref: str) -> str:
    return ref.removeprefix("refs/heads/").removeprefix("refs/tags/")


def workflow_file(path: str) -> str:
    """GitHub writes a workflow's path with and without a repository before it and a ref after it."""
    _, folder, rest = path.partition(".github/workflows/")
    return folder + rest.partition("@")[0]


def _at(data: Any, *keys: str) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data

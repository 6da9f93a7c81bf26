"""On `workflow_run`: post the report of a run that could not. Its author wrote every byte of it."""

import re
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbr_action.gate.findings import ACCEPTED
from mcpbr_action.github.acceptance import has_label
from mcpbr_action.github.artifacts import Unusable, artifacts_of, download
from mcpbr_action.github.comment import has_reported
from mcpbr_action.github.event import SourceRun
from mcpbr_action.github.publish import Publisher, Report
from mcpbr_action.github_api.client import Api, Forbidden, GitHubError, persist
from mcpbr_action.record.base import Origin, Record
from mcpbr_action.record.run import ACCEPT_LABEL, Run
from mcpbr_action.report import escaping
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.secrets import Redactor

MAX_PROBLEMS = 1_000
MAX_ANNOTATIONS = 50

_PLAIN_PATH = re.compile(r"(?!/)(?!(.*/)?\.\.(/|$))[\w.@+ /()\[\]-]{1,255}")


class NothingToPost(Exception):
    """The message completes "Nothing to post: ..."."""


@dataclass(frozen=True)
class Pull:
    number: int
    base_ref: str
    base_commit: str
    accepted: bool


def post_fork_report(
    publisher: Publisher,
    source: SourceRun,
    artifact: str,
    template: str | None,
    fail_on: frozenset[str] | None,
) -> Report:
    """Publish the report of `source`. The status that comes back says only whether that worked."""
    try:
        pulls = _unreported(publisher, source)
        pull, report = _report(publisher, source, pulls, artifact, template, fail_on)
    except Forbidden as error:
        raise UsageError(
            f"{error}; give the job the permissions `actions: read` and `pull-requests: write`."
        ) from None
    whose = "the pull request's" if source.repository == publisher.event.repository else "the fork's"
    run = escaping.link(f"{whose} own run", source.url)
    # Outside the template, so that no template can leave it out.
    notice = f"> These figures came from {run}, which its author controls. They were not measured again.\n\n"
    plain = [note for note in report.annotations if _PLAIN_PATH.fullmatch(note.location.path)]
    notes = [note for note in plain if 0 < note.location.line < 2**31][:MAX_ANNOTATIONS]
    report = replace(report, text=notice + report.text, annotations=notes)
    event = replace(
        publisher.event, run_id=source.id, run_url=source.url, commit=source.commit, pull_request=pull.number
    )
    posted = replace(publisher, event=event).publish(report)
    return replace(report, status=0 if posted.comment and posted.check_run else 3)


def _unreported(publisher: Publisher, source: SourceRun) -> list[Pull]:
    if source.event != "pull_request":
        raise NothingToPost("the run was not for a pull request")
    if source.conclusion in (None, "cancelled", "skipped", "action_required"):
        raise NothingToPost("the run did not finish")
    if not (pulls := _pulls_of(publisher.api, source)):
        raise NothingToPost(f"no open pull request has {source.commit[:7]} as its head")
    if any(has_reported(publisher.api, source, pull.number, publisher.leg) for pull in pulls):
        raise NothingToPost("the run's report is on the pull request already")
    return pulls


def _report(
    publisher: Publisher,
    source: SourceRun,
    pulls: list[Pull],
    artifact: str,
    template: str | None,
    fail_on: frozenset[str] | None,
) -> tuple[Pull, Report]:
    try:
        run = _results_of(publisher.api, source, artifact)
        if run is None and source.conclusion == "success":
            raise NothingToPost(f"the run stored no `{artifact}` artifact")
        if run is None:
            raise Unusable("is missing")
        pull = next((pull for pull in pulls if pull.number == run.metadata.pull_request), pulls[0])
        if _claims_acceptance(run) and not pull.accepted:
            raise Unusable(f"accepts a change, though the pull request lacks the label `{ACCEPT_LABEL}`")
        commits = _commits_of_the_base_branch(publisher.api, pull)
        try:
            return pull, Report.of_run(_vetted(run, source, pull, commits), template, fail_on)
        except Exception:  # A record can fit the schema and still contradict itself.
            raise Unusable("holds results that make no sense") from None
    except Unusable as reason:
        # Said on the pull request, or an earlier commit's verdict would stand there.
        error = InfraError(f"The run's `{artifact}` artifact {reason}; see the run's log.")
        return pulls[0], Report.of_error(error, Redactor([]), fail_on)


def _claims_acceptance(run: Run) -> bool:
    tasks = run.having("accepted")
    findings = [found for found in run.findings if found.waived == ACCEPTED and found.new]
    return bool(run.metadata.accepted or run.accepted or tasks or findings)


def _commits_of_the_base_branch(api: Api, pull: Pull) -> set[str]:
    """The newest page of them."""
    try:
        commits = persist(lambda: api.repository.get_commits(pull.base_ref).get_page(0))
    except GitHubError:  # The report then names fewer commits, and is as true.
        return {pull.base_commit}
    return {pull.base_commit, *(commit.sha for commit in commits)}


def _vetted(run: Run, source: SourceRun, pull: Pull, commits: Collection[str]) -> Run:
    """`run` with only those links, commits and branch names that GitHub confirms."""
    for origin in _origins_in(run):
        origin.url = origin.pull_request = None
        if origin is run.metadata or origin.commit == source.commit:
            origin.url, origin.pull_request = source.url, pull.number
            origin.commit, origin.ref = source.commit, source.branch
        elif origin.commit in commits:
            origin.ref = pull.base_ref
        else:
            origin.commit = origin.ref = None
    run.reference_notes = [] if run.comparison else ["The run was not compared with a reference."]
    del run.problems[MAX_PROBLEMS:], run.accepted[MAX_PROBLEMS:]
    return run


def _origins_in(value: object) -> Iterator[Origin]:
    """At any depth, so that a new field of the record cannot be passed over."""
    if isinstance(value, Origin):
        yield value
    elif isinstance(value, Record):
        yield from _origins_in(vars(value))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _origins_in(inner)


def _pulls_of(api: Api, source: SourceRun) -> list[Pull]:
    """The open pull requests whose head is what `source` ran. The event lists none for a fork."""
    if not (source.repository and source.branch):
        return []
    head = f"{source.repository.partition('/')[0]}:{source.branch}"
    return [
        Pull(pull.number, pull.base.ref, pull.base.sha, has_label(pull))
        for pull in persist(lambda: list(api.repository.get_pulls(state="open", head=head)))
        if pull.head.sha == source.commit and pull.head.repo and pull.head.repo.full_name == source.repository
    ]


def _results_of(api: Api, source: SourceRun, artifact_name: str) -> Run | None:
    """What `source` claims to have measured, or None if it stored nothing. Raises Unusable."""
    if not (artifact := artifacts_of(api, source.id).get(artifact_name)):
        return None
    with tempfile.TemporaryDirectory(prefix="mcpbr-fork-") as scratch:
        return download(api, artifact, Path(scratch), results_only=True)

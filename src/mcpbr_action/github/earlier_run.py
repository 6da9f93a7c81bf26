"""What an earlier job on this commit has paid for: a re-run's last attempt, or the run before a label.

A job that only a label set off cannot be skipped: GitHub would count it as passed, in the real one's place.
"""

import shutil
from pathlib import Path

from github.Artifact import Artifact

from mcpbr_action.gate.verdict import conclude
from mcpbr_action.github import workflow_commands
from mcpbr_action.github.artifacts import earlier_attempt, named, restore, trusted_run
from mcpbr_action.github.event import Event
from mcpbr_action.github_api.client import Api, GitHubError, unread
from mcpbr_action.model.providers import ProviderTariff
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import RESULTS, RunFolder, read_run, trial_folder
from mcpbr_action.run.outputs import write_outputs
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import UsageError

_PAYS_AGAIN = (
    "This re-run lacks the earlier attempt's results, so its trials are paid for again, on a new budget. "
    '"Re-run all jobs" discards them; "Re-run failed jobs" keeps them.'
)


def restore_earlier_run(api: Api, event: Event, name: str, folder: Path) -> bool:
    """Put the artifact `name` of such a job into `folder`, and say whether there was one."""
    artifact = earlier_attempt(api, event.run_id, name) if event.attempt > 1 else None
    if artifact is None and event.relabelled:
        artifact = _last_on_this_commit(api, event, name)
    return artifact is not None and restore(api, artifact, folder)


def warn_of_paying_again(event: Event, request: RunRequest) -> tuple[str, ...]:
    """For a job that restored nothing. Returns the same as a note for the report."""
    config = request.project.config
    has_tasks = config.benchmark != "none" or config.scenarios
    if event.attempt == 1 or not has_tasks:
        return ()
    tariff = ProviderTariff(config.model, config, request.environ)
    if tariff.is_local or not tariff.has_key:
        return ()
    workflow_commands.annotate("warning", "This re-run pays again", _PAYS_AGAIN)
    return (_PAYS_AGAIN,)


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


def still_stands(run: Run, event: Event, *, accepted: bool) -> bool:
    """Whether nothing has happened since `run` but a label that means nothing here."""
    return _only_relabelled(run, event) and (event.closed or run.metadata.accepted == accepted)


def judged_again(run: Run, event: Event, request: RunRequest) -> Run | None:
    """`run` with the label as it is now, saved. None if its trials were set against something else."""
    reference = read_run(request.reference.path) if request.reference else None
    yardstick = reference or run.base
    if not (
        _only_relabelled(run, event)
        and (run.comparison and yardstick and run.comparison.reference == yardstick.metadata.origin)
        and (run.base and request.base and run.base.metadata.commit == request.base.commit)
    ):
        return None
    run.metadata.accepted = request.accept
    run = conclude(run, reference, run.summary.spent)
    folder = RunFolder(request.folder, request.project.redact)
    folder.adopt()
    write_outputs(folder, run, {})
    return run


def _only_relabelled(run: Run, event: Event) -> bool:
    """Whoever re-runs a job wants it measured again."""
    return (
        event.relabelled
        and (event.attempt == 1 or event.closed)
        and run.metadata.pull_request == event.pull_request
        and not any(problem.kind == "interrupted" for problem in run.problems)
    )


def forget_outage(run: Run, folder: Path) -> None:
    """Resuming keeps every scored trial, and those that an outage failed would fail every re-run."""
    hit = {task.task_id for task in run.having("outage")}
    for trial in run.trials("mcp", "control"):
        if trial.task_id in hit:
            shutil.rmtree(folder / trial_folder(trial.task_id, trial.arm, trial.number), ignore_errors=True)

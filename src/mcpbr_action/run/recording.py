"""`record`: a run whose server reaches its real services, and whose traffic is saved as each task ends."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from mcpbr_action.config.dummies import kind_of
from mcpbr_action.config.project import VARIABLE, Project
from mcpbr_action.config.server import STAND_IN
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.record.store import file_name
from mcpbr_action.record.trial import Trial
from mcpbr_action.run.flow import perform
from mcpbr_action.run.progress import Progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.tasks.upstream import recordings_folder
from mcpbr_action.upstream.recordings.contents import contents
from mcpbr_action.upstream.recordings.folder import SUFFIX
from mcpbr_action.upstream.recordings.har import as_har
from mcpbr_action.upstream.recordings.recorder import Recorder, Tape
from mcpbr_action.upstream.recordings.take import Entry
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, replace_file
from mcpbr_action.util.text import one_line, plural

_TURNED_AWAY = (401, 403, 429)


@dataclass
class Recorded:
    saved: dict[str, list[list[Entry]]] = field(default_factory=lambda: defaultdict(list))
    """By task, the takes that are now in its file."""
    not_saved: dict[str, str] = field(default_factory=dict)
    """By task, why its last trial was not."""


async def record(
    request: RunRequest, interruption: anyio.CancelScope, *, keep_failed: bool, keep_run: bool
) -> tuple[Run, Recorded]:
    """Raises UsageError, and then has sent nothing. Unless told to `keep_run`, it leaves no run folder."""
    project, config = request.project, request.project.config
    folder = recordings_folder(project)
    _require_credentials(project)
    with TemporaryDirectory(prefix="mcpbr-record-") as scratch:
        project = replace(project, is_recording=True).with_settings(
            # The old recordings are not read, so a damaged one can be made anew.
            mcp_server=config.mcp_server.model_copy(update={"upstream": STAND_IN}),
            checks=config.checks.model_copy(update={"enabled": False}),
            # The trials share one account.
            max_concurrent=1,
            output_dir=config.output_dir if keep_run else scratch,
        )
        async with aclosing(Recorder(config.mcp_server.tool_timeout_ms / 1000)) as recorder:
            saver = _Saver(project, folder, recorder, keep_failed)
            run = await perform(
                replace(request, project=project, arms=("mcp",), recorder=recorder), saver, interruption
            )
    if not (run.tasks or run.stopped_by):
        raise UsageError("There is nothing to record; name a pack in `scenarios`.")
    return run, saver.recorded


def _require_credentials(project: Project) -> None:
    for path, template in project.server_templates.items():
        for found in VARIABLE.finditer(template):
            kinds = {kind_of(found[1]), kind_of(str(path[-1]))} - {None} if found[2] is None else set()
            name, value = f"${{{found[1]}}}", project.server_variables[found[1]]
            if kinds and not value:
                raise project.document.error(
                    ["mcp_server", *path], f"{name} is not set, and `record` needs the real one."
                )
            # Its dummy is a word, which would break the replies' JSON and take the place of a page's number.
            if kinds == {"account"} and value.removeprefix("-").isdecimal():
                raise project.document.error(
                    ["mcp_server", *path],
                    f"{name} is a number, which no dummy can stand for in a recording; write it out.",
                )


class _Saver(Progress):
    def __init__(self, project: Project, folder: Path, recorder: Recorder, keep_failed: bool) -> None:
        super().__init__(project.redact, verbose=True)
        self._folder = folder
        self._recorder = recorder
        self._keep_failed = keep_failed
        self.recorded = Recorded()

    def finished(self, trial: Trial) -> None:
        self.finished_together(trial.task_id, [trial])

    def finished_together(self, name: str, trials: Sequence[Trial]) -> None:
        for trial in trials:
            super().finished(trial)
        tape, self._recorder.tape = self._recorder.tape, None
        if obstacle := next(filter(None, (self._obstacle(trial, tape) for trial in trials)), None):
            self.recorded.not_saved[name] = obstacle
            return
        assert tape
        takes = [*self.recorded.saved.get(name, []), tape.scrubber.scrubbed(tape.entries)]
        if len(har := as_har(name, takes)) > MAX_LARGE_FILE_BYTES:
            self.recorded.not_saved[name] = f"It is more than {MAX_LARGE_FILE_BYTES // 10**6} MB."
            return
        replace_file(self._folder / f"{file_name(name)}{SUFFIX}", har, InfraError)
        self.recorded.saved[name] = takes

    def _obstacle(self, trial: Trial, tape: Tape | None) -> str:
        if tape and tape.failures:
            return f"{tape.failures[0][0].upper()}{tape.failures[0][1:]}."
        if not (tape and trial.scored) or (trial.outcome == "failed" and not self._keep_failed):
            return f"Its trial {'failed' if trial.scored else 'got no score'}. {trial.reason}"
        # A lenient rubric may pass with a token that has expired.
        statuses = {entry.reply.status for entry in tape.entries}
        if (
            statuses
            and all(each in _TURNED_AWAY or each >= 500 for each in statuses)
            and not self._keep_failed
        ):
            return f"Every request was answered with {' or '.join(map(str, sorted(statuses)))}."
        return ""


def _recorded_as(task: TaskResult) -> str:
    return task.series or task.instance_id


def summary(project: Project, run: Run, recorded: Recorded) -> list[str]:
    folder, lines = recordings_folder(project), []
    for task in dict.fromkeys(map(_recorded_as, run.tasks)):
        name = project.checkout.display(path := folder / f"{file_name(task)}{SUFFIX}")
        if takes := recorded.saved.get(task):
            lines.append(f"Saved {name}: {plural(sum(map(len, takes)), 'request')}.")
        else:
            why = recorded.not_saved.get(task, "The run ended before it.")
            kept = f" {name} is as it was." if path.exists() else ""
            lines.append(f"Not saved: {one_line(task)}. {why}{kept}")
    if run.stopped_by:
        lines += [f"{run.stopped_by.title}. {run.stopped_by.detail}", *filter(None, [run.stopped_by.log])]
    if entries := [entry for takes in recorded.saved.values() for take in takes for entry in take]:
        lines += ["", "Credentials and cookies were taken out. The files still hold your account's data:"]
        lines += [*(f"- {line}" for line in contents(entries)), "Read them before you commit them."]
    return lines


def exit_status(run: Run, recorded: Recorded) -> int:
    if run.stopped_by:
        return run.job_status(None)
    unsaved = [task for task in run.tasks if _recorded_as(task) not in recorded.saved]
    return 3 if any(not task.served.tally.total for task in unsaved) else int(bool(unsaved))

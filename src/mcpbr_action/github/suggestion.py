"""With `fix: suggest`: after a pull request has broken a scenario, look for a wording that mends it.

It is an extra. Nothing that goes wrong here changes the verdict, or keeps the report from being posted.
"""

import contextlib
import itertools
import operator
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mcpbr_action.fix.flow import FixRequest, perform_fix
from mcpbr_action.fix.result import read_result
from mcpbr_action.fix.source.patch import FileChange, lines_of
from mcpbr_action.fix.views import console_text, markdown
from mcpbr_action.github import workflow_commands
from mcpbr_action.github.event import Event
from mcpbr_action.github.publish import Report
from mcpbr_action.github_api.client import Api, persist
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.report.escaping import code_block
from mcpbr_action.run.progress import open_progress
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.concurrency import run_with_signals
from mcpbr_action.util.errors import McpbrError, UsageError, own_fault
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import loggable

# GitHub takes 65,535 bytes.
_LONGEST_REPORT = 65_000
_HUNK = re.compile(r"@@ -[\d,]+ \+(\d+)")
_PREFACE = (
    "A model-written description, proven on scenarios that its writer never saw. The report has the evidence."
)


def with_a_fix(
    report: Report, run: Run, request: RunRequest, api: Api, event: Event, *, began: float, restored: bool
) -> Report:
    """It gets what the run left of the budget and the deadline. `began` is by the monotonic clock."""
    if event.pull_request is None or event.without_secrets or not _breaks_a_scenario(run):
        return report
    config, redact = request.project.config, request.project.redact
    minutes = config.deadline_minutes and config.deadline_minutes - (time.monotonic() - began) / 60
    if minutes is not None and minutes <= 0:
        workflow_commands.annotate("note", "No fix was tried", "The deadline has passed.")
        return report
    wanted = FixRequest(
        replace(request, project=request.project.with_settings(deadline_minutes=minutes), base=None),
        failures=request.folder,
        # To measure again would be to pay again, and to give a useless wording another chance.
        saved=request.folder if restored and _has_a_whole_result(request.folder) else None,
        patch="check" if config.mcp_server.command else "show",
        within_the_runs_budget=True,
    )
    try:
        with open_progress(request.environ, redact, verbose=request.verbose) as progress:
            fix = run_with_signals(lambda interruption: perform_fix(wanted, progress, interruption))
        print(loggable(redact(f"\n{console_text(fix)}")), flush=True)
        report = _extended(report, markdown(fix, redact), run, 0 if wanted.saved else fix.result.spent)
        mends = fix.checked and fix.result.best and not fix.result.best.ruling.for_being_shorter
        # One block at most, since no part was proven alone.
        if mends and len(fix.changes) == 1 and not fix.interrupted:
            path = run.metadata.from_the_top(Location(path=fix.changes[0].path)).path
            suggest(api, event.pull_request, event.commit, replace(fix.changes[0], path=path), redact)
    except Exception as caught:
        error = caught if isinstance(caught, McpbrError) else own_fault(caught)
        workflow_commands.annotate("warning", "No change was suggested", redact(str(error)))
        return report
    if fix.interrupted:
        raise KeyboardInterrupt
    return report


def _breaks_a_scenario(run: Run) -> bool:
    """One that was broken before would be paid for in every pull request."""
    broken = {*run.regressions, *(task.instance_id for task in run.failed_scenarios)}
    return not run.stopped_by and any(
        trial.turns and trial.outcome == "failed" and not trial.server_fault
        for task in run.tasks
        if task.must_pass and task.instance_id in broken
        for trial in task.served.counted
    )


def _has_a_whole_result(folder: Path) -> bool:
    with contextlib.suppress(UsageError):
        return not read_result(folder).stopped
    return False


def _extended(report: Report, section: str, run: Run, more: float | None) -> Report:
    spent = None if run.summary.spent is None or more is None else run.summary.spent + more
    text = f"{report.text.rstrip()}\n\n{section}"
    return replace(
        report,
        text=text if len(text.encode()) <= _LONGEST_REPORT else report.text,
        figures={**report.figures, "cost": "" if spent is None else f"{spent:.4f}"},
    )


def suggest(api: Api, pull_request: int, commit: str, change: FileChange, redact: Redactor) -> None:
    """GitHub takes a suggestion only on lines of the pull request's diff, so elsewhere there is none."""
    old, new = _changed_lines(change)
    text = "".join(new).removesuffix("\n")
    block = code_block(redact(text), "suggestion")
    # What is committed must be what was checked, and a block alters text that is unsafe to show.
    if f"\n{text}\n" not in block or change.before.count("".join(old)) != 1:
        return
    body, path = f"{_PREFACE}\n\n{block}", change.path
    pull, wanted = api.repository.get_pull(pull_request), [line.removesuffix("\n") for line in old]

    # Looks before it writes, so that it can be repeated when a reply was lost.
    def settle() -> None:
        patch = next((file.patch for file in pull.get_files() if file.filename == path), None)
        # The checkout is a test merge, whose lines may have other numbers than the head's.
        shown = dict(_lines_in(patch or ""))
        starts = [at for at in shown if [shown.get(at + index) for index in range(len(wanted))] == wanted]
        if len(starts) != 1 or any(comment.body == body for comment in pull.get_review_comments()):
            return
        first, last = starts[0], starts[0] + len(wanted) - 1
        if first == last:
            pull.create_review_comment(body, commit, path, line=last, side="RIGHT")
        else:
            pull.create_review_comment(
                body, commit, path, line=last, side="RIGHT", start_line=first, start_side="RIGHT"
            )

    persist(settle)


def _changed_lines(change: FileChange) -> tuple[list[str], list[str]]:
    """From the first that differs to the last, and at least one of each."""
    old, new = lines_of(change.before), lines_of(change.after)
    most = min(len(old), len(new)) - 1
    start = min(_shared_start(old, new), most)
    end = min(_shared_start(old[::-1], new[::-1]), most - start)
    return old[start : len(old) - end], new[start : len(new) - end]


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, old, new)))


def _lines_in(patch: str) -> Iterator[tuple[int, str]]:
    """Those of the new file that a diff shows, with their numbers."""
    number = 0
    for line in patch.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
        elif line.startswith((" ", "+")):
            yield number, line[1:]
            number += 1

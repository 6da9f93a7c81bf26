"""The tables of a report. Rows come most telling first, so a table can be cut from its end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from mcpbr_action.record.run import Change, Run, TaskChange, TaskResult, Totals
from mcpbr_action.report import wording
from mcpbr_action.report.phrase import Phrase, code, prose
from mcpbr_action.report.wording import recorded_when
from mcpbr_action.util.text import one_line, plural

Cell = str | Phrase

_TELLING: tuple[Change, ...] = (
    "regressed",
    "suspected",
    "accepted",
    "still broken",
    "outage",
    "drifted",
    "fails on the base",
    "needs a live run",
    "needs recording",
    "unmeasured",
    "flaky",
    "improved",
    "not comparable",
    "new",
)


@dataclass(frozen=True)
class Table:
    title: str = ""
    caption: str = ""
    header: Sequence[Cell] = ()
    rows: Sequence[Sequence[Cell]] = ()
    omitted: int = 0

    def first(self, count: int) -> Self:
        return replace(self, rows=self.rows[:count], omitted=self.omitted + len(self.rows[count:]))

    def without_empty_columns(self) -> Self:
        used = [index for index, column in enumerate(zip(*self.rows, strict=True)) if any(column)]
        header, *rows = ([row[index] for index in used] for row in (self.header, *self.rows))
        return replace(self, header=header, rows=rows)


def _columns(run: Run) -> list[Cell]:
    """The headings for this run's `mcp` arm, the reference's, and the `baseline` arm."""
    reference = wording.reference_name(run.comparison.reference) if run.comparison else ""
    return ["This PR" if run.metadata.pull_request else "This run", reference, "No server"]


def scores(run: Run) -> Table:
    with_server, without = run.summary.mcp, run.summary.baseline
    if not any(totals and totals.total for totals in (with_server, without)):
        return Table()
    reference = run.comparison.totals if run.comparison and run.comparison.totals.total else None
    columns = [figures(totals) for totals in (with_server, reference, without)]
    if run.server and with_server:
        before = run.comparison.tool_tokens if run.comparison else None
        growth = run.server.tool_tokens - before if before is not None else 0
        difference = f" ({wording.signed(growth)})" if growth else ""
        columns[0]["Tool definitions"] = plural(run.server.tool_tokens, "token") + difference
        columns[1]["Tool definitions"] = f"{before:,}" if reference and before is not None else ""
    labels = dict.fromkeys(label for column in columns for label in column)
    if run.has_only_calls:
        labels = dict.fromkeys(label for label in labels if not label.endswith(" per task"))
    rows = [[label, *(column.get(label, "") for column in columns)] for label in labels]
    return Table(
        header=["", *_columns(run)], rows=[row for row in rows if any(row[1:])]
    ).without_empty_columns()


def figures(totals: Totals | None) -> dict[str, str]:
    if totals is None:
        return {}
    stopped = [
        f"{count:,} by {stop.replace('_', ' ')}"
        for stop, count in totals.stopped.items()
        if count and stop != "finished"
    ]
    return {
        "Solved": f"{totals.resolved:,} / {totals.total:,}" if totals.total else "no score",
        "Not scored": plural(totals.errors, "task") if totals.errors else "",
        "Refused": plural(totals.refused, "trial") if totals.refused else "",
        "Trials stopped": ", ".join(stopped),
        **(_means(totals) if totals.total else {}),
    }


def _means(totals: Totals) -> dict[str, str]:
    rows = {}
    if repeats := totals.repeats:
        rows[f"pass@{repeats.k} / pass^{repeats.k}"] = f"{repeats.pass_at_k:.0%} / {repeats.pass_all_k:.0%}"
    for name, metric in totals.metrics.items():
        rows[f"{name}, pass@1"] = f"{metric.pass_rate:.0%}"
        rows[f"{name}, pass@{metric.k}"] = f"{metric.pass_at_k:.0%}"
    effort = f"{totals.turns_per_task:.1f} turns, {totals.seconds_per_task:,.0f} s"
    return rows | {
        "Tokens per task": wording.rough(totals.tokens_per_task),
        "Cost per task": wording.money(totals.cost_per_task),
        "Effort per task": effort,
    }


def tasks(run: Run) -> Table:
    changes = wording.changes(run)
    ranked = sorted(run.tasks, key=lambda task: _rank(task, changes.get(task.instance_id)))
    rows = [_task_row(task, changes.get(task.instance_id)) for task in ranked]
    for gone in run.having("removed"):
        rows.append([code(gone.task_id), gone.change, "", _before(gone), "", "", ""])
    here, reference, bare = _columns(run)
    header = ["Task", "Change", here, reference, "Base" if run.has_base else "Recorded results", bare, "Why"]
    return Table("Tasks", "Trials passed, of those scored.", header, rows).without_empty_columns()


def _rank(task: TaskResult, change: TaskChange | None) -> tuple[int, int, int]:
    kind = _TELLING.index(change.change) if change and change.change in _TELLING else len(_TELLING)
    with_server, without = (
        ("error", "failed", "skipped", "passed").index(arm.outcome if arm else "passed")
        for arm in (task.mcp, task.baseline)
    )
    return kind, with_server, without


def _task_row(task: TaskResult, change: TaskChange | None) -> list[Cell]:
    why = (change.detail if change else "") or wording.arm_reason(task.mcp)
    if not why and task.baseline and (task.baseline.error or not task.mcp):
        reason = wording.arm_reason(task.baseline)
        why = f"No server: {reason}" if reason and task.mcp else reason
    return [
        code(task.instance_id),
        change.change if change and change.change != "unchanged" else "",
        wording.arm_result(task.mcp) + _replayed(task),
        _before(change),
        wording.arm_result(task.control),
        wording.arm_result(task.baseline),
        prose(why, 200),
    ]


def _replayed(task: TaskResult) -> str:
    origins = [trial.recorded for trial in task.served.trials if trial.recorded]
    if not origins:
        return ""
    count = "" if len(origins) == len(task.served.trials) else f"{len(origins)} "
    return f", {count}replayed ({recorded_when(origins)})"


def _before(change: TaskChange | None) -> str:
    return str(change.before) if change and change.before.total else ""


def tool_use(run: Run) -> Table:
    use = run.summary.server_use
    if not use.total:
        return Table("Tool use")
    before = {
        tool.name: f"{tool.calls:,} / {tool.errors:,} / {tool.share_of_trials:.0%}"
        for tool in (run.comparison.tools if run.comparison else [])
    }
    rows: list[list[Cell]] = [
        [
            code(tool.name),
            f"{tool.calls:,}",
            f"{tool.errors:,}",
            f"{tool.share_of_trials:.0%}",
            before.get(tool.name, ""),
            one_line(tool.sample_error),
        ]
        for tool in sorted(run.summary.tools, key=lambda tool: (-tool.errors, -tool.calls))
    ]
    caption = f"The agent used the server in {use.passed:,} of {plural(use.total, 'trial')}."
    if before:
        caption += " The reference's column has its calls / errors / share."
    header = ["Tool", "Calls", "Errors", "Share of trials", _columns(run)[1], "Sample error"]
    return Table("Tool use", caption, header, rows).without_empty_columns()

"""What the page shows before a trial is opened."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbr_action.record.run import Run, TaskChange, TaskResult
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.trial import ALL_ARMS, Trial
from mcpbr_action.report import wording

# Each is a filter of the grid. A task sorts by the first that it has.
_TAGS = (
    "regressed",
    "suspected",
    "accepted",
    "still broken",
    "outage",
    "drifted",
    "fails on the base",
    "error",
    "failed",
    "flaky",
    "improved",
    "only without server",
    "only with server",
    "passed",
)


@dataclass(frozen=True)
class TaskRow:
    task: TaskResult
    change: TaskChange | None
    tags: list[str]
    why: str

    @property
    def trials(self) -> list[Trial]:
        return [trial for arm in map(self.task.arm, ALL_ARMS) if arm for trial in arm.trials]

    @property
    def telling(self) -> Trial | None:
        """The trial that best explains the row: one that parted from the reference, else one that failed."""
        return min(
            self.trials,
            key=lambda trial: (trial.arm != "mcp", trial.outcome == "passed", not trial.difference),
            default=None,
        )


def task_rows(run: Run) -> list[TaskRow]:
    changes = wording.changes(run)
    rows = [_row(task, changes.get(task.instance_id)) for task in run.tasks]
    return sorted(rows, key=lambda row: _TAGS.index(row.tags[0]) if row.tags else len(_TAGS))


def _row(task: TaskResult, change: TaskChange | None) -> TaskRow:
    main = task.mcp or task.baseline
    outcomes = tuple(arm.outcome if arm else None for arm in (task.mcp, task.baseline))
    found = {
        change.change if change else "",
        main.outcome if main else "",
        "error" if "error" in outcomes else "",
        "only with server" if outcomes == ("passed", "failed") else "",
        "only without server" if outcomes == ("failed", "passed") else "",
    }
    why = wording.arm_reason(main) or (change.detail if change else "")
    return TaskRow(task, change, [tag for tag in _TAGS if tag in found], why)


def filters(rows: Sequence[TaskRow]) -> dict[str, int]:
    """The tags that would narrow the grid, with their counts."""
    counts = Counter(tag for row in rows for tag in row.tags)
    return {tag: counts[tag] for tag in _TAGS if 0 < counts[tag] < len(rows)}


def opening_trial(rows: Sequence[TaskRow]) -> Trial | None:
    """What a reader came for: a regression, a suspected one, or a task that had to pass and did not."""
    wanted = (
        row
        for row in rows
        if {"regressed", "suspected"}.intersection(row.tags) or (row.task.must_pass and "failed" in row.tags)
    )
    return next((row.telling for row in wanted), None)


def most_telling_first(rows: Sequence[TaskRow]) -> list[Trial]:
    """One trial of every task comes before a second of any."""
    first = [telling for row in rows if (telling := row.telling)]
    taken = set(map(id, first))
    return first + [trial for row in rows for trial in row.trials if id(trial) not in taken]


def trial_key(trial: Trial) -> str:
    """Names a trial in the page and in links to it."""
    return f"{trial.task_id}/{trial.arm}/{trial.number}"


def tool_sizes(run: Run) -> list[tuple[Tool, int]]:
    sizes = [(tool, tool.tokens) for tool in (run.server.tools if run.server else [])]
    return sorted(sizes, key=lambda size: -size[1])

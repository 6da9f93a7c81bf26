"""Runs on different models, side by side, with no verdict: a difference need not be the server's doing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbr_action.gate.experiment import differing_conditions
from mcpbr_action.record.run import Run, TaskResult, ToolTotals
from mcpbr_action.record.trial import Tally
from mcpbr_action.report import tables, wording
from mcpbr_action.report.phrase import code
from mcpbr_action.report.tables import Cell, Table
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import plural


def differ_in_model(runs: Sequence[Run]) -> bool:
    return all(run.tasks for run in runs) and len({run.metadata.config.model for run in runs}) > 1


@dataclass(frozen=True)
class SideBySide:
    runs: Sequence[Run]
    tasks: dict[str, list[Tally]]
    """Those that every run has, unedited, with each run's passes with the server."""
    tools: dict[str, list[ToolTotals | None]]

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "SideBySide":
        by_id = [{task.instance_id: task for task in run.tasks} for run in runs]
        found = {name: [tasks[name] for tasks in by_id if name in tasks] for name in by_id[0]}
        tasks = {
            name: [task.served.planned for task in results]
            for name, results in found.items()
            if len(results) == len(runs) and _are_one_task(results)
        }
        if not tasks:
            raise UsageError("These runs have no task in common, so nothing can be set side by side.")
        used = [{tool.name: tool for tool in run.summary.tools} for run in runs]
        offered = [tool.name for run in runs if run.server for tool in run.server.tools]
        names = dict.fromkeys([*(name for each in used for name in each), *offered])
        return cls(runs, tasks, {name: [each.get(name) for each in used] for name in names})

    @property
    def labels(self) -> list[str]:
        models = [run.metadata.config.model for run in self.runs]
        repeated = {model for model, count in Counter(models).items() if count > 1}
        return [f"{model} ({at})" if model in repeated else model for at, model in enumerate(models, 1)]

    @property
    def headline(self) -> str:
        counts = Counter(map(_agreement, self.tasks.values()))
        told = ", ".join(f"{name}: {counts[name]:,}" for name in _AGREEMENTS if counts[name])
        return f"{len(self.runs)} runs side by side on {plural(len(self.tasks), 'task')} ({told})."

    @property
    def notes(self) -> list[str]:
        first = self.runs[0]
        said = ["The models differ, so there is no verdict."]
        others = {name for run in self.runs for name in differing_conditions(run.metadata, first.metadata)}
        if others := others - {"model"}:
            said.append(f"The runs also differ in {', '.join(sorted(others))}.")
        if any(
            _offered(run) != _offered(first) or run.metadata.is_other_code_than(first.metadata)
            for run in self.runs
        ):
            said.append("The runs are not all of the same server.")
        if left_out := len({task.instance_id for run in self.runs for task in run.tasks}) - len(self.tasks):
            said.append(
                f"{plural(left_out, 'task')} that the runs do not share: in the totals and tools only."
            )
        stopped = [label for label, run in zip(self.labels, self.runs, strict=True) if run.stopped_by]
        return said + [f"The run on {label} ended early." for label in stopped]

    @property
    def tables(self) -> list[Table]:
        heads = list(map(code, self.labels))
        columns = [_totals(run) for run in self.runs]
        totals = [
            [name, *(each.get(name, "") for each in columns)]
            for name in dict.fromkeys(name for each in columns for name in each)
        ]
        ranked = sorted(self.tasks.items(), key=lambda task: _AGREEMENTS.index(_agreement(task[1])))
        tasks: list[list[Cell]] = [
            [
                code(name),
                *(str(tally) if tally.total else "no score" for tally in tallies),
                _agreement(tallies),
            ]
            for name, tallies in ranked
        ]
        tools: list[list[Cell]] = [[code(name), *map(_use, uses)] for name, uses in self.tools.items()]
        return [
            Table("Totals", "With the server.", ["", *heads], [row for row in totals if any(row[1:])]),
            Table("By task", "Trials that passed with the server.", ["Task", *heads, "Models"], tasks),
            Table("By tool", "The calls of all trials.", ["Tool", *heads], tools),
        ]

    def as_data(self) -> Json:
        """Each list is in the order of `models`."""
        return {
            "models": [run.metadata.config.model for run in self.runs],
            "summaries": [run.summary.model_dump(mode="json") for run in self.runs],
            "tasks": {name: [tally.model_dump() for tally in each] for name, each in self.tasks.items()},
            "tools": {name: [use and use.model_dump() for use in each] for name, each in self.tools.items()},
            "notes": self.notes,
        }


_AGREEMENTS = ("differ", "all fail", "not all scored", "mostly pass", "all pass")


def _agreement(tallies: Sequence[Tally]) -> str:
    passes = {tally.rate >= 0.5 for tally in tallies if tally.total}
    if len(passes) > 1:
        return "differ"
    if not all(tally.total for tally in tallies):
        return "not all scored"
    if True not in passes:
        return "all fail"
    return "all pass" if all(tally.rate == 1 for tally in tallies) else "mostly pass"


def _are_one_task(results: Sequence[TaskResult]) -> bool:
    return len({task.fingerprint for task in results if task.fingerprint}) <= 1


def _offered(run: Run) -> object:
    return run.server and {tool.name: tool.definition() for tool in run.server.tools}


def _totals(run: Run) -> dict[str, str]:
    lift = run.summary.lift
    effect = f"{wording.signed(round(lift.points))} points ({lift.reading})" if lift else ""
    return tables.figures(run.summary.mcp) | {"Lift": effect}


def _use(use: ToolTotals | None) -> str:
    if not (use and use.calls):
        return "not called"
    return plural(use.calls, "call") + (f", {use.errors:,} failed" if use.errors else "")

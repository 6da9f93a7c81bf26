"""A run's sums."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from mcpbr_action.compare.lift import lift
from mcpbr_action.core.base import ServerInfo
from mcpbr_action.core.record import Summary, TaskResult, ToolTotals, Totals
from mcpbr_action.core.trial import Arm, Tally, Trial, total_cost


def summarise(tasks: Sequence[TaskResult], server: ServerInfo | None, spent: float | None) -> Summary:
    served, bare = totals(tasks, "mcp"), totals(tasks, "baseline")
    trials = _counted(tasks, "mcp")
    comparable = served and served.total and bare and bare.rate
    return Summary(
        mcp=served,
        baseline=bare,
        improvement=f"{served.rate / bare.rate - 1:+.1%}" if comparable and served and bare else "N/A",
        lift=lift(tasks),
        tools=_tool_totals(trials, [tool.name for tool in server.tools] if server else []),
        server_use=Tally(passed=sum(bool(trial.server_tools) for trial in trials), total=len(trials)),
        spent=spent,
    )


def totals(tasks: Sequence[TaskResult], arm: Arm) -> Totals | None:
    results = [result for task in tasks if (result := task.arm(arm))]
    if not results:
        return None
    outcomes = Counter(result.outcome for result in results)
    resolved, scored = outcomes["passed"], outcomes["passed"] + outcomes["failed"]
    cost = total_cost(trial for result in results for trial in result.trials)
    if not scored:
        return Totals(errors=outcomes["error"], total_cost=cost)
    trials = _counted(tasks, arm)
    counted_cost = total_cost(trials)
    per_task = None if counted_cost is None else counted_cost / len(trials)
    return Totals(
        resolved=resolved,
        total=scored,
        rate=resolved / scored,
        errors=outcomes["error"],
        total_cost=cost,
        cost_per_task=per_task,
        cost_per_resolved=per_task * scored / resolved if per_task is not None and resolved else None,
        tokens_per_task=fmean(trial.usage.total for trial in trials),
        turns_per_task=fmean(trial.turns for trial in trials),
        seconds_per_task=fmean(trial.seconds for trial in trials),
        stopped=Counter(trial.stop for trial in trials if trial.stop and trial.stop != "finished"),
    )


def _counted(tasks: Sequence[TaskResult], arm: Arm) -> list[Trial]:
    results = [result for task in tasks if (result := task.arm(arm))]
    return [trial for result in results for trial in result.trials if trial.scored and not trial.confirming]


def _tool_totals(trials: Sequence[Trial], offered: Sequence[str]) -> list[ToolTotals]:
    if not trials:
        return []
    uses = {name: [t.server_tools[name] for t in trials if name in t.server_tools] for name in offered}
    tools = [
        ToolTotals(
            name=name,
            calls=sum(use.calls for use in found),
            errors=sum(use.errors for use in found),
            share_of_trials=len(found) / len(trials),
            sample_error=next((use.sample_error for use in found if use.errors), ""),
        )
        for name, found in uses.items()
    ]
    return sorted(tools, key=lambda tool: -tool.calls)

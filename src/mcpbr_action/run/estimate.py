"""What a plan will cost, and whether it is worth starting."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from mcpbr_action.config.settings import Config
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.prices import Tariff, assumed_scenario_cost, assumed_trial_cost
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.run import Run
from mcpbr_action.record.trial import ARMS, Arm, Slot
from mcpbr_action.run.plan import Plan, with_an_agent
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import BudgetSpent, UsageError
from mcpbr_action.util.text import plural

# A run is refused only if it would overspend even at this share of the estimate.
_LEAST_OF_MEASURED = 0.5
_LEAST_OF_ASSUMED = 0.25


def affordable_plan(
    plan: Plan, live: Sequence[Slot], config: Config, gateway: Gateway, run: Run, reference: Run | None
) -> str:
    """The plan in a sentence. Raises if the `live` trials plainly do not fit the budget."""
    tariff, budget = gateway.tariff, gateway.budget
    agents = with_an_agent(list(plan.tasks.values()))
    calls = plural(len(run.tasks) - agents, "call") if len(run.tasks) > agents else ""
    if calls and not agents:
        return f"Plan: {calls}, with no model."
    trials = f"{plural(len(plan.for_an_agent), 'trial')} of {plural(agents, 'task')} on {tariff.model}"
    trials = f"{calls}, and {trials}" if calls else trials
    money = f"${round(budget.limit, 4):g}"
    if budget.ledger.at_most:
        money += f", of which ${max(budget.left, 0):,.2f} is left"
    if not live:
        return f"Plan: {trials}, replayed while the server behaves as it did. The budget is {money}."

    tariff.require_a_price()
    if tariff.is_local and not tariff.charge(Usage(input=1, output=1)):
        return f"Plan: {trials}, {len(live):,} of them live. The model is local, and costs nothing."
    known = measured_costs(reference, tariff.model, plan.tasks)
    tool_tokens = run.server.tool_tokens if run.server else 0
    measured = sum(known.get((slot.task_id, slot.arm), 0) for slot in live)
    assumed = sum(
        _assumed(plan.tasks[slot.task_id], 0 if slot.arm == "baseline" else tool_tokens, tariff, config)
        for slot in live
        if (slot.task_id, slot.arm) not in known
    )
    basis = "going by the reference" if measured > assumed else "a rough guess"
    if not tariff.known:
        basis = "at the dearest known prices, as this model's are not in `prices`"
    cost = f"about ${max(measured + assumed, 0.01):,.2f} ({basis})"
    if measured * _LEAST_OF_MEASURED + assumed * _LEAST_OF_ASSUMED > budget.left:
        # Once money has gone, the run must end with results that say how much.
        raise (BudgetSpent if budget.ledger.at_most else UsageError)(
            f"{trials} would cost {cost}, far over the budget of {money}; "
            "raise `budget`, or lower `sample_size` or `trials`."
        )
    return f"Plan: {trials}, {len(live):,} of them live, {cost}. The budget is {money}."


def measured_costs(
    reference: Run | None, model: str, tasks: Mapping[str, Task]
) -> dict[tuple[str, Arm], float]:
    """Of a live trial, by task and arm: its own in the reference, or else that of tasks of its kind."""
    if not reference or reference.metadata.config.model != model:
        return {}
    own: dict[tuple[str, Arm], list[float]] = defaultdict(list)
    alike: dict[tuple[bool, Arm], list[float]] = defaultdict(list)
    scenarios = {task.instance_id for task in reference.tasks if task.must_pass}
    for trial in reference.trials(*ARMS):
        if trial.scored and trial.cost is not None and (cost := trial.cost + trial.saved):
            own[trial.task_id, trial.arm].append(cost)
            alike[trial.task_id in scenarios, trial.arm].append(cost)
    usual = {kind: [fmean(costs)] for kind, costs in alike.items()}
    return {
        (task.id, arm): fmean(costs)
        for task in tasks.values()
        for arm in ARMS
        if (costs := own.get((task.id, arm)) or usual.get((task.must_pass, arm)))
    }


def _assumed(task: Task, tool_tokens: int, tariff: Tariff, config: Config) -> float:
    max_turns = task.max_turns or config.max_iterations
    if task.has_workspace:
        return assumed_trial_cost(tariff, tool_tokens, max_turns)
    messages = 1 + len(task.follow_ups) + (task.user.max_messages // 2 if task.user else 0)
    return assumed_scenario_cost(tariff, tool_tokens, messages, max_turns)

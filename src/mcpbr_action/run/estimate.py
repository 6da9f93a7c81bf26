"""What a plan will cost, and whether that can be paid, before anything is spent."""

from collections.abc import Sequence
from statistics import fmean

from mcpbr_action.config.settings import Config
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.prices import assumed_trial_cost
from mcpbr_action.record.run import Run
from mcpbr_action.record.transcript import ServerView
from mcpbr_action.record.trial import ARMS, Slot
from mcpbr_action.replay.differences import in_view
from mcpbr_action.run.plan import Plan
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import plural

# A run is refused only if it would overspend even at this share of the estimate.
_LEAST_OF_MEASURED = 0.5
_LEAST_OF_ASSUMED = 0.25


def require_a_key(request: RunRequest, plan: Plan, gateway: Gateway) -> None:
    """With no key and no recording, nothing at all could be measured."""
    if not plan.slots or plan.unrecorded != plan.slots or gateway.has_key or request.key_withheld:
        return
    if (provider := request.project.config.provider) != "anthropic":
        names = " or ".join(gateway.provider.credentials)
        raise UsageError(f"There are no credentials for `{provider}`; set {names}.")
    raise UsageError("There is no model key; set ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`.")


def shows_the_same(config: Config, run: Run, reference: Run | None) -> bool:
    """Whether replays can be expected to get past their first turn."""
    if not (run.server and reference and reference.server):
        return False
    before, now = (
        ServerView(instructions=info.instructions, tools={tool.name: tool for tool in info.tools})
        for info in (reference.server, run.server)
    )
    return in_view(before, now, config.replay.ignore) is None


def affordable_plan(
    slots: Sequence[Slot],
    live: Sequence[Slot],
    config: Config,
    gateway: Gateway,
    run: Run,
    reference: Run | None,
) -> str:
    """The plan in a sentence. Raises UsageError if the `live` trials plainly do not fit the budget."""
    tariff, budget = gateway.tariff, round(gateway.budget.left, 4)
    plan = f"{plural(len(slots), 'trial')} of {plural(len(run.tasks), 'task')} on {tariff.model}"
    if not live:
        return f"Plan: {plan}, replayed while the server behaves as it did. The budget is ${budget:g}."
    measured = []
    if reference and reference.metadata.config.model == tariff.model:
        measured = [
            trial.cost + trial.saved
            for trial in reference.trials(*ARMS)
            if trial.scored and trial.cost is not None
        ]
    if any(measured):
        estimate, least, basis = fmean(measured) * len(live), _LEAST_OF_MEASURED, "going by the reference"
    else:
        tokens = {"mcp": run.server.tool_tokens if run.server else 0, "baseline": 0}
        costs = {arm: assumed_trial_cost(tariff, tokens[arm], config.max_iterations) for arm in ARMS}
        estimate, least, basis = sum(costs[slot.arm] for slot in live), _LEAST_OF_ASSUMED, "a rough guess"
    if not tariff.known:
        basis = "at the dearest known prices, as this model's are not in `prices`"
    cost = f"about ${max(estimate, 0.01):,.2f} ({basis})"
    if estimate * least > budget:
        raise UsageError(
            f"{plan} would cost {cost}, far over the budget of ${budget:g}; "
            "raise `budget`, or lower `sample_size` or `trials`."
        )
    return f"Plan: {plan}, {len(live):,} of them live, {cost}. The budget is ${budget:g}."

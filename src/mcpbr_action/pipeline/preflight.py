"""What is checked before anything is spent."""

import contextlib
import re
from collections.abc import Sequence
from statistics import fmean

from mcpbr_action.core.config import Config, ServerConfig
from mcpbr_action.core.containers import Engine
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.protocols import Server
from mcpbr_action.core.record import Run, ServerInfo
from mcpbr_action.core.task import Task
from mcpbr_action.core.text import plural
from mcpbr_action.core.trial import ARMS, Slot
from mcpbr_action.llm.estimate import assumed_trial_cost
from mcpbr_action.llm.models import Tariff

# A run is refused only if it would overspend even at this share of the estimate.
_LEAST_OF_MEASURED = 0.5
_LEAST_OF_ASSUMED = 0.25


async def handshake(config: ServerConfig, server: Server, engine: Engine, task: Task | None) -> ServerInfo:
    """Build the server and start it once. It gets a task's workspace only if it asks for one."""
    uses_task = config.image == "task" or any(
        re.search(r"\{\w+\}", text) for text in (*config.args, *config.env.values())
    )
    async with contextlib.AsyncExitStack() as stack:
        sandbox = None
        if uses_task and task and task.environment:
            sandbox = await stack.enter_async_context(engine.sandbox(task.environment, share_workdir=True))
            await task.verifier.prepare(sandbox)
        session = await stack.enter_async_context(server.start(task, sandbox))
        return session.info


def affordable_plan(
    slots: Sequence[Slot], config: Config, tariff: Tariff, run: Run, reference: Run | None
) -> str:
    """The plan in a sentence. Raises UsageError if it plainly cannot finish within the budget."""
    measured = []
    if reference and reference.metadata.config.model == tariff.model:
        measured = [trial.cost for trial in reference.trials(*ARMS) if trial.scored and trial.cost]
    if measured:
        estimate, least, basis = fmean(measured) * len(slots), _LEAST_OF_MEASURED, "going by the reference"
    else:
        tokens = {"mcp": run.server.tool_tokens if run.server else 0, "baseline": 0}
        costs = {arm: assumed_trial_cost(tariff, tokens[arm], config.max_iterations) for arm in ARMS}
        estimate, least, basis = sum(costs[slot.arm] for slot in slots), _LEAST_OF_ASSUMED, "a rough guess"
    if not tariff.known:
        basis = "at the dearest known prices, as this model's are not in `prices`"
    plan = f"{plural(len(slots), 'trial')} of {plural(len(run.tasks), 'task')} on {tariff.model}"
    cost = f"about ${max(estimate, 0.01):,.2f} ({basis})"
    if estimate * least > config.budget:
        raise UsageError(
            f"{plan} would cost {cost}, far over the budget of ${config.budget:g}; "
            "raise `budget`, or lower `sample_size` or `trials`."
        )
    return f"Plan: {plan}, {cost}. The budget is ${config.budget:g}."

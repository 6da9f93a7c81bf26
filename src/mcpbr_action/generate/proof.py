"""Whether a draft is kept. The cheapest trial comes first, and the first that objects is the last."""

from dataclasses import replace

from mcpbr_action.checks.call_failure import step_failed
from mcpbr_action.generate.drafts import Candidate
from mcpbr_action.generate.outcome import KEPT, Drop, Fate
from mcpbr_action.generate.workbench import Workbench
from mcpbr_action.record.transcript import ModelStep, ToolStep
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.server.altered import Break
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.json_data import Json


class _Unscored(Exception):
    """A trial was neither a pass nor a failure, and so proves nothing."""


async def prove(bench: Workbench, candidate: Candidate, scenario: Json, trials: int) -> Fate:
    try:
        return await _prove(bench, candidate, scenario, trials)
    except _Unscored as cause:
        return Fate(Drop.UNSCORED, str(cause))


async def _prove(bench: Workbench, candidate: Candidate, scenario: Json, trials: int) -> Fate:
    task, tool = await bench.task(scenario), candidate.tool
    # With no check on the answer, all that is left needs the server.
    if tool and "baseline" in task.arms and _passed(await bench.play(task, "baseline")):
        return Fate(Drop.TRIVIAL)
    for number in range(1, trials + 1):
        fresh = await bench.play(task, number=number)
        if refused := [call.name for call in fresh.transcript.server_calls if not bench.may_call(call.name)]:
            return Fate(Drop.WRITES, f"The agent tried `{refused[0]}`.")
        if not _passed(fresh):
            return await _blame(bench, task, tool.name if tool else None, fresh, passed_before=number > 1)
    if not tool:
        return KEPT
    rubric, use, confirmation = scenario["rubric"], candidate.use, candidate.confirmation
    if not await _notices(bench, task, fresh, Break(tool.name, "nonsense"), rubric, use):
        return Fate(Drop.BLIND, "It passes when the tool returns nonsense.")
    if confirmation:
        told = [call.result for call in fresh.transcript.server_calls if call.name == tool.name][-1]
        idle = Break(tool.name, "no effect", lambda arguments: told.model_copy(deep=True))
        if not await _notices(bench, task, fresh, idle, rubric, confirmation):
            return Fate(Drop.BLIND, "It passes when the tool changes nothing.")
    return KEPT


async def _notices(
    bench: Workbench, task: Task, passed: Recording, broken: Break, rubric: list[Json], check: Json
) -> bool:
    """Where `check` is on a tool's result, the trial can end at that call, and so is all replayed."""
    task = replace(task, id=f"{task.id}-{broken.kind.replace(' ', '-')}")
    if "result" not in check:
        return not _passed(await bench.play(task, broken=broken, earlier=passed))
    steps = passed.transcript.steps
    last = max(
        at for at, step in enumerate(steps) if isinstance(step, ToolStep) and step.name == check["must_call"]
    )
    turns = sum(isinstance(step, ModelStep) for step in steps[:last])
    played = await bench.play(replace(task, max_turns=turns), broken=broken, earlier=passed)
    if _passed(played) or played.trial.server_fault:
        return False
    # The checks on the answer fail only because the trial was cut short.
    return played.trial.scorecard[rubric.index(check)].passed is False


async def _blame(
    bench: Workbench, task: Task, tool: str | None, failed: Recording, *, passed_before: bool
) -> Fate:
    """Whether a failure is the draft's doing, or may be the server's."""
    trial = failed.trial
    apart = Fate("set apart", trial.reason)
    if trial.server_fault:
        return apart
    if tool is None:
        return apart if failed.transcript.server_calls else Fate(Drop.WRONG, trial.reason)
    if calls := [call for call in failed.transcript.server_calls if call.name == tool]:
        missed = [score.name for score in trial.scorecard if score.weight and score.passed is False]
        was_misled = all(name.startswith("must_not_call") for name in missed)
        return apart if was_misled or all(map(step_failed, calls)) else Fate(Drop.WRONG, trial.reason)
    if trial.answer_passed:
        return Fate(Drop.OTHER_TOOL, trial.reason)
    if passed_before:
        return apart
    told = replace(task, id=f"{task.id}-told", statement=f"{task.statement}\n\nUse the tool {tool}.")
    if _passed(await bench.play(told)):
        return Fate("set apart", f"{trial.reason} Told which tool to use, an agent passed.")
    return Fate(Drop.UNANSWERABLE, trial.reason)


def _passed(played: Recording) -> bool:
    if not played.trial.scored:
        raise _Unscored(played.trial.reason)
    return played.trial.outcome == "passed"

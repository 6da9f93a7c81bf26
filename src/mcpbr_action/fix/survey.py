"""How each scenario goes with the present wording: from an earlier run that still holds, or tried now."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbr_action.fix.aim import Observed, first_failure, required_tools
from mcpbr_action.fix.proof import Attempt
from mcpbr_action.fix.subject import Subject
from mcpbr_action.fix.trials import Trials
from mcpbr_action.fix.wording import texts_of
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.tools import offered
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import read_run, read_transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.run.estimate import affordable_plan
from mcpbr_action.run.metadata import new_run, task_result
from mcpbr_action.run.plan import judges_with_a_key, make_plan
from mcpbr_action.tasks.task import Task


@dataclass(frozen=True)
class EarlierRun:
    folder: Path
    run: Run

    @classmethod
    def read(cls, path: Path) -> "EarlierRun":
        return cls(path if path.is_dir() else path.parent, read_run(path))

    def difference(self, subject: Subject, model: str) -> str:
        """What keeps it from speaking for the server as it is now."""
        if self.run.metadata.config.model != model:
            return "it had another model"
        same = self.run.server and texts_of(self.run.server.tools) == texts_of(subject.listed.tools)
        return "" if same else "the server's descriptions have changed since"

    def trials_of(self, task: Task) -> list[Trial]:
        same = (
            each
            for each in self.run.tasks
            if (each.instance_id, each.fingerprint) == (task.id, task.fingerprint)
        )
        return [trial for each in same for trial in each.served.counted]


async def check_before_spending(
    subject: Subject,
    gateway: Gateway,
    earlier: EarlierRun | None,
    proposer: str | None,
    say: Callable[[str], None],
) -> None:
    """The survey fits the budget, every key works, and the model's API takes the server's tools."""
    project = subject.request.project.with_settings(trials=1)
    request = replace(
        subject.request, project=project, arms=("mcp",), reference=None, becomes_reference=False
    )
    run, untried = new_run(request, gateway.tariff.model, None), _untried(subject, earlier)
    run.server, run.tasks = subject.listed, list(map(task_result, subject.scenarios))
    whole = make_plan(request, run, None, subject.scenarios)
    judges = judges_with_a_key(request, whole, whole.slots, gateway)
    if untried:
        run.tasks = list(map(task_result, untried))
        plan = make_plan(request, run, None, untried)
        estimate = affordable_plan(plan, plan.slots, project.config, gateway, run, None)
        say(f"First, to see what fails. {estimate}")
    tools = offered(project.config.mcp_server.name, subject.listed.tools)
    await gateway.check(
        [tool.definition(name) for name, tool in tools.items()], [*judges, *filter(None, [proposer])]
    )


async def survey(
    subject: Subject, trials: Trials, folder: Path, earlier: EarlierRun | None
) -> list[Observed]:
    played = await trials.play([Attempt(task.id, ()) for task in _untried(subject, earlier)])
    fresh, names = {trial.task_id: trial for trial in played}, [tool.name for tool in subject.listed.tools]

    def observed(task: Task, own: Sequence[Trial], saved_in: Path) -> Observed:
        failure = first_failure(own)
        return Observed(
            task, required_tools(task, names), own, read_transcript(saved_in, failure) if failure else None
        )

    if earlier:
        trials.costs += [
            (trial.cost or 0) + trial.saved for task in subject.scenarios for trial in earlier.trials_of(task)
        ]
    return [
        observed(task, earlier.trials_of(task), earlier.folder)
        if earlier and task.id not in fresh
        else observed(task, [fresh[task.id]], folder)
        for task in subject.scenarios
    ]


def _untried(subject: Subject, earlier: EarlierRun | None) -> list[Task]:
    return [task for task in subject.scenarios if not (earlier and earlier.trials_of(task))]

"""Runs written as strings of outcomes: `+` passed, `-` failed, `!` error."""

from datetime import UTC, datetime

from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Metadata, Run, Settings, TaskResult
from mcpbr_action.record.trial import Trial

OUTCOMES = {"+": "passed", "-": "failed", "!": "error"}


def run_of(mcp, baseline=None):
    place = Location(path="mcpbr.yaml")
    metadata = Metadata(
        timestamp=datetime(2027, 1, 2, tzinfo=UTC),
        version="1",
        config_location=place,
        config=Settings(model="m"),
    )
    tasks = [TaskResult(instance_id=name, fingerprint=name, location=place) for name in mcp]
    for task in tasks:
        for arm, outcomes in (("mcp", mcp), ("baseline", baseline or {})):
            for number, mark in enumerate(outcomes.get(task.instance_id, ""), 1):
                task.add(Trial(task_id=task.instance_id, arm=arm, number=number, outcome=OUTCOMES[mark]))
    return Run(metadata=metadata, tasks=tasks, complete=True)


def settle(follow_up, run, further):
    """Give the gate the trials it wants. A task's last outcome in `further` repeats."""
    tasks = {task.instance_id: task for task in run.tasks}
    while slots := follow_up.for_the_verdict() or follow_up.for_improvements():
        for slot in slots:
            marks = further[slot.task_id]
            further[slot.task_id] = marks[1:] or marks
            tasks[slot.task_id].add(Trial(**slot.model_dump(), outcome=OUTCOMES[marks[0]]))

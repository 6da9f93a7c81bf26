"""Builders of Run records. Their sums are simple counts, so the views are tested apart from `compare`."""

from datetime import UTC, datetime

from mcpbr_action.record.base import Location, Origin
from mcpbr_action.record.run import (
    Comparison,
    Finding,
    Lift,
    Metadata,
    Problem,
    Run,
    Settings,
    Summary,
    TaskChange,
    TaskResult,
    ToolTotals,
    Totals,
)
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.trial import ArmResult, Tally, Trial
from mcpbr_action.util.text import plural

WHEN = datetime(2027, 1, 2, 12, tzinfo=UTC)
CONFIG = Location(path="mcpbr.yaml", line=2)
MAIN = Origin(timestamp=WHEN, commit="a1b2c3d" + "0" * 33, ref="main")
OUTCOMES = {"P": "passed", "F": "failed", "E": "error", "S": "skipped"}
REASONS = {"P": "", "F": "1 test fails.", "E": "The model API is overloaded.", "S": "The budget is spent."}


def make_arm(task_id, arm, letters, **fields):
    """One trial for each letter: Passed, Failed, Error or Skipped. Lower case marks a confirming trial."""
    if letters is None:
        return None
    trials = [
        Trial(
            task_id=task_id,
            arm=arm,
            number=number,
            confirming=letter.islower(),
            outcome=OUTCOMES[letter.upper()],
            **{"reason": REASONS[letter.upper()], "wall_seconds": 1.5, **fields},
        )
        for number, letter in enumerate(letters, 1)
    ]
    return ArmResult(trials=trials)


def make_task(task_id, mcp="P", baseline="F", **trial_fields):
    return TaskResult(
        instance_id=task_id,
        fingerprint="same",
        location=Location(path=f"tasks/{task_id}/instruction.md"),
        mcp=make_arm(task_id, "mcp", mcp, **trial_fields),
        baseline=make_arm(task_id, "baseline", baseline, **trial_fields),
    )


def make_change(task_id, change="unchanged", before=(3, 3), now=(1, 1), detail=""):
    before, now = (Tally(passed=passed, total=total) for passed, total in (before, now))
    return TaskChange(task_id=task_id, change=change, before=before, now=now, detail=detail)


def make_finding(severity="warning", **fields):
    defaults = {
        "rule": "vague-description",
        "tool": "search",
        "message": "It says little.",
        "fix": "Say more.",
    }
    return Finding(severity=severity, **{**defaults, **fields})


def _totals(tasks, arm):
    outcomes = [task.arm(arm).outcome for task in tasks if task.arm(arm)]
    solved, missed = outcomes.count("passed"), outcomes.count("failed")
    errors = len(outcomes) - solved - missed
    return (
        Totals(resolved=solved, total=solved + missed, errors=errors, tokens_per_task=41_200)
        if outcomes
        else None
    )


def make_run(tasks=(), changes=None, *, summary=None, metadata=None, **fields):
    """A run of `tasks`, with a reference if `changes` is given. `summary` and `metadata` override fields."""
    comparison = None
    if changes is not None:
        solved = sum(change.before.rate >= 0.5 for change in changes)
        totals = Totals(resolved=solved, total=len(changes), tokens_per_task=40_000)
        comparison = Comparison(reference=MAIN, totals=totals, tool_tokens=10, tasks=changes)
        if count := len(comparison.having("regressed")):
            fields.setdefault(
                "problems", [Problem(kind="regression", title=f"{plural(count, 'task')} regressed")]
            )
    origin = {
        "timestamp": WHEN,
        "version": "1.0.0",
        "config_location": CONFIG,
        "config": Settings(model="model-1"),
    }
    sums = {"mcp": _totals(tasks, "mcp"), "baseline": _totals(tasks, "baseline")}
    return Run(
        metadata=Metadata(**{**origin, **(metadata or {})}),
        summary=Summary(**{**sums, **(summary or {})}),
        comparison=comparison,
        tasks=list(tasks),
        **fields,
    )


def regressed_run():
    """A pull request that broke one of three tasks, with every part of the record filled."""
    return make_run(
        [make_task("add-import"), make_task("hard", "F"), make_task("rename-symbol", "Fffffff")],
        [
            make_change("add-import"),
            make_change("hard", before=(0, 3), now=(0, 1)),
            make_change(
                "rename-symbol", "regressed", now=(0, 7), detail="`find_references` returns nothing."
            ),
        ],
        summary={
            "lift": Lift(points=33.3, low=-20.2, high=71, tasks=3, reading="cannot tell", tasks_needed=40),
            "tools": [
                ToolTotals(name="find_references", calls=9, errors=7, share_of_trials=1, sample_error="boom")
            ],
            "server_use": Tally(passed=9, total=9),
            "spent": 0.84,
        },
        metadata={"pull_request": 7, "url": "https://github.example/org/server/actions/runs/1"},
        server=ServerInfo(tools=[Tool(name="find_references", input_schema={"type": "object"})]),
        findings=[make_finding()],
        complete=True,
    )


def dead_server_run(log="DEMO_KEY not set\n"):
    problem = Problem(
        kind="server", title="The server would not start", detail="It exited with status 2.", log=log
    )
    return make_run(problems=[problem])

"""A results file of mcpbr, as a run that can serve as a reference."""

import re
from datetime import UTC, datetime
from typing import Any

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from mcpbr_action.record.base import Location, Record
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.model_aliases import MODEL_ALIASES
from mcpbr_action.record.run import MCPBR, Metadata, Run, Settings, TaskResult
from mcpbr_action.record.trial import ARMS, Arm, Outcome, Tally, ToolUse, Trial
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

# mcpbr puts these beside its real errors, with only their wording to tell them apart.
_WRONG_ANSWER = re.compile(
    r"No patches applied|Files changed but no valid patch|Empty patch|Patch does not apply"
    r"|Failed to apply patch|.*final working tree is clean"
)


class _Tokens(Record):
    input: NonNegativeInt = 0
    output: NonNegativeInt = 0


class _Attempt(Record):
    resolved: bool
    error: str | None = None
    eval_error: str | None = None
    status: str | None = None
    tokens: _Tokens = _Tokens()
    cost: NonNegativeFloat | None = None
    iterations: NonNegativeInt = 0
    runtime_seconds: NonNegativeFloat = 0.0
    tool_usage: dict[str, int] = {}
    tool_failures: dict[str, int] = {}
    patch_generated: bool = False
    patch_applied: bool = False
    fail_to_pass: Tally | None = None
    pass_to_pass: Tally | None = None

    @property
    def outcome(self) -> Outcome:
        if self.resolved:
            return "passed"
        broke = any(text and not _WRONG_ANSWER.match(text) for text in (self.error, self.eval_error))
        return "error" if broke or self.status == "timeout" else "failed"


class _Task(Record):
    instance_id: str
    mcp: _Attempt | None = None
    baseline: _Attempt | None = None


class _Config(Record):
    model: str
    agent_harness: str = "claude-code"
    benchmark: str = "swe-bench"
    dataset: str | None = None


class _Metadata(Record):
    timestamp: datetime
    config: _Config


class _Results(Record):
    metadata: _Metadata
    tasks: list[_Task] = Field(min_length=1)


def is_from_mcpbr(data: Any) -> bool:
    return isinstance(data, dict) and "schema_version" not in data and {"metadata", "tasks"} <= data.keys()


def from_mcpbr(data: Json, name: str) -> Run:
    """Raises ValidationError. Its limits, prompt and agent version mean other things, so they stay unset."""
    results = _Results.model_validate(data)
    config, when, where = results.metadata.config, results.metadata.timestamp, Location(path=name)
    if config.benchmark in ("cybergym", "mcptoolbench"):
        raise UsageError(
            f"{name} cannot be a reference, as mcpbr does not grade {config.benchmark} by its own rules; "
            "record a new one with `mcpbr-action run`."
        )
    settings = Settings(**config.model_dump() | {"model": MODEL_ALIASES.get(config.model, config.model)})
    tasks = {}
    for theirs in results.tasks:
        task = tasks[theirs.instance_id] = TaskResult(
            instance_id=theirs.instance_id, fingerprint="", location=where
        )
        for arm in ARMS:
            if attempt := getattr(theirs, arm):
                task.add(_trial(task.instance_id, arm, attempt))
    metadata = Metadata(
        timestamp=when if when.tzinfo else when.replace(tzinfo=UTC),
        version=MCPBR,
        config=settings,
        config_location=where,
    )
    run = Run(metadata=metadata, tasks=list(tasks.values()))
    run.complete = any(trial.scored for trial in run.trials("mcp"))
    return run


def _trial(task_id: str, arm: Arm, attempt: _Attempt) -> Trial:
    server, builtin = {}, {}
    for name, calls in attempt.tool_usage.items():
        use = ToolUse(calls=calls, errors=attempt.tool_failures.get(name, 0))
        if name.startswith("mcp__"):
            server[name.split("__", 2)[-1]] = use
        else:
            builtin[name] = use
    counts = {"fail_to_pass": attempt.fail_to_pass, "pass_to_pass": attempt.pass_to_pass}
    said = attempt.error or attempt.eval_error or attempt.status or "mcpbr scored it as unresolved."
    return Trial(
        task_id=task_id,
        arm=arm,
        number=1,
        outcome=attempt.outcome,
        reason="" if attempt.resolved else one_line(said),
        usage=Usage(input=attempt.tokens.input, output=attempt.tokens.output),
        cost=attempt.cost,
        turns=attempt.iterations,
        seconds=attempt.runtime_seconds,
        server_tools=server,
        builtin_tools=builtin,
        test_counts={name: tally for name, tally in counts.items() if tally},
        patch_generated=attempt.patch_generated,
        patch_applied=attempt.patch_applied,
    )

"""The run: the versioned record of everything measured. Every output is a view of it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from pydantic import computed_field

from mcpbr_action.core.base import Json, Record
from mcpbr_action.core.trial import Arm, ArmResult, Stop, Tally, Trial

SCHEMA_VERSION = 1

Verdict = Literal["pass", "fail", "error"]
Severity = Literal["error", "warning", "note"]


class Location(Record):
    path: str
    """Relative to the checkout."""
    line: int = 1


class Tool(Record):
    """A server's tool, as far as an agent sees it."""

    name: str
    description: str = ""
    input_schema: Json


class ServerInfo(Record):
    name: str = ""
    version: str = ""
    protocol_version: str = ""
    instructions: str = ""
    tools: list[Tool] = []

    @computed_field
    @property
    def tool_tokens(self) -> int:
        """An estimate that is the same with and without a key."""
        return sum(len(tool.model_dump_json()) for tool in self.tools) * 2 // 7


class Finding(Record):
    rule: str
    severity: Severity
    tool: str | None = None
    message: str
    fix: str
    location: Location | None = None


class TaskResult(Record):
    instance_id: str
    fingerprint: str
    """Changes when the prompt, the environment or the verifier does."""
    location: Location
    mcp: ArmResult | None = None
    baseline: ArmResult | None = None

    def arm(self, arm: Arm) -> ArmResult | None:
        return self.mcp if arm == "mcp" else self.baseline

    @property
    def served(self) -> ArmResult:
        """The `mcp` arm, empty if it did not run."""
        return self.mcp or ArmResult()

    def add(self, trial: Trial) -> None:
        trials = [*(self.arm(trial.arm) or ArmResult()).trials, trial]
        setattr(self, trial.arm, ArmResult(trials=sorted(trials, key=lambda each: each.number)))


class Origin(Record):
    """When and on what code a run was made."""

    timestamp: datetime
    commit: str | None = None
    ref: str | None = None
    """The branch or tag."""
    pull_request: int | None = None
    url: str | None = None
    """The workflow run's page."""


class Settings(Record):
    model: str = ""
    """The exact id, never an alias."""
    provider: str = "anthropic"
    agent_harness: str = ""
    agent_prompt: str | None = None
    benchmark: str = "none"
    dataset: str | None = None
    sample_size: int | None = None
    timeout_seconds: float | None = None
    max_iterations: int | None = None
    trials: int = 1
    budget: float | None = None
    budget_exceeded: bool = False


class Metadata(Origin):
    version: str
    """Of mcpbr-action."""
    config: Settings = Settings()
    config_location: Location
    mcp_server: Json = {}
    seconds: float = 0.0
    scripted_model: bool = False


class Totals(Record):
    """One arm, over the tasks that it has a score for. Means are per planned trial."""

    resolved: int = 0
    total: int = 0
    rate: float = 0.0
    errors: int = 0
    """Tasks with no score."""
    total_cost: float | None = 0.0
    cost_per_task: float | None = None
    cost_per_resolved: float | None = None
    tokens_per_task: float = 0.0
    turns_per_task: float = 0.0
    seconds_per_task: float = 0.0
    stopped: dict[Stop, int] = {}
    """Trials that a limit ended."""


class ToolTotals(Record):
    name: str
    calls: int
    errors: int
    share_of_trials: float
    sample_error: str = ""


class Lift(Record):
    """The server's effect on the pass rate, in points, paired by task, with its 95% interval."""

    points: float
    low: float
    high: float
    tasks: int
    reading: Literal["helps", "hurts", "cannot tell"]
    tasks_needed: int | None = None
    """With "cannot tell": about how many tasks would tell."""


class Summary(Record):
    mcp: Totals | None = None
    baseline: Totals | None = None
    improvement: str = "N/A"
    """mcpbr's relative figure. `lift` is the one to read."""
    lift: Lift | None = None
    tools: list[ToolTotals] = []
    server_use: Tally = Tally()
    """Of the scored trials with the server, those in which the agent called it."""
    spent: float | None = 0.0
    """USD that this run paid; None when the model's price is unknown."""


Change = Literal[
    "regressed",
    "suspected",
    "improved",
    "flaky",
    "unchanged",
    "unmeasured",
    "new",
    "removed",
    "not comparable",
]


class TaskChange(Record):
    task_id: str
    change: Change
    before: Tally = Tally()
    now: Tally = Tally()
    detail: str = ""
    """For a regression, why it fails now; for "not comparable", what differs."""


class Comparison(Record):
    """This run's `mcp` arm against the reference's."""

    reference: Origin
    totals: Totals
    """The reference's, over the tasks that both runs have."""
    tool_tokens: int | None = None
    tasks: list[TaskChange] = []

    def having(self, change: Change) -> list[TaskChange]:
        return [task for task in self.tasks if task.change == change]


class Problem(Record):
    """A reason why the verdict is not `pass`."""

    kind: Literal["server", "regression", "infrastructure", "budget", "interrupted"]
    title: str
    """A few words, for the heading."""
    detail: str = ""
    log: str = ""

    @property
    def verdict(self) -> Verdict:
        return "error" if self.kind in ("infrastructure", "budget", "interrupted") else "fail"


class Run(Record):
    schema_version: int = SCHEMA_VERSION
    metadata: Metadata
    complete: bool = False
    """The `mcp` arm ran to its end with few errors or none, so the run can serve as a reference."""
    problems: list[Problem] = []
    """Those that decide the verdict come first."""
    notes: list[str] = []
    """What a reader must know to trust the figures, such as that there was no reference."""
    summary: Summary = Summary()
    comparison: Comparison | None = None
    server: ServerInfo | None = None
    findings: list[Finding] = []
    tasks: list[TaskResult] = []

    @computed_field
    @property
    def verdict(self) -> Verdict:
        return self.problems[0].verdict if self.problems else "pass"

    @computed_field
    @property
    def regressions(self) -> list[str]:
        return [task.task_id for task in self.comparison.having("regressed")] if self.comparison else []

    @property
    def exit_code(self) -> int:
        if any(problem.kind == "interrupted" for problem in self.problems):
            return 130
        return {"pass": 0, "fail": 1, "error": 3}[self.verdict]

    def trials(self, *arms: Arm) -> Iterator[Trial]:
        for task in self.tasks:
            for arm in arms:
                if result := task.arm(arm):
                    yield from result.trials

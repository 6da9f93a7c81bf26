"""The run: the versioned record of everything measured. Every output is a view of it."""

import posixpath
from collections.abc import Iterator
from typing import ClassVar, Literal, get_args

from pydantic import Field, computed_field

from mcpbr_action.record.base import Location, Origin, Record
from mcpbr_action.record.behaviour import BehaviourChange
from mcpbr_action.record.check_report import CheckReport
from mcpbr_action.record.clients import LOSSES, Client, Effect
from mcpbr_action.record.gate_settings import GateConfig
from mcpbr_action.record.history import History
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.trial import Arm, ArmResult, Difference, Stop, Tally, Trial
from mcpbr_action.util.errors import BudgetSpent, FailsOnTheBase, McpbrError, ServerFault, own_fault
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor

SCHEMA_VERSION = 1
ACCEPT_LABEL = "mcpbr:accept"
MCPBR = "mcpbr"
"""The `version` of a run that was read from mcpbr's results."""

Verdict = Literal["pass", "fail", "error"]
Severity = Literal["error", "warning", "note"]


class Finding(Record):
    rule: str
    severity: Severity
    tool: str | None = None
    message: str
    fix: str
    location: Location | None = None
    family: str = ""
    evidence: str = ""
    """The exact request and reply, or the text that matched."""
    owasp: str | None = None
    new: bool = True
    """False if the reference had it too."""
    subject: str = ""
    """With the rule and the tool, what identifies it from run to run."""
    waived: str | None = None
    """The reason of the waiver that accepts it."""
    title: str = ""
    """For one that can head a report: what happened, in a few words."""
    on_base: bool = False
    """An error that the reference did not have, and that the base has too."""
    clients: list[Client] = []
    """Those of the wanted clients that mind it."""
    effects: dict[Client, Effect] = {}
    """What it costs in each of them."""

    @property
    def lost_in(self) -> list[Client]:
        return [client for client, effect in self.effects.items() if effect in LOSSES]


class TaskResult(Record):
    instance_id: str
    fingerprint: str
    """Changes when the prompt, the environment or the verifier does."""
    location: Location
    must_pass: bool = False
    """With no reference to go by, its failure fails the run."""
    series: str = Field("", exclude_if=lambda pack: not pack)
    """For a call: the pack with whose other calls it is played."""
    mcp: ArmResult | None = None
    baseline: ArmResult | None = None
    control: ArmResult | None = Field(None, exclude_if=lambda control: control is None)
    has_recordings: bool = False
    """The reference has transcripts of it, which can stand in for the server as it was."""

    def arm(self, arm: Arm) -> ArmResult | None:
        return {"mcp": self.mcp, "baseline": self.baseline, "control": self.control}[arm]

    @property
    def served(self) -> ArmResult:
        """The `mcp` arm, empty if it did not run."""
        return self.mcp or ArmResult()

    @property
    def is_call(self) -> bool:
        """One of a pack's `calls`, so no model has a part in it."""
        return bool(self.series)

    def add(self, trial: Trial) -> None:
        trials = [*(self.arm(trial.arm) or ArmResult()).trials, trial]
        setattr(self, trial.arm, ArmResult(trials=sorted(trials, key=lambda each: each.number)))


class Settings(Record):
    model: str = ""
    """The exact id, never an alias."""
    provider: str = "anthropic"
    agent_harness: str = ""
    agent_version: str = ""
    tool_search: bool = False
    agent_prompt: str | None = None
    benchmark: str = "none"
    dataset: str | None = None
    dataset_revision: str | None = None
    """The commit of a data set from the hub."""
    sample_size: int | None = None
    timeout_seconds: float | None = None
    max_iterations: int | None = None
    trials: int = 1
    budget: float | None = None
    budget_exceeded: bool = False


class Metadata(Origin):
    verbatim: ClassVar[tuple[str, ...]] = (*Origin.verbatim, "working_directory")

    version: str
    """Of mcpbr-action."""
    config: Settings = Settings()
    gate: GateConfig = GateConfig()
    config_location: Location
    working_directory: str | None = None
    """The server's folder, where it is not the top of the checkout. Every `Location` starts from it."""
    mcp_server: Json = {}
    seconds: float = 0.0
    scripted_model: bool = False
    accepted: bool = False
    """The change's regressions and breaking changes were declared to be meant."""
    missed_reference: bool = False
    """The run should have had a reference, and the base cannot make up for it."""
    safeguards: list[str] = []
    """The settings that let more things fail, each in a few words, so that a later run can miss one."""
    ignored: list[str] | None = None
    """The patterns of `replay.ignore`."""

    def from_the_top(self, location: Location) -> Location:
        """As GitHub wants it."""
        if self.working_directory is None:
            return location
        return Location(
            path=posixpath.normpath(f"{self.working_directory}/{location.path}"), line=location.line
        )

    @property
    def origin(self) -> Origin:
        return Origin(**{name: getattr(self, name) for name in Origin.model_fields})


class Repeats(Record):
    """What k attempts at a task would give, as a mean over tasks."""

    k: int
    pass_rate: float
    """pass@1."""
    pass_at_k: float
    """At least one passes."""
    pass_all_k: float
    """All pass: pass^k."""


class Totals(Record):
    """One arm, over the tasks that it has a score for. Means are per planned trial."""

    resolved: int = 0
    total: int = 0
    rate: float = 0.0
    errors: int = 0
    """Tasks that errors left with no score."""
    refused: int = 0
    """Trials that the model refused. They enter no rate or mean."""
    total_cost: float | None = 0.0
    cost_per_task: float | None = None
    cost_per_resolved: float | None = None
    tokens_per_task: float = 0.0
    turns_per_task: float = 0.0
    seconds_per_task: float = 0.0
    stopped: dict[Stop, int] = {}
    """Trials that a limit ended."""
    repeats: Repeats | None = None
    metrics: dict[str, Repeats] = {}
    """For the measures that a benchmark has of its own."""
    replayed: int = 0
    """Tasks for which no model was called."""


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
    "accepted",
    "still broken",
    "outage",
    "drifted",
    "fails on the base",
    "improved",
    "flaky",
    "unchanged",
    "unmeasured",
    "needs a live run",
    "needs recording",
    "new",
    "removed",
    "not comparable",
]


_UNCOMPARED: tuple[Change, ...] = (
    "unmeasured",
    "needs a live run",
    "needs recording",
    "new",
    "removed",
    "not comparable",
)


class TaskChange(Record):
    task_id: str
    change: Change
    before: Tally = Tally()
    now: Tally = Tally()
    control: Tally = Tally()
    """With the server as it was before the change, tried in this run."""
    detail: str = ""
    """For a regression, why it fails now; for "not comparable", what differs."""
    replayed: bool = False
    """Its trials are the reference's own, so they show nothing new."""
    difference: Difference | None = None
    location: Location | None = None
    """The check that failed, where the task has several."""

    @property
    def compared(self) -> bool:
        return self.change not in ("outage", *_UNCOMPARED)


class Decline(Record):
    """The exact paired test over all tasks."""

    points: float
    """The change in the pass rate."""
    p_value: float
    drift: bool = False
    """The base fell as well, so the change is not the cause."""


class Comparison(Record):
    """This run's `mcp` arm against the reference's, and against the base."""

    reference: Origin
    """With no reference, the base's."""
    totals: Totals
    """The reference's, over the tasks that both runs have."""
    tool_tokens: int | None = None
    tools: list[ToolTotals] = []
    token_growth: float | None = None
    """As a share, over the tasks that both runs scored."""
    decline: Decline | None = None
    incomparable: str | None = None
    """Why no task could be compared, if none could."""
    tasks: list[TaskChange] = []

    def having(self, *changes: Change) -> list[TaskChange]:
        return [task for task in self.tasks if task.change in changes]


FailureKind = Literal["server", "checks", "regression", "decline", "scenario", "limit"]
ProblemKind = Literal[FailureKind, "infrastructure", "budget", "interrupted"]


class Problem(Record):
    """A reason why the verdict is not `pass`."""

    kind: ProblemKind
    title: str
    """A few words, for the heading."""
    detail: str = ""
    log: str = ""
    location: Location | None = None
    acceptable: bool = False
    """It is no problem in a change that is declared to be meant."""

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.kind in get_args(FailureKind) else "error"


class Shard(Record):
    index: int
    """From 1."""
    count: int
    tasks: dict[str, str] = {}
    """The fingerprint of every task of the whole run, in order."""
    reference: Origin | None = None


class Run(Record):
    schema_version: int = SCHEMA_VERSION
    metadata: Metadata
    shard: Shard | None = None
    complete: bool = False
    """The `mcp` arm ran to its end with few errors or none, so the run can serve as a reference."""
    stopped_by: Problem | None = None
    """What ended it early."""
    problems: list[Problem] = []
    """Those that decide the verdict come first."""
    accepted: list[Problem] = []
    """Those that there would be, had the change not been declared to be meant."""
    notes: list[str] = []
    """What a reader must know to trust the figures."""
    reference_notes: list[str] = []
    """How the reference was chosen, or why there is none."""
    summary: Summary = Summary()
    comparison: Comparison | None = None
    base: "Run | None" = None
    """What was learnt of the base. `stopped_by` says why it could not be asked."""
    edits: list[str] = []
    """What the change deletes, edits or loosens among the things that judge it."""
    history: History = History()
    server: ServerInfo | None = None
    checks: CheckReport | None = None
    findings: list[Finding] = []
    behaviour_changes: list[BehaviourChange] = []
    tasks: list[TaskResult] = []

    @computed_field
    @property
    def verdict(self) -> Verdict:
        return self.problems[0].verdict if self.problems else "pass"

    @computed_field
    @property
    def regressions(self) -> list[str]:
        return [task.task_id for task in self.having("regressed")]

    @computed_field
    @property
    def needs_live_run(self) -> list[str]:
        """The tasks that could be replayed only so far, because there was no key."""
        return list(dict.fromkeys(trial.task_id for trial in self.trials("mcp") if trial.needs_live_run))

    @computed_field
    @property
    def needs_recording(self) -> list[str]:
        """The tasks in which the server sent a request that was not recorded."""
        return list(dict.fromkeys(trial.task_id for trial in self.trials("mcp") if trial.needs_recording))

    @property
    def has_base(self) -> bool:
        """There is a base, and nothing has shown that it cannot be asked."""
        return self.base is not None and self.base.stopped_by is None

    @property
    def has_only_calls(self) -> bool:
        return bool(self.tasks) and all(task.is_call for task in self.tasks)

    @property
    def compared(self) -> Comparison | None:
        """The comparison, unless no task could be compared."""
        return self.comparison if self.comparison and not self.comparison.incomparable else None

    @property
    def failed_scenarios(self) -> list[TaskResult]:
        """Those that neither a reference nor the base can speak for."""
        changes = self.compared.tasks if self.compared else []
        known = {task.task_id for task in changes if task.change not in _UNCOMPARED}
        failed = (task for task in self.tasks if task.must_pass and task.served.outcome == "failed")
        return [task for task in failed if task.instance_id not in known]

    @property
    def exit_code(self) -> int:
        if any(problem.kind == "interrupted" for problem in self.problems):
            return 130
        return {"pass": 0, "fail": 1, "error": 3}[self.verdict]

    def job_status(self, fail_on: frozenset[str] | None) -> int:
        """The exit status, counting only the kinds of problem, or the verdicts, in `fail_on`."""
        chosen = [
            problem
            for problem in self.problems
            if fail_on is None or problem.kind == "interrupted" or {problem.kind, problem.verdict} & fail_on
        ]
        return self.model_copy(update={"problems": chosen}).exit_code

    def spare_names(self, redact: Redactor) -> None:
        """A reference has published these, and a task or tool that is now gone must still be named."""
        redact.spare(task.instance_id for task in self.tasks)
        redact.spare_names(tool.definition() for tool in (self.server.tools if self.server else ()))

    def having(self, *changes: Change) -> list[TaskChange]:
        return self.comparison.having(*changes) if self.comparison else []

    def trials(self, *arms: Arm) -> Iterator[Trial]:
        for task in self.tasks:
            for arm in arms:
                if result := task.arm(arm):
                    yield from result.trials


def problem_of(error: Exception, title: str) -> Problem:
    """`title` is for trouble that is neither the server's nor the budget's."""
    if isinstance(error, ServerFault):
        return Problem(kind="server", title="The server cannot be used", detail=str(error), log=error.log)
    if isinstance(error, BudgetSpent):
        return Problem(kind="budget", title="The budget ran out", detail=str(error))
    if isinstance(error, FailsOnTheBase):
        title = "The server cannot be used, and fails on the base too"
    known = error if isinstance(error, McpbrError) else own_fault(error)
    return Problem(kind="infrastructure", title=title, detail=str(known), log=known.log)

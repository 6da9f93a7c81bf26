"""One attempt at one task in one arm, and the sums over several."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import AwareDatetime, Field, computed_field

from mcpbr_action.record.base import Location, Origin, Record
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.json_data import Json

Arm = Literal["mcp", "baseline", "control"]
"""`control` has the server as it was before the change: the base, or else the reference's recordings."""
ARMS: tuple[Arm, ...] = ("mcp", "baseline")
"""Those that are planned. The gate asks for the control when it has a question."""
ALL_ARMS: tuple[Arm, ...] = (*ARMS, "control")
Outcome = Literal["passed", "failed", "error", "skipped"]
Stop = Literal["finished", "turn_limit", "time_limit", "output_limit", "context_limit", "refusal"]
NO_FLUKE = 3
"""The fewest failures in a row that are ever taken for more than chance."""


class Tally(Record):
    passed: int = 0
    total: int = 0

    @classmethod
    def of(cls, trials: Iterable["Trial"]) -> Self:
        """Passes among the trials that were scored. Errors count neither way."""
        scored = [trial.outcome == "passed" for trial in trials if trial.scored]
        return cls(passed=sum(scored), total=len(scored))

    @property
    def failed(self) -> int:
        return self.total - self.passed

    @property
    def rate(self) -> float:
        return self.passed / self.total if self.total else 0.0

    def __str__(self) -> str:
        return f"{self.passed} of {self.total}"


class ToolUse(Record):
    calls: int = 0
    errors: int = 0
    sample_error: str = ""
    worked: dict[str, bool] = Field({}, exclude_if=lambda calls: not calls)
    """For a server's tool, by the fingerprint of a call's arguments: whether that call ever succeeded."""


class Score(Record):
    """One check of a task's rubric."""

    name: str
    passed: bool | None
    """None where it does not apply, as a tool's use does not in the arm without tools."""
    weight: float = 1
    detail: str = ""
    location: Location | None = None


class Difference(Record):
    """The first thing that the server showed the agent differently from the reference's server."""

    kind: Literal["instructions", "definition", "result", "grade"]
    tool: str = ""
    arguments: Json | None = None
    before: str = ""
    now: str = ""
    """Both are cut down to the part that differs."""
    step: int = 0
    """Its index among the transcript's steps."""
    volatile: list[str] = []
    """Patterns for `replay.ignore` that would hide it, if it looks like noise."""


class Slot(Record):
    """Which trial this is."""

    task_id: str
    arm: Arm
    number: int
    """From 1, within its task and arm."""
    confirming: bool = False
    """Run because an earlier trial looked like a change. Rates leave these out, as they would bias them."""
    repeats: int | None = None
    """The number of the trial whose turns it starts from: the reference's, or for a control, this run's."""
    after_the_base: bool = False
    """Asked for once the base had done well, so its failure is not from an outage that was over by then."""


class Trial(Slot):
    outcome: Outcome
    reason: str = ""
    """Why it did not pass, in a sentence."""
    server_fault: bool = False
    """It failed because the server crashed or hung."""
    needs_live_run: bool = False
    """It was skipped, because it needed the model and there was no key."""
    needs_recording: bool = Field(False, exclude_if=lambda needs: not needs)
    """It was skipped, because its server sent a request that was not recorded."""
    hand_replies: list[int] = Field([], exclude_if=lambda used: not used)
    """Those that answered a request, as `SentRequest` numbers them."""
    stop: Stop | None = None
    usage: Usage = Usage()
    """The agent's, replayed turns included."""
    cost: float | None = 0.0
    """USD that this run paid for it; None when the model's price is unknown."""
    saved: float = 0.0
    """USD that its replayed turns cost when they were recorded."""
    sample: str = ""
    """Names the model's behaviour in it. A replay keeps the name, so that it is never counted twice."""
    branched_from: str = ""
    """The sample whose first turns it shares."""
    recorded: Origin | None = None
    """Set if it was replayed or reused whole: the run in which the model was really called."""
    begun: AwareDatetime | None = None
    """When the model gave its oldest turn, if that turn was replayed."""
    route: str = ""
    """A fingerprint of all its tool calls, in order."""
    replayed_turns: int = 0
    difference: Difference | None = None
    turns: int = 0
    seconds: float = 0.0
    """The agent's time alone."""
    wall_seconds: float = 0.0
    """With set-up and grading."""
    full_seconds: float = 0.0
    """The same, had its replayed turns been live."""
    server_tools: dict[str, ToolUse] = {}
    builtin_tools: dict[str, ToolUse] = {}
    failing_tests: list[str] = []
    """The first few; the trial's folder has them all."""
    test_counts: dict[str, Tally] = {}
    scorecard: list[Score] = []
    answer_passed: bool | None = None
    """For the lift, where `outcome` also rests on checks that only one arm can meet."""
    metrics: dict[str, bool] = {}
    patch_generated: bool = False
    patch_applied: bool = False
    folder: str = ""
    """Where its files are, within the run folder."""

    @property
    def scored(self) -> bool:
        return self.outcome in ("passed", "failed") and not self.refused

    @property
    def refused(self) -> bool:
        """By the agent's model or the judge's. It is `skipped`, though an older run may have graded it."""
        return self.stop == "refusal"

    @property
    def counted(self) -> bool:
        """Whether it enters rates and means."""
        return self.scored and not self.confirming

    @property
    def failed_check(self) -> Location | None:
        """Where the first check that it failed is written."""
        return next((score.location for score in self.scorecard if score.passed is False), None)


def total_cost(trials: Iterable[Trial]) -> float | None:
    costs = [trial.cost for trial in trials]
    return None if None in costs else sum(cost or 0.0 for cost in costs)


class ArmResult(Record):
    """A task's trials in one arm. The computed keys are mcpbr's, summed over the trials."""

    trials: list[Trial] = []

    @property
    def planned(self) -> Tally:
        return Tally.of(self.counted)

    @property
    def counted(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.counted]

    @property
    def tally(self) -> Tally:
        return Tally.of(self.trials)

    @computed_field
    @property
    def outcome(self) -> Outcome:
        """`passed` when at least half of the planned trials that were scored passed."""
        planned = self.planned
        if planned.total:
            return "passed" if planned.rate >= 0.5 else "failed"
        return "error" if any(trial.outcome == "error" for trial in self.trials) else "skipped"

    @property
    def refused(self) -> bool:
        """Refusals left it with no score."""
        return not self.tally.total and any(trial.refused for trial in self.trials)

    @property
    def telling_trial(self) -> Trial | None:
        """The first trial that ended as the arm did."""
        return next((trial for trial in self.trials if trial.outcome == self.outcome), None)

    @computed_field
    @property
    def resolved(self) -> bool:
        return self.outcome == "passed"

    @computed_field
    @property
    def error(self) -> str | None:
        return self.telling_trial.reason if self.telling_trial and self.outcome == "error" else None

    @computed_field
    @property
    def patch_generated(self) -> bool:
        return any(trial.patch_generated for trial in self.trials)

    @computed_field
    @property
    def patch_applied(self) -> bool:
        return any(trial.patch_applied for trial in self.trials)

    @computed_field
    @property
    def fail_to_pass(self) -> Tally | None:
        return self.telling_trial.test_counts.get("fail_to_pass") if self.telling_trial else None

    @computed_field
    @property
    def pass_to_pass(self) -> Tally | None:
        return self.telling_trial.test_counts.get("pass_to_pass") if self.telling_trial else None

    @computed_field
    @property
    def tokens(self) -> dict[str, int]:
        return {
            "input": sum(trial.usage.prompt for trial in self.trials),
            "output": sum(trial.usage.output for trial in self.trials),
        }

    @computed_field
    @property
    def iterations(self) -> int:
        return sum(trial.turns for trial in self.trials)

    @computed_field
    @property
    def tool_usage(self) -> dict[str, int]:
        calls: dict[str, int] = {}
        for trial in self.trials:
            for name, use in (*trial.builtin_tools.items(), *trial.server_tools.items()):
                calls[name] = calls.get(name, 0) + use.calls
        return calls

    @computed_field
    @property
    def tool_calls(self) -> int:
        return sum(self.tool_usage.values())

    @computed_field
    @property
    def cost(self) -> float | None:
        return total_cost(self.trials)

    @computed_field
    @property
    def runtime_seconds(self) -> float:
        return sum(trial.seconds for trial in self.trials)

"""Which tool to reword, and which of its scenarios the proposer may see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcpbr_action.fix.proof import Neighbour
from mcpbr_action.fix.wording import words_of
from mcpbr_action.record.run import Finding
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.record.trial import Tally, Trial
from mcpbr_action.tasks.scenarios.verifier import ScenarioVerifier, matches
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.json_data import digest

RULES_OF_WORDING = (
    "wrong-selection",
    "over-triggering",
    "confusable-tools",
    "misleading-description",
    "stale-description",
    "missing-description",
    "vague-description",
    "unclear-parameter",
    "coercive-description",
    "long-description",
    "padded-description",
    "repeated-text",
    "heavy-tool",
)
_MOST_SHOWN = 4


@dataclass(frozen=True)
class Observed:
    """A scenario, and how it went with the present wording."""

    task: Task
    required: Sequence[str]
    """The tools that its rubric asks for."""
    trials: Sequence[Trial]
    transcript: Transcript | None = None
    """Of `failure`."""

    @property
    def failure(self) -> Trial | None:
        return first_failure(self.trials)

    @property
    def tools(self) -> Sequence[str]:
        return self.required or list(
            dict.fromkeys(name for each in self.trials for name in each.server_tools)
        )

    @property
    def needs(self) -> Sequence[str]:
        """What a failing trial called may be just what it should not have."""
        passing = (each for each in self.trials if each.outcome == "passed")
        return self.required or [name for each in passing for name in each.server_tools]

    @property
    def blamed(self) -> Sequence[str]:
        if not self.failure:
            return []
        return [name for name in self.required if name not in self.failure.server_tools] or self.tools

    def concerns(self, tool: str) -> bool:
        return tool in self.tools or bool(self.failure and tool in self.failure.server_tools)


@dataclass(frozen=True)
class Aim:
    tool: str
    rivals: Sequence[str]
    """The tools that it was mistaken for, or that were mistaken for it."""
    open_to_change: Sequence[str]
    """It, and those of its rivals that a scenario watches. Any other could be spoilt to make it look good."""
    findings: Sequence[Finding]
    failing: int
    shown: Sequence[Observed]
    held_out: Sequence[str]
    neighbours: Sequence[Neighbour]


def first_failure(trials: Sequence[Trial]) -> Trial | None:
    """No wording mends a crash."""
    return next(
        (each for each in trials if each.scored and each.outcome == "failed" and not each.server_fault), None
    )


def required_tools(task: Task, tools: Sequence[str]) -> list[str]:
    assert isinstance(task.verifier, ScenarioVerifier)
    patterns = filter(None, (check.must_call for check, _ in task.verifier.rubric))
    return list(dict.fromkeys(tool for pattern in patterns for tool in tools if matches(pattern, tool)))


def in_need(observed: Sequence[Observed], findings: Sequence[Finding], tools: Sequence[str]) -> list[str]:
    """The tools with a failure or a finding, the neediest first. Of equals, the best covered comes first."""
    failures = Counter(tool for each in observed for tool in each.blamed)
    warnings = Counter(found.tool for found in findings if found.severity != "note")
    covered = Counter(tool for each in observed for tool in each.tools)
    needy = [tool for tool in tools if failures[tool] or warnings[tool]]
    return sorted(needy, key=lambda tool: (failures[tool], covered[tool], warnings[tool]), reverse=True)


def aim_at(tool: str, observed: Sequence[Observed], findings: Sequence[Finding], tools: Sequence[str]) -> Aim:
    own = sorted((each for each in observed if each.concerns(tool)), key=lambda each: digest(each.task.id))
    failing = [each for each in own if each.failure]
    shown = failing[: min(_MOST_SHOWN, max(1, len(own) // 4))]
    # A request that is repeated under another id has been seen all the same, and is no new evidence.
    first_with = {_request(each.task): each.task.id for each in reversed([*shown, *own])}
    fresh = set(first_with.values()) - {each.task.id for each in shown}
    others = [each for each in observed if each.task.id not in fresh]
    watched = {
        name for each in observed if each.task.id in fresh or _rate(each.trials) for name in each.needs
    }
    findings = [found for found in findings if found.tool == tool]
    involved = [
        *(name for each in shown if each.failure for name in (*each.failure.server_tools, *each.required)),
        *(found.subject for found in findings if found.rule == "confusable-tools"),
    ]
    rivals = [name for name in dict.fromkeys(involved) if name != tool and name in tools]
    return Aim(
        tool=tool,
        rivals=rivals,
        open_to_change=[tool, *(name for name in rivals if name in watched)],
        findings=findings,
        failing=len(failing),
        shown=shown,
        held_out=[each.task.id for each in own if each.task.id in fresh],
        neighbours=[
            Neighbour(each.task.id, next(iter(each.tools), ""), _rate(each.trials)) for each in others
        ],
    )


def _request(task: Task) -> str:
    return words_of(task.told).casefold()


def _rate(trials: Sequence[Trial]) -> float:
    """One with no score may well pass, so it is watched too."""
    return tally.rate if (tally := Tally.of(trials)).total else 1.0

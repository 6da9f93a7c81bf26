"""What `fix` found. It is saved, so that it can be applied later with nothing spent again."""

from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from mcpbr_action.fix.wording import Edit
from mcpbr_action.record.base import Record
from mcpbr_action.record.trial import Tally
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import estimate_tokens

FOLDER = "proposed-fix"
"""Within the run folder, so that a run which is there already stays whole."""
RESULT, PATCH = "fix.json", "fix.patch"

Verdict = Literal["proven", "not proven", "worse"]


class Pair(Record):
    """A scenario's fresh trials with the present wording and with the new one."""

    scenario: str
    before: Tally
    now: Tally
    unscored: int = 0

    @property
    def scored(self) -> bool:
        return bool(self.before.total and self.now.total)

    @property
    def fell(self) -> bool:
        return self.scored and self.now.rate < self.before.rate


class Gain(Record):
    """The change in the pass rate, in points, with its interval."""

    points: float
    low: float
    high: float
    confidence: float
    p_value: float
    """Of the exact paired test, in the direction of `points`."""
    bar: float
    """What it must not exceed, given the number of candidates."""
    scenarios: int


class Ruling(Record):
    verdict: Verdict
    why: str
    gain: Gain | None = None
    for_being_shorter: bool = False
    scenarios_needed: int | None = None
    """About how many held-out ones would tell."""


class Candidate(Record):
    edits: list[Edit]
    ruling: Ruling = Ruling(verdict="not proven", why="It was not tried to the end.")
    pairs: list[Pair] = []
    neighbours: int | None = None
    """How many other scenarios it was tried on. None if it never came to that."""
    findings_gone: list[str] = []
    findings_new: list[str] = []

    @property
    def tokens(self) -> tuple[int, int]:
        """Of the texts that it replaces, and of its own."""
        return (
            sum(estimate_tokens(edit.before) for edit in self.edits),
            sum(estimate_tokens(edit.after) for edit in self.edits),
        )

    @property
    def standing(self) -> tuple[int, bool, float, int]:
        """Larger is better."""
        ruling, (before, now) = self.ruling, self.tokens
        rank = ("worse", "not proven", "proven").index(ruling.verdict)
        return rank, not ruling.for_being_shorter, ruling.gain.points if ruling.gain else -100, before - now


class FixResult(Record):
    model: str = ""
    proposer: str = ""
    """The model that wrote each edit's `after`."""
    tool: str = ""
    """Empty if nothing called for a fix."""
    aimed_at: list[str] = []
    shown: list[str] = []
    """The scenarios that the proposer saw."""
    held_out: list[str] = []
    candidates: list[Candidate] = []
    trials: int = 0
    spent: float | None = 0.0
    stopped: str = ""
    """Why it ended early."""
    notes: list[str] = []

    @property
    def best(self) -> Candidate | None:
        tried = [candidate for candidate in self.candidates if candidate.pairs]
        return max(tried or self.candidates, key=lambda candidate: candidate.standing, default=None)

    @property
    def verdict(self) -> Verdict:
        return self.best.ruling.verdict if self.best else "not proven"


def read_result(path: Path) -> FixResult:
    """`path` is the file, its folder, or the run folder above that."""
    file = next((each for each in (path / FOLDER / RESULT, path / RESULT) if each.is_file()), path)
    if file.is_dir():
        raise UsageError(f"{path} holds no {RESULT}; name the folder that `fix` printed.")
    try:
        result = FixResult.model_validate(read_json(file, str(file)))
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        raise UsageError(
            f"{file} is damaged at `{'.'.join(map(str, problem['loc']))}`: {problem['msg']}."
        ) from None
    if not result.candidates:
        raise UsageError(f"{file} holds no new wording.")
    return result

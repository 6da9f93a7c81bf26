"""What came of packing the project, installing that afresh, and starting it."""

from typing import Literal

from mcpbr_action.record.base import Record

BROKEN_PACKAGE = "broken-package"
Stage = Literal["pack", "install", "start", "list", "call"]
Outcome = Literal["works", "unchanged", "broken", "skipped", "missed"]
"""An `unchanged` one holds what the reference's did, which worked. A `missed` one leaves the run partial."""


class PackageFault(Record):
    stage: Stage
    symptom: str = ""
    """What tells it from another fault of that stage, such as the name of a missing module."""
    what: str
    """Completes "The package …"."""
    tool: str | None = None
    log: str = ""

    @property
    def subject(self) -> str:
        return f"{self.stage} {self.symptom}".strip()


class Release(Record):
    """A dependency of which a fresh install gets another version than the checkout has."""

    name: str
    checkout: str
    fresh: str


class Package(Record):
    verbatim = ("digest",)

    name: str
    registry: str
    outcome: Outcome = "works"
    reason: str = ""
    """Why it was skipped or missed, as a clause."""
    digest: str = ""
    """Of what it holds and how it is started."""
    faults: list[PackageFault] = []
    releases: list[Release] = []
    """With the checkout's versions of these, it works. The likeliest cause is first."""

    @property
    def was_tried(self) -> bool:
        return self.outcome in ("works", "unchanged", "broken")

    @property
    def works(self) -> bool:
        return self.was_tried and not self.faults

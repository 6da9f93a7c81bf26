"""Which runs a run's checks are set against."""

from dataclasses import dataclass
from typing import Self

from mcpbr_action.record.run import Run


@dataclass(frozen=True)
class Earlier:
    runs: tuple[Run, ...]
    """The reference, and then the base if it was checked. The later one decides."""

    @classmethod
    def of(cls, reference: Run | None, base: Run | None = None) -> Self:
        return cls(tuple(filter(None, (reference, base if base and base.checks else None))))

    @property
    def latest(self) -> Run | None:
        return self.runs[-1] if self.runs else None

    @property
    def checked(self) -> list[Run]:
        return [each for each in self.runs if each.checks]

    @property
    def swept(self) -> Run | None:
        """A base that could not be sealed says nothing of behaviour."""
        return next((each for each in reversed(self.runs) if each.checks and each.checks.sweep), None)

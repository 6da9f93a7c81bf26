"""What a run remembers of the references before it."""

from mcpbr_action.record.base import Origin, Record
from mcpbr_action.record.trial import Tally


class Point(Record):
    """One run. The changes are over the tasks that it shares with the run before, so edits do not count."""

    origin: Origin
    pass_rate: float
    tokens_per_task: float
    points: float = 0.0
    """The change in the pass rate."""
    token_growth: float = 0.0


class Break(Record):
    since: Origin
    before: Tally = Tally()
    """A task's trials before it broke."""

    @property
    def since_when(self) -> str:
        commit = f"{self.since.short_commit} of " if self.since.commit else ""
        return f"since {commit}{self.since.timestamp:%Y-%m-%d}"


class History(Record):
    points: list[Point] = []
    """Oldest first, ending with the run's own."""
    broken_tasks: dict[str, Break] = {}
    broken_tools: dict[str, Break] = {}
    """Each stays until it works again, is removed or is accepted."""
    unlucky: list[str] = []
    """Scenarios that can pass, though every planned trial of this run failed."""
    token_growth: float = 0.0
    """As a share, since tokens per task were lowest or their growth was accepted."""
    earlier_token_growth: float = 0.0
    """The same, up to the reference."""

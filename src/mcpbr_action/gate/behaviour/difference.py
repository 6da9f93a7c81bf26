"""One way in which two sweeps differ."""

from dataclasses import dataclass

from mcpbr_action.record.behaviour import BehaviourChange, Ending

ENDINGS: dict[Ending, str] = {"success": "succeeds", "error": "fails", "crash": "crashes", "hang": "hangs"}


@dataclass(frozen=True)
class Difference:
    kind: str
    before: str
    now: str
    fault: str = ""
    """Set if it is almost never meant. It completes "The tool …"."""

    def of(self, tool: str) -> BehaviourChange:
        return BehaviourChange(tool=tool, kind=self.kind, before=self.before, now=self.now)

    def only(self, when: str) -> "Difference":
        """`when` is such as "with `action=list`"."""
        return Difference(
            self.kind, f"{when}: {self.before}", f"{when}: {self.now}", self.fault and f"{self.fault} {when}"
        )

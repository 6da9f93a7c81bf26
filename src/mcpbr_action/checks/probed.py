"""What a probe saw, and how the server was brought to start."""

from dataclasses import dataclass, field

from mcpbr_action.checks.observations import Observations
from mcpbr_action.record.check_report import SuppliedVariables


@dataclass(frozen=True)
class Probed:
    seen: Observations
    notes: list[str] = field(default_factory=list)
    variables: SuppliedVariables = field(default_factory=SuppliedVariables)

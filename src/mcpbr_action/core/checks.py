"""The settings and the outcome of the checks that need no model."""

from mcpbr_action.core.base import Record
from mcpbr_action.core.documents import Strict


class ChecksConfig(Strict):
    enabled: bool = True


class CheckReport(Record):
    grade: str | None = None

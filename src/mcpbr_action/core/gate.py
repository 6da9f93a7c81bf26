"""What a config may say about the gate and about replay."""

from pydantic import Field

from mcpbr_action.util.validation import Pattern, Strict


class ReplayConfig(Strict):
    ignore: list[Pattern] = []
    """Regular expressions for text that may differ without ending a replay, such as times and ids."""
    max_age_days: float = Field(30, ge=0, le=10_000)
    """Older recordings are not used, so that drift in the model is still seen."""

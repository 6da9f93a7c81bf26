"""The config's `gate` section. A run stores it, so that the run can be gated again."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from mcpbr_action.util.validation import Strict


def _from_percent(value: Any) -> Any:
    percent = re.fullmatch(r"(\d+(?:\.\d+)?) ?%", value) if isinstance(value, str) else None
    return float(percent[1]) / 100 if percent else value


Share = Annotated[float, BeforeValidator(_from_percent)]


class GateConfig(Strict):
    regression_threshold: Share = Field(0, ge=0, le=1)
    """The share of the compared tasks that may regress."""
    min_pass_rate: Share | None = Field(None, ge=0, le=1)
    """The least share of tasks to solve with the server."""
    min_lift: float | None = Field(None, ge=-100, le=100)
    """The least lift over no server, in points."""
    max_token_increase: Share | None = Field(None, ge=0, le=4)
    """The most that tokens per task may grow over the reference: 0.2 or 20%."""

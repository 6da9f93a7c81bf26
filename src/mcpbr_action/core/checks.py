"""The settings and the outcome of the checks that need no model."""

from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from mcpbr_action.record.check_report import Letter, Waiver
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import Strict

_Text = Annotated[str, Field(pattern=r"\S")]


class ChecksConfig(Strict):
    """The checks that need no model."""

    enabled: bool = True
    """`checks: false` is short for `enabled: false`."""
    fail_under: Letter | None = None
    """Fail if the grade is worse than this."""
    allow_writes: bool = False
    """Also call the tools that are not declared read-only and closed-world."""
    call: dict[str, Json] = {}
    """Tools that may be called whatever they declare, each with its arguments."""
    all: bool = False
    """Also put load on a remote server."""
    reliability: int = Field(1, ge=1, le=20)
    """Run the checks that can vary this many times, and report pass^k."""
    snapshot: _Text | None = None
    """A committed snapshot of the tools, against which breaking changes fail."""
    waivers: list[Waiver] = []
    """Findings that are accepted."""
    sarif: list[_Text] = []
    """SARIF files of other scanners, whose results join the security findings."""
    model: _Text | None = None
    """A model that is asked to choose among the tools. It costs money, so by default there is none."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_switch(cls, data: Any) -> Any:
        return {"enabled": data} if isinstance(data, str | bool) else data

    @field_validator("fail_under", mode="before")
    @classmethod
    def _in_either_case(cls, letter: Any) -> Any:
        return letter.upper() if isinstance(letter, str) else letter

    @field_validator("call", mode="before")
    @classmethod
    def _arguments_are_optional(cls, tools: Any) -> Any:
        if isinstance(tools, list) and all(isinstance(name, str) for name in tools):
            return {name: {} for name in tools}
        return {name: given or {} for name, given in tools.items()} if isinstance(tools, dict) else tools

"""The config's sections other than the server's and `gate`, which record/gate_settings.py has."""

from typing import Annotated, Any

from pydantic import Field, field_validator, model_validator

from mcpbr_action.record.check_report import Letter, Waiver
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import Pattern, Strict

_Text = Annotated[str, Field(pattern=r"\S")]


class ResourcesConfig(Strict):
    """For each container, in both arms. A task's own limits come first."""

    cpus: float | None = Field(None, ge=0.1, le=1024)
    """By default the machine's cores, up to 4."""
    memory_mb: int | None = Field(None, ge=64, le=2**24)
    """By default three quarters of the machine's memory, up to 12 GB."""
    keep_free_gb: float = Field(4, ge=0)
    """Disk to keep free after a pull, by removing images that this run pulled and is done with."""


class ReplayConfig(Strict):
    ignore: list[Pattern] = []
    """Regular expressions for text that may differ without ending a replay, such as times and ids."""
    max_age_days: float = Field(30, ge=0, le=10_000)
    """Older recordings are not used, so that drift in the model is still seen."""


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


class Prices(Strict):
    """USD per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_write: float = Field(ge=0)
    cache_write_1h: float | None = Field(None, ge=0)
    """By default, twice `input`."""
    cache_read: float = Field(ge=0)

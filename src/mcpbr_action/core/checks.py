"""The settings and the outcome of the checks that need no model."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, field_validator, model_validator

from mcpbr_action.core.base import Location, Record, Tool
from mcpbr_action.core.output_fields import Fields
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import Strict

Family = Literal["contract", "cost", "legibility", "performance", "security", "safety", "features"]
"""`features` is for resources, prompts, sampling and elicitation. It has no weight in the grade."""
Letter = Literal["A", "B", "C", "D", "F"]
LETTERS: tuple[Letter, ...] = get_args(Letter)

BREAKING_CHANGE = "breaking-change"
"""The one rule that reads two runs, and so is not among those of a single server."""

_Text = Annotated[str, Field(pattern=r"\S")]


class Waiver(Strict):
    """A finding that is accepted. It is still listed, but neither fails nor lowers the grade."""

    rule: _Text
    """The rule's id."""
    tool: _Text | None = None
    """The tool's name, or `*` for every tool. Leave it out for a finding about the whole server."""
    reason: _Text
    """Why it is acceptable."""


def waiver_reason(waivers: Iterable[Waiver], rule: str, tool: str | None) -> str | None:
    return next((each.reason for each in waivers if each.rule == rule and each.tool in (tool, "*")), None)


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


class FamilyResult(Record):
    family: Family
    weight: int
    score: int | None = None
    """Out of 100. None when it was not measured."""
    grade: Letter | None = None
    reason: str = ""
    """Why it was not measured."""


class ToolChange(Record):
    """A difference from the reference or the snapshot that breaks no caller."""

    tool: str
    change: Literal["added", "description", "schema"]
    before: str = ""
    now: str = ""


class CheckReport(Record):
    rubric: str = ""
    """The version of the rules and weights. Grades compare only within one."""
    grade: Letter | None = None
    score: int | None = None
    fail_under: Letter | None = None
    families: list[FamilyResult] = []
    not_measured: dict[str, str] = {}
    """Why, by rule."""
    crashed: dict[str, str] = {}
    """The exception, by rule. Any makes the run an `error`."""
    metrics: dict[str, float] = {}
    """Figures by name, such as `tool_tokens` and `p95_ms`."""
    tokens_by_tool: dict[str, int] = {}
    pass_all_k: dict[str, float] = {}
    """With `reliability`: by rule, the share of the repeats that it passed, to the power of their number."""
    confusion: dict[str, dict[str, int]] = {}
    """With a model: for the requests meant for each tool, how often it chose which."""
    changes: list[ToolChange] = []
    tokens_before: int | None = None
    """The tool definitions' tokens in the reference or the snapshot."""
    locations: dict[str, Location] = {}
    """Where each tool is defined, as far as that was found."""
    waivers: list[Waiver] = []
    snapshot: list[Tool] | None = None
    """The committed snapshot's tools. They take the reference's place in the search for breaking changes."""
    outputs: dict[str, Fields] = {}
    """By tool, what its output schema promises. A tool is left out if that is not known."""
    snapshot_outputs: dict[str, Fields] = {}
    working: list[str] = []
    """The read-only tools whose good call worked every time."""
    broken: dict[str, str] = {}
    """By read-only tool, a good call that failed every time through a fault of its own."""
    compared: bool = False
    """Findings were set against a reference's, so only the new ones fail."""

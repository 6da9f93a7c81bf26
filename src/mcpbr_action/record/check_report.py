"""The outcome of the checks, with the waivers that applied."""

from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import Field, computed_field

from mcpbr_action.record.base import Location, Origin, Record
from mcpbr_action.record.behaviour import Sweep
from mcpbr_action.record.clients import Client
from mcpbr_action.record.first_rules import FIRST_RULES
from mcpbr_action.record.package import Package
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.trial import Tally
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import NotBlank, Strict

Family = Literal["contract", "cost", "legibility", "performance", "security", "safety", "features", "package"]
"""`features` is for resources, prompts, sampling and elicitation. Like `package`, it has no weight."""
Letter = Literal["A", "B", "C", "D", "F"]
LETTERS: tuple[Letter, ...] = get_args(Letter)
BREAKING_CHANGE = "breaking-change"
"""The one rule that reads two runs, and so is not among those of a single server."""


Fields = dict[str, list[str]]
"""By path, the types that a field may have. The result itself is at `result`."""


class Waiver(Strict):
    """A finding that is accepted. It is still listed, but neither fails nor lowers the grade."""

    rule: NotBlank
    """The rule's id."""
    tool: NotBlank | None = None
    """The tool's name, or `*` for every tool. Leave it out for a finding about the whole server."""
    reason: NotBlank
    """Why it is acceptable."""


def waiver_reason(waivers: Iterable[Waiver], rule: str, tool: str | None) -> str | None:
    return next((each.reason for each in waivers if each.rule == rule and each.tool in (tool, "*")), None)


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
    compared_in_part: bool = False
    """The schemas were too large to search for breaking changes to the end."""


class GoodCalls(Record):
    """How a tool was called with good arguments."""

    arguments: list[Json]
    """Those that worked, or all that failed. `{workdir}` and `{root}` stand for this run's folders."""
    said: str = ""
    """The start of the reply, if it was a failure or read like one."""


class Leniency(Record):
    """Something that some clients do, and that a server is free to refuse. Only a change is reported."""

    tool: str | None = None
    subject: str
    what: str
    """Completes "It no longer takes …"."""
    taken: bool
    evidence: str = ""
    """The refusal."""


class HttpAnswers(Record):
    """The statuses that an HTTP server gave. None where a question was not put, or not answered."""

    usual: int
    """For the request of which the others are variants."""
    without_credentials: int | None = None
    open_to_all: bool = False
    """It was given credentials, and lists its tools without them too."""
    other_host: int | None = None
    other_origin: int | None = None
    unknown_session: int | None = None
    ended_session: int | None = None

    def takes(self, status: int) -> bool:
        return status < 400 or status == self.usual


class SuppliedVariables(Record):
    """The names of those that a sealed server was started with."""

    configured: list[str] = []
    declared: list[str] = []
    """In its files, or in its tools' errors."""
    demanded: list[list[str]] = []
    """For each start that failed, those that its error named."""
    listed: list[str] = []
    """All that its files mention, whether or not it was given them."""

    @property
    def names(self) -> list[str]:
        return [*self.configured, *self.declared, *(name for names in self.demanded for name in names)]

    def newly_demanded(self, earlier: "SuppliedVariables") -> list[str]:
        """An error may name several, any one of which would do. One that is newly listed is meant."""
        expected = {*earlier.names, *set(self.listed).difference(earlier.listed)}
        return [name for names in self.demanded if expected.isdisjoint(names) for name in names]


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
    panel: dict[str, dict[str, Tally]] = Field({}, exclude_if=lambda panel: not panel)
    """With several models: by tool and then by model, the requests for which it was rightly chosen."""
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
    """By read-only tool, a good call that failed every time."""
    calls: dict[str, GoodCalls] = {}
    """For the tools in `working` and `broken`."""
    leniencies: list[Leniency] = []
    http: HttpAnswers | None = None
    unstable: dict[str, list[str]] = {}
    """By tool, the parts of its definition that differ between two starts of this build. The server's
    instructions are under the empty name. `checks/unstable_parts.py` says how a part is written."""
    sweep: Sweep | None = None
    """Set if the server was sealed."""
    package: Package | None = None
    """Set if the project publishes the server, and that was sealed."""
    rules: dict[str, bool] = {}
    """Each rule that there was, and whether it needs a running server."""
    clients: list[Client] = []
    """Those that the server was checked for."""
    server_name: str = ""
    """What they were taken to call the server."""
    variables: SuppliedVariables = SuppliedVariables()
    compared: bool = False
    """Findings were set against a reference's, so only the new ones fail."""
    swept_before: Origin | None = None
    """The earlier run, if that was swept."""
    swept_only_before: list[str] = []
    """Tools that are still offered, and that this sweep did not get to."""
    swept_only_now: list[str] = []

    @computed_field
    @property
    def of_definitions_only(self) -> bool:
        """Too few tools worked for the grade to say anything about what they do."""
        return 2 * self.metrics.get("tools_succeeded", 0) < self.metrics.get("tools", 0)

    def is_broken(self, tool: str) -> bool:
        swept = self.sweep.tools.get(tool) if self.sweep else None
        return swept.ending != "success" if swept else tool in self.broken

    def had_rule(self, rule: str) -> bool:
        return rule in (self.rules or FIRST_RULES)

    def working_calls(self) -> dict[str, Json]:
        """By tool, the arguments with which it worked."""
        return {
            tool: given
            for tool, made in self.calls.items()
            if tool in self.working
            for given in made.arguments
        }

    def stopped_working(self, earlier: "CheckReport") -> list[str]:
        """The tools whose call worked in `earlier`, and here fails every time."""
        if (self.sweep is None) != (earlier.sweep is None):
            return []
        # Whether one that sends requests works depends on the reply, so only the sweep can say.
        swept = earlier.sweep.tools if earlier.sweep else {}
        return [
            tool
            for tool in earlier.working
            if tool in self.broken
            and not (tool in swept and swept[tool].requests)
            and _is_a_new_failure(earlier.calls.get(tool), self.calls.get(tool))
        ]


def _is_a_new_failure(before: GoodCalls | None, now: GoodCalls | None) -> bool:
    if before is None or now is None:
        return True
    # A server that only begins to flag what it always said has not broken. Libraries change the label.
    always_said = before.said.rpartition(": ")[2]
    same_call = any(arguments in now.arguments for arguments in before.arguments)
    return same_call and not (always_said and always_said in now.said)

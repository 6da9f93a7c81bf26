"""What a tool does with the server's state, going by its name. A wrong guess costs a check, and no more."""

from dataclasses import dataclass, replace
from typing import Literal

from mcpbr_action.checks.sweep.operations import operations
from mcpbr_action.checks.sweep.state.parameters import Kind, Parameter, parameters_of, words_of
from mcpbr_action.checks.tool_effects import DESTROYS, action_in, declared
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json

Role = Literal["create", "read", "update", "delete", "other"]

_OVERWRITES = word_set("write set put save store upsert overwrite")
_RUNS = word_set("run exec execute")
_OPENS = word_set("get read show view")
_SEARCHES = word_set("search find query lookup recall")
# These are nouns too, so they count only in a name with no other verb, and at its start.
_ALSO_CREATES = word_set("schedule book log track memorize note ingest index enqueue submit")
_ROLES: dict[Role, frozenset[str]] = {
    "read": word_set("get list read search find show describe count view lookup query fetch retrieve recall"),
    "create": _OVERWRITES
    | word_set(
        "create add insert new append prepend remember register post make mkdir init record upload push"
    ),
    "update": word_set("update edit modify patch rename move replace mark complete close toggle assign"),
    "delete": DESTROYS | word_set("remove forget clear del rm"),
}


@dataclass(frozen=True, eq=False)
class LocalTool:
    """A tool, or one operation of a tool that picks its work by an argument."""

    name: str
    definition: Json
    verb: str
    role: Role
    nouns: frozenset[str]
    parameters: list[Parameter]
    operation: str = ""
    """Such as `action=list`."""

    @property
    def label(self) -> str:
        return f"{self.name} {self.operation}".strip()

    @property
    def overwrites(self) -> bool:
        return self.verb in _OVERWRITES

    @property
    def opens_one(self) -> bool:
        return self.verb in _OPENS

    @property
    def runs(self) -> bool:
        return not _RUNS.isdisjoint(self.nouns)

    @property
    def required(self) -> list[Parameter]:
        return [each for each in self.parameters if each.required]

    @property
    def optional(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.required]


def tools_in(name: str, definition: Json) -> list[LocalTool]:
    """One for each operation, unless none has a known verb: then the choice is an option like any other."""
    narrowed = operations(definition)
    if not any(verb_in(words_of(label.partition("=")[2])) for label in narrowed):
        return [_local_tool(name, definition)]
    return [_local_tool(name, each, label) for label, each in narrowed.items()]


def _local_tool(name: str, definition: Json, operation: str = "") -> LocalTool:
    picker, _, value = operation.partition("=")
    own = words_of(value)
    words = (*own, *words_of(name))
    changes = action_in(value or name) not in (None, *_RUNS)
    verb, role = verb_in(words) or ("", "update" if changes else "other")
    if not verb and _ALSO_CREATES.intersection(words[:1]):
        verb, role = words[0], "create"
    if declared(definition, "readOnlyHint"):
        role = "read"
    parameters = [each for each in parameters_of(definition) if each.name != picker]
    tool = LocalTool(name, definition, verb, role, frozenset(words) - {verb}, parameters, operation)
    return replace(tool, parameters=_with_needs(tool)) if operation else tool


def verb_in(words: tuple[str, ...]) -> tuple[str, Role] | None:
    return next(((word, role) for word in words for role, verbs in _ROLES.items() if word in verbs), None)


def _with_needs(tool: LocalTool) -> list[Parameter]:
    """Operations share one schema, which cannot require what only some of them need."""
    needs: list[tuple[Kind, ...]] = []
    if tool.role == "create":
        needs = [("path",), ("text",)]
    elif tool.verb in _SEARCHES:
        needs = [("query",)]
    elif tool.opens_one or tool.role in ("update", "delete"):
        needs = [("id", "path", "name")]
    needed = []
    for kinds in needs:
        fitting = [each for each in tool.parameters if each.kind in kinds]
        # Its own `id` or `note_id` goes before `folder_id`.
        fitting.sort(key=lambda each: (not tool.nouns.issuperset(each.words[:-1]), kinds.index(each.kind)))
        needed += [] if any(each.required for each in fitting) else fitting[:1]
    return [replace(each, required=True) if each in needed else each for each in tool.parameters]

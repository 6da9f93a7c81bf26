"""What a tool does with the server's state, going by its name. A wrong guess costs a check, and no more."""

from dataclasses import dataclass
from typing import Literal

from mcpbr_action.checks.sweep.state.parameters import Parameter, parameters_of, words_of
from mcpbr_action.checks.tool_effects import DESTROYS, action_in, declared
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json

Role = Literal["create", "read", "update", "delete", "other"]

_OVERWRITES = word_set("write set put save store upsert overwrite")
_ROLES: dict[Role, frozenset[str]] = {
    "read": word_set("get list read search find show describe count view lookup query fetch retrieve recall"),
    "create": _OVERWRITES
    | word_set("create add insert new append remember register post make mkdir init record upload push"),
    "update": word_set("update edit modify patch rename move replace mark complete close toggle assign"),
    "delete": DESTROYS | word_set("remove forget clear del rm"),
}


@dataclass(frozen=True)
class LocalTool:
    name: str
    definition: Json
    verb: str
    role: Role
    nouns: frozenset[str]
    parameters: list[Parameter]

    @property
    def overwrites(self) -> bool:
        return self.verb in _OVERWRITES

    @property
    def required(self) -> list[Parameter]:
        return [each for each in self.parameters if each.required]

    @property
    def optional(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.required]


def local_tool(name: str, definition: Json) -> LocalTool:
    words = words_of(name)
    roles = ((word, role) for word in words for role, verbs in _ROLES.items() if word in verbs)
    verb, role = next(roles, ("", "update" if action_in(name) else "other"))
    if declared(definition, "readOnlyHint"):
        role = "read"
    return LocalTool(name, definition, verb, role, frozenset(words) - {verb}, parameters_of(definition))

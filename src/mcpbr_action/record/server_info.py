"""What a server offers an agent."""

from pydantic import Field, computed_field

from mcpbr_action.record.base import Record
from mcpbr_action.record.messages import ToolDefinition
from mcpbr_action.util.json_data import Json, estimate_tokens, mapping_at

_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def annotations_of(definition: Json) -> dict[str, bool]:
    """The protocol's hints alone. Other keys are free text, which could be huge or hold a secret."""
    given = mapping_at(definition, "annotations")
    return {hint: given[hint] for hint in _HINTS if isinstance(given.get(hint), bool)}


class Tool(Record):
    """A server's tool."""

    name: str
    description: str = ""
    input_schema: Json
    annotations: dict[str, bool] = Field({}, exclude_if=lambda given: not given)
    """What the server declares of it, such as `readOnlyHint`. A model is never shown these."""

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.definition())

    def definition(self, name: str | None = None) -> ToolDefinition:
        """What a model is shown, under `name` if it knows the tool by another."""
        return {"name": name or self.name, "description": self.description, "input_schema": self.input_schema}


class ServerInfo(Record):
    name: str = ""
    version: str = ""
    protocol_version: str = ""
    instructions: str = ""
    tools: list[Tool] = []

    @computed_field
    @property
    def tool_tokens(self) -> int:
        return sum(tool.tokens for tool in self.tools)

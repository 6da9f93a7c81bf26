"""Tools as a model is offered them, and what the API demands of their definitions."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from mcpbr_action.record.messages import ToolDefinition
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.text import one_line

LONGEST_NAME = 64
_ILLEGAL_IN_NAME = re.compile(r"[^A-Za-z0-9_-]")
_REFUSED_AT_ROOT = ("anyOf", "oneOf", "allOf")


def offered(server_name: str, tools: Sequence[Tool]) -> dict[str, Tool]:
    """The server's tools under names that the API takes. Raises if renaming is not enough."""
    if not tools:
        raise ServerFault("The server offers no tools.")
    if faults := [f"{one_line(t.name)}: {fault}" for t in tools if (fault := schema_fault(t.input_schema))]:
        raise ServerFault(f"The model API cannot take the tool {faults[0]}.", "\n".join(faults[1:]))
    return {_api_name(server_name, tool.name): tool for tool in tools}


def schema_fault(schema: Json) -> str | None:
    if keyword := next((keyword for keyword in _REFUSED_AT_ROOT if keyword in schema), None):
        return f"its input schema has `{keyword}` at the top level, which must move into a property"
    if schema.get("type") != "object":
        return 'its input schema must have `"type": "object"` at the top level'
    return None


def _api_name(server_name: str, tool_name: str) -> str:
    name = f"mcp__{server_name}__{tool_name}"
    legal = _ILLEGAL_IN_NAME.sub("_", name)
    if legal == name and len(name) <= LONGEST_NAME:
        return name
    # The mark keeps `a.b` apart from `a_b`, and does not depend on the other tools.
    return f"{legal[: LONGEST_NAME - 7]}_{digest(tool_name)[:6]}"


@dataclass(frozen=True)
class AgentTool:
    name: str
    """As the model knows it."""
    description: str
    input_schema: Json
    call: Callable[[Json], Awaitable[ToolResult]]
    hints: Json | None = None
    """The protocol's annotations, for a tool that is served over MCP."""

    @property
    def definition(self) -> ToolDefinition:
        return Tool(name=self.name, description=self.description, input_schema=self.input_schema).definition()

"""A method as a tool, whose arguments are held to its parameters."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from mcpbr_action.checks.clients.rewrites import WAITING
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

_KINDS = {"string": (str, "a string"), "boolean": (bool, "true or false"), "array": (list, "a list")}


def declared(
    answer: Callable[..., Awaitable[str]],
    description: str,
    parameters: Json,
    hints: Json,
    required: Sequence[str] = (),
) -> AgentTool:
    schema = {
        "type": "object",
        "properties": parameters,
        "required": list(required),
        "additionalProperties": False,
    }

    async def call(arguments: Json) -> ToolResult:
        # Gemini CLI adds this argument, and some models fill in every optional one with a blank.
        given = {
            name: value
            for name, value in arguments.items()
            if name != WAITING and value not in (None, "", [])
        }
        try:
            for name in (*given, *required):
                if name not in parameters:
                    known = ", ".join(parameters)
                    raise UsageError(f"There is no parameter `{one_line(name)}`; use {known}.")
                _hold(name, given.get(name), parameters[name])
            return ToolResult.of(await answer(**given))
        except UsageError as mistake:
            return ToolResult.of(str(mistake), is_error=True)

    return AgentTool(answer.__name__, description, schema, call, hints)


def _hold(name: str, value: Any, node: Json) -> None:
    kind, wanted = _KINDS[node["type"]]
    if not isinstance(value, kind):
        raise UsageError(f"The parameter `{name}` must be given as {wanted}.")
    if "enum" in node and value not in node["enum"]:
        raise UsageError(
            f"`{one_line(str(value))}` is no choice for `{name}`; use {', '.join(node['enum'])}."
        )
    for item in value if isinstance(value, list) else ():
        _hold(name, item, node["items"])

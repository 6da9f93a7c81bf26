"""A plain tool loop. It runs outside the task's container and sends commands in."""

from collections.abc import Mapping

from mcpbr_action.agents.interface import STOPS, Assignment
from mcpbr_action.agents.workspace_tools import workspace_tools
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.util.errors import ContextFull
from mcpbr_action.util.json_data import Json

MAX_REPLY_TOKENS = 16_000

SYSTEM = (
    "You are an agent that completes the user's task with the tools you are given. "
    "Nobody can answer questions, so decide for yourself. "
    "When you are done, reply with your final answer and call no tool."
)
_CACHE_UP_TO_HERE = {"cache_control": {"type": "ephemeral"}}


class BuiltinAgent:
    """A core.protocols.Agent."""

    version = "1"

    async def equip(self, environment: Environment) -> Environment:
        return environment

    async def solve(self, assignment: Assignment) -> Stop:
        sandbox = assignment.sandbox
        own = (
            workspace_tools(sandbox, assignment.task.shell_setup) if sandbox and assignment.task.shell else []
        )
        displaced = {name.lower() for name in assignment.server_displaces}
        own = [tool for tool in own if tool.name not in displaced]
        tools = {tool.name: tool for tool in (*map(assignment.recorded, own), *assignment.server_tools)}
        opening = _opening(tools, assignment)
        messages: list[Json] = []
        for words in (assignment.prompt, *assignment.task.follow_ups):
            messages.append({"role": "user", "content": [{"type": "text", "text": words}]})
            if (stop := await _converse(assignment, opening, messages, tools)) != "finished":
                return stop
        return "finished"


async def _converse(
    assignment: Assignment, opening: Json, messages: list[Json], tools: Mapping[str, AgentTool]
) -> Stop:
    """Add to `messages` until the model has answered the user."""
    for _ in range(assignment.max_turns):
        try:
            reply = await assignment.model.reply(opening | {"messages": _cached(messages)})
        except ContextFull:
            return "context_limit"
        # The API refuses an empty message, even its own.
        messages.append(
            {"role": "assistant", "content": reply.content or [{"type": "text", "text": "(no reply)"}]}
        )
        if reply.stop_reason != "tool_use" or not reply.tool_uses:
            return STOPS.get(reply.stop_reason, "finished")
        messages.append({"role": "user", "content": [await _answer(use, tools) for use in reply.tool_uses]})
    return "turn_limit"


def _opening(tools: Mapping[str, AgentTool], assignment: Assignment) -> Json:
    system = [{"type": "text", "text": SYSTEM, **_CACHE_UP_TO_HERE}]
    if (server_instructions := assignment.server_instructions).strip():
        system.append({"type": "text", "text": f"The MCP server's instructions:\n\n{server_instructions}"})
    if assignment.server_prompt.strip():
        system.append({"type": "text", "text": assignment.server_prompt})
    opening: Json = {"max_tokens": MAX_REPLY_TOKENS, "system": system}
    return opening | {"tools": [tool.definition for tool in tools.values()]} if tools else opening


def _cached(messages: list[Json]) -> list[Json]:
    *earlier, last = messages
    *blocks, final = last["content"]
    return [*earlier, last | {"content": [*blocks, final | _CACHE_UP_TO_HERE]}]


async def _answer(use: Json, tools: Mapping[str, AgentTool]) -> Json:
    if tool := tools.get(use["name"]):
        result = await tool.call(use["input"])
    else:
        result = ToolResult.of(f"There is no tool named {use['name']}.", is_error=True)
    return {"type": "tool_result", "tool_use_id": use["id"], **result.model_dump()}

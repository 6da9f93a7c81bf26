"""A plain tool loop. It runs outside the task's container and sends commands in."""

from collections.abc import Mapping
from dataclasses import replace

from mcpbr_action.agents.interface import STOPS, Assignment
from mcpbr_action.agents.workspace_tools import workspace_tools
from mcpbr_action.model.request import ModelRequest
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.messages import (
    Block,
    Message,
    ToolResultBlock,
    ToolUseBlock,
    blocks_of,
    text_block,
)
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.util.errors import ContextFull

MAX_REPLY_TOKENS = 16_000

SYSTEM = (
    "You are an agent that completes the user's task with the tools you are given. "
    "Nobody can answer questions, so decide for yourself. "
    "When you are done, reply with your final answer and call no tool."
)


class BuiltinAgent:
    """An `Agent`."""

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
        messages: list[Message] = []
        for words in (assignment.prompt, *assignment.task.follow_ups):
            messages.append({"role": "user", "content": [text_block(words)]})
            if (stop := await _converse(assignment, opening, messages, tools)) != "finished":
                return stop
        return "finished"


async def _converse(
    assignment: Assignment, opening: ModelRequest, messages: list[Message], tools: Mapping[str, AgentTool]
) -> Stop:
    """Add to `messages` until the model has answered the user."""
    for _ in range(assignment.max_turns):
        try:
            reply = await assignment.model.reply(replace(opening, messages=_cached(messages)))
        except ContextFull:
            return "context_limit"
        # The API refuses an empty message, even its own.
        messages.append({"role": "assistant", "content": reply.content or [text_block("(no reply)")]})
        if reply.stop_reason != "tool_use" or not reply.tool_uses:
            return STOPS.get(reply.stop_reason, "finished")
        messages.append({"role": "user", "content": [await _answer(use, tools) for use in reply.tool_uses]})
    return "turn_limit"


def _opening(tools: Mapping[str, AgentTool], assignment: Assignment) -> ModelRequest:
    """All of a request but its messages."""
    system = [_cached_up_to(text_block(SYSTEM))]
    if (server_instructions := assignment.server_instructions).strip():
        system.append(text_block(f"The MCP server's instructions:\n\n{server_instructions}"))
    if assignment.server_prompt.strip():
        system.append(text_block(assignment.server_prompt))
    return ModelRequest([], MAX_REPLY_TOKENS, system, [tool.definition for tool in tools.values()])


def _cached(messages: list[Message]) -> list[Message]:
    *earlier, last = messages
    *blocks, final = blocks_of(last["content"])
    return [*earlier, {"role": last["role"], "content": [*blocks, _cached_up_to(final)]}]


def _cached_up_to(block: Block) -> Block:
    marked = block.copy()
    marked["cache_control"] = {"type": "ephemeral"}
    return marked


async def _answer(use: ToolUseBlock, tools: Mapping[str, AgentTool]) -> ToolResultBlock:
    if tool := tools.get(use["name"]):
        result = await tool.call(use["input"])
    else:
        result = ToolResult.of(f"There is no tool named {use['name']}.", is_error=True)
    return {
        "type": "tool_result",
        "tool_use_id": use["id"],
        "content": result.content,
        "is_error": result.is_error,
    }

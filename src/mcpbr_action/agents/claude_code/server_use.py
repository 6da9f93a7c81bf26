"""Evidence that the agent really had the server. The CLI itself reports success without it."""

import json
from collections import Counter
from dataclasses import replace

import anyio

from mcpbr_action.agents.claude_code.launch import Settings
from mcpbr_action.agents.interface import Assignment
from mcpbr_action.model.request import ModelRequest
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.messages import (
    Block,
    Content,
    Message,
    ToolResultBlock,
    ToolUseBlock,
    is_image,
    is_text,
    is_tool_result,
    text_block,
)
from mcpbr_action.record.transcript import Reply, ToolResult
from mcpbr_action.util.errors import InfraError, RunAborted
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line


def check_version(settings: Settings, start: Json) -> None:
    if (release := start.get("claude_code_version")) != settings.release:
        raise RunAborted(
            f"Claude Code is version {one_line(str(release))}, not {settings.release}; "
            "set `claude_code_version` to the version that MCPBR_CLAUDE_CODE names."
        )


def check_opening(assignment: Assignment, settings: Settings, start: Json, request: ModelRequest) -> None:
    """Before any spend, from the CLI's start event and its first request."""
    servers = {server["name"]: server["status"] for server in start.get("mcp_servers", [])}
    if servers != ({assignment.server_name: "connected"} if assignment.server_tools else {}):
        raise InfraError(
            "Claude Code did not connect to exactly this arm's server; "
            "if it reserves the server's name, change `mcp_server.name`.",
            json.dumps({key: start.get(key) for key in ("mcp_servers", "mcp_server_errors")}),
        )
    names = {tool.name for tool in assignment.server_tools}
    direct = {tool["name"] for tool in request.tools if not tool.get("defer_loading")}
    if settings.tool_search and names & direct:
        raise RunAborted("Claude Code defers no tools with this model and provider; turn `tool_search` off.")
    said = json.dumps(request.body())
    offered = {name for name in start["tools"] if name in said} if settings.tool_search else direct
    if missing := sorted(names - offered):
        raise InfraError(f"Claude Code did not offer the model the tool {missing[0]}.", "\n".join(missing))


class Calls:
    """Follows each tool call that the model asks for to its result."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._on_server = {tool.name for tool in assignment.server_tools}
        self._asked: dict[str, ToolUseBlock] = {}
        self._reached: Counter[str] = Counter()
        self._since = anyio.current_time()

    def served(self, tool: AgentTool) -> AgentTool:
        """`tool` without the prefix that the CLI puts back, and with its calls counted."""

        async def call(arguments: Json) -> ToolResult:
            self._reached[tool.name] += 1
            return await tool.call(arguments)

        return replace(tool, name=tool.name.removeprefix(f"mcp__{self._assignment.server_name}__"), call=call)

    def expect(self, reply: Reply) -> None:
        self._asked |= {use["id"]: use for use in reply.tool_uses}
        self._since = anyio.current_time()

    def settle(self, message: Message) -> None:
        """Take the results in a message. Each comes twice, as an event and in a request, in either order."""
        for block in _blocks(message.get("content")):
            if is_tool_result(block) and (use := self._asked.pop(block["tool_use_id"], None)):
                result = ToolResult(content=_shown(block), is_error=bool(block.get("is_error")))
                self._settle(use["name"], use["input"], result)

    def _settle(self, name: str, arguments: Json, result: ToolResult) -> None:
        began, self._since = self._since, anyio.current_time()
        if self._reached[name]:
            self._reached[name] -= 1
        # Arguments that the CLI cannot take are the model's own mistake.
        elif name in self._on_server and "InputValidationError" not in result.text:
            raise InfraError(f"Claude Code did not pass a call of {name} on to the server.", result.text)
        else:
            self._assignment.observed(name, arguments, result, self._since - began)


def _blocks(content: Content | None) -> list[Block]:
    return content if content and isinstance(content, list) else ToolResult.of(str(content or "")).content


def _shown(result: ToolResultBlock) -> list[Block]:
    return [
        block if is_text(block) or is_image(block) else text_block(json.dumps(block))
        for block in _blocks(result.get("content"))
    ]

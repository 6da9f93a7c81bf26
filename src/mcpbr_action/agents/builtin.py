"""A plain tool loop with a shell and an editor. It sends its commands into the task's container."""

import shlex
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from mcpbr_action.agents.interface import STOPS, Assignment
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.messages import (
    Block,
    Message,
    ToolResultBlock,
    ToolUseBlock,
    blocks_of,
    is_image,
    text_block,
    text_of,
)
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Environment, Sandbox
from mcpbr_action.util.errors import ContextFull
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import clip
from mcpbr_action.util.validation import explain

MAX_REPLY_TOKENS = 16_000

_ROLE = (
    "You are an agent that completes the user's task with the tools you are given. {} "
    "When you are done, reply with your final answer and call no tool."
)
SYSTEM = _ROLE.format("Nobody can answer questions, so decide for yourself.")
_SYSTEM_WITH_A_USER = _ROLE.format("If you need to know more, ask the user.")

LONGEST_RESULT = PROFILES["claude-code"].limit(Trait.LARGE_RESULT)
LONGEST_ERROR = 11_000
"""Claude Code keeps only the ends of a longer error. Its profile has no rule for that."""
_CUT = "\n[The result is too long, so its middle is cut.]\n"

MAX_OUTPUT = 30_000
MAX_EDITED_FILE = 5_000_000
# A command is one argument of a process: at most 128 KiB, and with no NUL.
_LONGEST_COMMAND = 32_000
_NO_NUL = r"^[^\x00]*$"
_FILE_TIMEOUT = 60

Arguments = TypeVar("Arguments", bound=BaseModel)


class BuiltinAgent:
    """An `Agent`."""

    version = "1"

    async def equip(self, environment: Environment) -> Environment:
        return environment

    def shown(self, result: ToolResult) -> ToolResult:
        """Where Claude Code would name a file, this cuts: a scenario's agent has no tool to read one."""
        limit = LONGEST_ERROR if result.is_error else LONGEST_RESULT
        if not limit or len(text := result.text) <= limit:
            return result
        kept = (limit - len(_CUT)) // 2
        return result.shown_as(f"{text[:kept]}{_CUT}{text[-kept:]}")

    async def solve(self, assignment: Assignment) -> Stop:
        sandbox = assignment.sandbox
        own = (
            workspace_tools(sandbox, assignment.task.shell_setup) if sandbox and assignment.task.shell else []
        )
        displaced = {name.lower() for name in assignment.server_displaces}
        own = [assignment.recorded(tool) for tool in own if tool.name not in displaced]
        messages: list[Message] = []
        exchanges: list[tuple[str, str]] = []
        while (words := await _next_words(assignment, exchanges)) is not None:
            messages.append({"role": "user", "content": [text_block(words)]})
            if (stop := await _converse(assignment, messages, own)) != "finished":
                return stop
            exchanges.append((words, text_of(messages[-1]["content"])))
        return "finished"


async def _next_words(assignment: Assignment, exchanges: Sequence[tuple[str, str]]) -> str | None:
    written = [assignment.prompt, *assignment.task.follow_ups]
    if len(exchanges) < len(written):
        return written[len(exchanges)]
    return await assignment.user(exchanges) if assignment.user else None


async def _converse(assignment: Assignment, messages: list[Message], own: list[AgentTool]) -> Stop:
    """Add to `messages` until the model has answered the user."""
    for _ in range(assignment.max_turns):
        tools = {tool.name: tool for tool in (*own, *assignment.server_tools)}
        opening = _opening(tools, assignment)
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
    system = [_cached_up_to(text_block(_SYSTEM_WITH_A_USER if assignment.user else SYSTEM))]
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
    if "unreadable" in use:
        result = ToolResult.of(
            f"The arguments are no JSON object: {clip(use['unreadable'], 500)}", is_error=True
        )
    elif tool := tools.get(use["name"]):
        result = await tool.call(use["input"])
    else:
        result = ToolResult.of(f"There is no tool named {use['name']}.", is_error=True)
    content, is_error = result.content, result.is_error
    if is_error and any(map(is_image, content)):
        # The API takes only text in an error, so Claude Code too says it in words.
        content, is_error = [text_block("The call failed."), *content], False
    return {"type": "tool_result", "tool_use_id": use["id"], "content": content, "is_error": is_error}


class Command(BaseModel):
    command: str = Field(max_length=_LONGEST_COMMAND, pattern=_NO_NUL)
    timeout: int = Field(120, ge=1, le=3600, description="Seconds.")


class Edit(BaseModel):
    command: Literal["view", "create", "str_replace"]
    path: str = Field(max_length=4096, pattern=_NO_NUL)
    view_range: list[int] = Field([1, -1], min_length=2, max_length=2, description="First and last line.")
    file_text: str | None = Field(None, description="For create: the whole file.")
    old_str: str | None = Field(None, description="For str_replace: text that occurs exactly once.")
    new_str: str = Field("", description="For str_replace: what to put in its place.")


def workspace_tools(sandbox: Sandbox, shell_setup: str) -> list[AgentTool]:
    shell = (
        f"Run a shell command in {sandbox.workdir}. Each call starts a new shell. "
        "There is no network and no standard input."
    )
    return [
        _tool("bash", shell, Command, lambda command: _run(sandbox, shell_setup, command)),
        _tool("editor", "View, create or edit a text file.", Edit, lambda edit: _edit(sandbox, edit)),
    ]


def _tool(
    name: str, description: str, model: type[Arguments], act: Callable[[Arguments], Awaitable[ToolResult]]
) -> AgentTool:
    async def call(arguments: Json) -> ToolResult:
        try:
            checked = model.model_validate(arguments)
        except ValidationError as invalid:
            return _refusal(explain(invalid.errors()[0], model))
        return await act(checked)

    schema = model.model_json_schema()
    shown = ("type", "anyOf", "enum", "items", "default", "description")
    properties = {
        key: {k: v for k, v in spec.items() if k in shown} for key, spec in schema["properties"].items()
    }
    return AgentTool(
        name, description, {"type": "object", "properties": properties, "required": schema["required"]}, call
    )


def _refusal(text: str) -> ToolResult:
    return ToolResult.of(text, is_error=True)


async def _run(sandbox: Sandbox, shell_setup: str, command: Command) -> ToolResult:
    script = f"{shell_setup}\n{command.command}" if shell_setup else command.command
    result = await sandbox.run(script, timeout=command.timeout, max_output=MAX_OUTPUT)
    if result.timed_out:
        return _refusal(f"{result.output}\n[stopped after {command.timeout} s]")
    if result.exit_code:
        return _refusal(f"{result.output}\n[exit status {result.exit_code}]")
    return ToolResult.of(result.output)


async def _edit(sandbox: Sandbox, edit: Edit) -> ToolResult:
    if edit.command == "create":
        if edit.file_text is None:
            return _refusal("`file_text` is required.")
        return await _save(sandbox, edit.path, edit.file_text.encode(errors="replace"))
    script = f"head -c {MAX_EDITED_FILE + 1} < {shlex.quote(edit.path)}"
    found = await sandbox.run(script, timeout=_FILE_TIMEOUT, max_output=MAX_EDITED_FILE)
    if found.truncated:
        return _refusal("The file is too large for the editor; use the shell.")
    if found.exit_code:
        return _refusal(found.output)
    if edit.command == "view":
        first, last = max(edit.view_range[0], 1), edit.view_range[1]
        lines = found.output.removesuffix("\n").split("\n")[first - 1 : last if last > 0 else None]
        return ToolResult.of(
            clip("\n".join(f"{n}\t{line}" for n, line in enumerate(lines, first)), MAX_OUTPUT)
        )
    if not edit.old_str:
        return _refusal("`old_str` is required.")
    old, new = edit.old_str.encode(errors="replace"), edit.new_str.encode(errors="replace")
    if (count := found.data.count(old)) != 1:
        return _refusal(f"`old_str` occurs {count} times in {edit.path}; it must occur exactly once.")
    return await _save(sandbox, edit.path, found.data.replace(old, new))


async def _save(sandbox: Sandbox, path: str, content: bytes) -> ToolResult:
    # Through the shell, so that the file keeps its mode and the agent has no more rights than there.
    quoted = shlex.quote(path)
    script = f'mkdir -p -- "$(dirname -- {quoted})" && cat > {quoted}'
    result = await sandbox.run(script, timeout=_FILE_TIMEOUT, stdin=content)
    return _refusal(result.output) if result.exit_code else ToolResult.of(f"Saved {path}.")

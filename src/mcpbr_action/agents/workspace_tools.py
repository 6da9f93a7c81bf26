"""The builtin agent's shell and editor."""

import shlex
from collections.abc import Awaitable, Callable
from typing import Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import Sandbox
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import clip
from mcpbr_action.util.validation import explain

MAX_OUTPUT = 30_000
MAX_EDITED_FILE = 5_000_000
# A command is one argument of a process: at most 128 KiB, and with no NUL.
_LONGEST_COMMAND = 32_000
_NO_NUL = r"^[^\x00]*$"
_FILE_TIMEOUT = 60

Arguments = TypeVar("Arguments", bound=BaseModel)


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

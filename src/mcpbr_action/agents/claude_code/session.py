"""One trial's talk with a running CLI, and proof that it had the server: it reports success without."""

import json
import math
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

import anyio

from mcpbr_action.agents.claude_code.launch import CliSettings, cannot_run
from mcpbr_action.agents.claude_code.relay import Relay, Request, lines_of
from mcpbr_action.agents.interface import STOPS, Assignment
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.messages_stream import as_message, as_stream, events_of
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
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Process
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ContextFull, InfraError, RunAborted
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line


class CliSession:
    def __init__(self, assignment: Assignment, settings: CliSettings, cli: Process, relay: Relay) -> None:
        self._assignment, self._settings, self._cli, self._relay = assignment, settings, cli, relay
        self._calls = Calls(assignment)
        self._to_say = [assignment.prompt, *assignment.task.follow_ups]
        self._turns_left = 0
        self._start: Json = {}
        self._started = anyio.Event()
        self._last: Reply | None = None
        self._to_server, self._for_server = anyio.create_memory_object_stream[Json](math.inf)
        self._envelopes: dict[str | int, str] = {}
        self._stop: Stop = "finished"

    async def run(self) -> Stop:
        """The first failure ends it with its own type. The CLI never sees one, so it cannot retry."""
        with self._to_server, self._for_server:
            async with plain_task_group() as tasks:

                async def answer() -> None:
                    self._stop = await self._answer_requests()
                    tasks.cancel_scope.cancel()

                tasks.start_soon(answer)
                if self._assignment.server_tools:
                    tasks.start_soon(self._serve_tools)
                self._stop = await self._follow_events()
                tasks.cancel_scope.cancel()
        return self._stop

    async def _follow_events(self) -> Stop:
        await self._prompt()
        async for line in lines_of(self._cli):
            match _event(line):
                case {"type": "system", "subtype": "init"} as start:
                    self._start = start
                    self._started.set()
                case {"type": "control_request", "request_id": envelope, "request": request}:
                    await self._control(envelope, request)
                case {"type": "user", "message": message}:
                    self._calls.settle(message)
                case {"type": "result"} as result:
                    if (stop := self._ending(result)) != "finished" or not self._to_say:
                        return stop
                    await self._prompt()
        status = await self._cli.wait()
        if not self._start and self._assignment.sandbox:
            raise cannot_run(self._assignment.sandbox, f"Exit status {status}.\n{self._cli.stderr}")
        raise InfraError(f"Claude Code exited midway with status {status}.", self._cli.stderr)

    async def _prompt(self) -> None:
        self._turns_left = self._assignment.max_turns
        await self._send({"type": "user", "message": {"role": "user", "content": self._to_say.pop(0)}})

    def _ending(self, result: Json) -> Stop:
        if result.get("terminal_reason") in ("blocking_limit", "prompt_too_long"):
            return "context_limit"
        if self._last and self._last.stop_reason in STOPS:
            return STOPS[self._last.stop_reason]
        if result.get("is_error") or not self._last:
            said = one_line(str(result.get("result") or result.get("errors")))
            raise InfraError(f"Claude Code failed: {said}", f"{json.dumps(result)}\n{self._cli.stderr}")
        return "finished"

    async def _answer_requests(self) -> Stop:
        while True:
            request = await self._relay.receive()
            if not self._is_the_conversation(request):
                await self._relay.refuse()
                continue
            await self._started.wait()
            check_version(self._settings, self._start)
            # The metadata is a random id for the device.
            body = {key: value for key, value in request.body.items() if key != "metadata"}
            asked = ModelRequest.from_body(body | {"version": request.version, "betas": request.betas})
            if self._last is None:
                check_opening(self._assignment, self._settings, self._start, asked)
            elif not self._settings.tool_search:
                _require_offered(self._assignment, {tool["name"] for tool in asked.tools})
            for message in asked.messages:
                self._calls.settle(message)
            if not self._turns_left:
                return "turn_limit"
            self._turns_left -= 1
            try:
                self._last = reply = await self._assignment.model.reply(asked)
            except ContextFull:
                return "context_limit"
            # The CLI would turn to another model, or to a summary. A reply that was cut short it continues.
            if reply.stop_reason in STOPS and reply.stop_reason != "max_tokens":
                return STOPS[reply.stop_reason]
            self._calls.expect(reply)
            stream = as_stream(events_of(as_message(reply, self._settings.model)))
            await self._relay.respond("200 OK", "text/event-stream", stream)

    def _is_the_conversation(self, request: Request) -> bool:
        """The CLI's side calls offer no tools."""
        ours = (request.path, request.key) == ("/v1/messages", self._settings.key)
        return ours and bool(request.body.get("tools"))

    async def _serve_tools(self) -> None:
        from mcpbr_action.server.serve_tools import serve_messages

        async def answer(message: Json) -> None:
            if envelope := self._envelopes.pop(message.get("id", ""), None):
                await self._reply(envelope, message)
            elif "method" in message:
                request = {
                    "subtype": "mcp_message",
                    "server_name": assignment.server_name,
                    "message": message,
                }
                await self._send(
                    {"type": "control_request", "request_id": uuid.uuid4().hex, "request": request}
                )

        def tools() -> list[AgentTool]:
            return [self._calls.served(tool) for tool in assignment.server_tools]

        assignment = self._assignment
        await serve_messages(
            assignment.server_name, tools, assignment.server_instructions, self._for_server, answer
        )

    async def _control(self, envelope: str, request: Json) -> None:
        if request.get("subtype") != "mcp_message":
            raise InfraError(
                "Claude Code asked for something that only a person can give.", json.dumps(request)
            )
        message = request["message"]
        self._to_server.send_nowait(message)
        if "id" in message:
            self._envelopes[message["id"]] = envelope
        else:
            # The CLI waits for an answer even to a notification.
            await self._reply(envelope, {"jsonrpc": "2.0", "id": 0, "result": {}})

    async def _reply(self, envelope: str, message: Json) -> None:
        response = {"subtype": "success", "request_id": envelope, "response": {"mcp_response": message}}
        await self._send({"type": "control_response", "response": response})

    async def _send(self, message: Json) -> None:
        with suppress(BrokenPipeError):  # The end of its events reports the exit, with its status.
            await self._cli.send(f"{json.dumps(message)}\n".encode())


def _event(line: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(line)
    return None


def check_version(settings: CliSettings, start: Json) -> None:
    if (release := start.get("claude_code_version")) != settings.release:
        raise RunAborted(
            f"Claude Code is version {one_line(str(release))}, not {settings.release}; "
            "set `claude_code_version` to the version that MCPBR_CLAUDE_CODE names."
        )


def check_opening(assignment: Assignment, settings: CliSettings, start: Json, request: ModelRequest) -> None:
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
    _require_offered(assignment, offered)


def _require_offered(assignment: Assignment, offered: set[str]) -> None:
    if missing := sorted({tool.name for tool in assignment.server_tools} - offered):
        raise InfraError(f"Claude Code did not offer the model the tool {missing[0]}.", "\n".join(missing))


class Calls:
    """Follows each tool call that the model asks for to its result."""

    def __init__(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._on_server: set[str] = set()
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
        self._on_server = {tool.name for tool in self._assignment.server_tools}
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

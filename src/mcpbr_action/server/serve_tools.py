"""The other side of the protocol: tools of ours, offered to an MCP client."""

from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from mcpbr_action import __version__
from mcpbr_action.model.tools import AgentTool
from mcpbr_action.record.messages import Block, is_image, text_of
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.json_data import Json

_RELIST_SECONDS = 5


async def serve_stdio(name: str, tools: Sequence[AgentTool], instructions: str = "") -> None:
    """Serve on this process's standard streams until its input ends. What a tool raises is raised here."""
    async with _server(name, lambda: tools, instructions) as server, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def serve_messages(
    name: str,
    tools: Callable[[], Sequence[AgentTool]],
    instructions: str,
    received: AsyncIterable[Json],
    send: Callable[[Json], Awaitable[None]],
) -> None:
    """Like `serve_stdio`, over any carrier of JSON-RPC messages. A call may change the `tools`."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, collect = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with deliver:
            async for message in received:
                await deliver.send(SessionMessage(types.jsonrpc_message_adapter.validate_python(message)))

    async def write() -> None:
        async for item in collect:
            await send(item.message.model_dump(mode="json", by_alias=True, exclude_unset=True))

    with deliver, incoming, outgoing, collect:
        async with _server(name, tools, instructions) as server, plain_task_group() as pumps:
            pumps.start_soon(read)
            pumps.start_soon(write)
            options = server.create_initialization_options(NotificationOptions(tools_changed=True))
            await server.run(incoming, outgoing, options)
            outgoing.close()


@asynccontextmanager
async def _server(
    name: str, tools: Callable[[], Sequence[AgentTool]], instructions: str
) -> AsyncIterator[Server[Any]]:
    listing = anyio.Condition()

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        async with listing:
            listing.notify_all()
        return types.ListToolsResult(tools=[_listed(tool) for tool in tools()])

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        before = {tool.name: tool for tool in tools()}
        if params.name not in before:
            return _result(ToolResult.of(f"There is no tool named {params.name}.", is_error=True))
        try:
            result = await before[params.name].call(params.arguments or {})
        except Exception as failure:
            # The library would turn it into an answer, and the client would carry on.
            failures.start_soon(_raise, failure)
            await anyio.sleep_forever()
            raise
        if [tool.definition for tool in tools()] != [tool.definition for tool in before.values()]:
            # The result waits for the client to list them, so that the model's next turn has them.
            with anyio.move_on_after(_RELIST_SECONDS):
                async with listing:
                    await context.session.send_tool_list_changed()
                    await listing.wait()
        return _result(result)

    async with plain_task_group() as failures:
        yield Server(
            name,
            version=__version__,
            instructions=instructions or None,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )


def _listed(tool: AgentTool) -> types.Tool:
    listed = types.Tool(name=tool.name, description=tool.description, input_schema=tool.input_schema)
    listed.annotations = types.ToolAnnotations.model_validate(tool.hints) if tool.hints else None
    return listed


async def _raise(failure: Exception) -> None:
    raise failure


def _result(result: ToolResult) -> types.CallToolResult:
    return types.CallToolResult(content=[_block(block) for block in result.content], is_error=result.is_error)


def _block(block: Block) -> types.ContentBlock:
    if is_image(block):
        return types.ImageContent(data=block["source"]["data"], mime_type=block["source"]["media_type"])
    return types.TextContent(text=text_of([block]))

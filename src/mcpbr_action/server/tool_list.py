"""A server's tools, as it lists them at first and after `list_changed`."""

from contextlib import suppress

import anyio
from anyio.abc import TaskStatus
from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.client.subscriptions import SubscriptionLost
from pydantic import ValidationError

from mcpbr_action.record.server_info import Tool, annotations_of
from mcpbr_action.server.interface import Lost
from mcpbr_action.util.json_data import Json, as_object
from mcpbr_action.util.text import well_formed

MAX_TOOLS = 10_000

_NOTICE_SECONDS = 2


class Listing:
    """Client middleware that keeps each tool as it was sent, and shows the library only what it needs."""

    def __init__(self) -> None:
        self._tools: dict[str, Json] = {}

    async def __call__(self, message: MCPMessage, call_next: SendNext) -> Json:
        result = await call_next(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        named = [
            tool for tool in well_formed(result["tools"]) if isinstance(as_object(tool).get("name"), str)
        ]
        for tool in named:
            self._tools.setdefault(tool["name"], tool)
        return result | {"tools": [_for_library(tool) for tool in named]}

    async def read(self, client: Client) -> list[Tool]:
        self._tools = {}
        cursor: str | None = None
        seen: set[str | None] = set()
        # The empty string is a cursor like any other. The end is None, which is seen from the start.
        while cursor not in seen:
            seen.add(cursor)
            try:
                cursor = (await client.list_tools(cursor=cursor)).next_cursor
            except MCPError as error:
                if error.code != types.METHOD_NOT_FOUND or client.server_capabilities.tools is not None:
                    raise
            if len(self._tools) > MAX_TOOLS:
                raise Lost(f"listed more than {MAX_TOOLS:,} tools")
        return [
            Tool(
                name=tool["name"],
                description=str(tool.get("description") or ""),
                input_schema=as_object(tool.get("inputSchema")),
                annotations=annotations_of(tool),
            )
            for tool in self._tools.values()
        ]


def _for_library(tool: Json) -> Json:
    """The library looks in the properties for arguments to mirror in HTTP headers."""
    properties = as_object(as_object(tool.get("inputSchema")).get("properties"))
    schema = {"type": "object", "properties": {name: as_object(value) for name, value in properties.items()}}
    return {"name": tool["name"], "inputSchema": schema}


class ToolUpdates:
    """As in a real client, the tools change only when the server says so."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self._announced = anyio.Event()
        self._one_at_a_time = anyio.Lock()
        self._known: list[Tool] = []
        self._notice_may_be_late = False

    async def hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._announced.set()

    async def follow(self, client: Client, over_http: bool, task_status: TaskStatus[None]) -> None:
        """Since 2026-07-28, only a subscriber is told. It runs for as long as the session."""
        tools, stateless = client.server_capabilities.tools, client.session.initialize_result is None
        declared = bool(tools and tools.list_changed)
        self._notice_may_be_late = declared and (over_http or stateless)
        subscribed = False
        if declared and stateless:
            with suppress(MCPError, SubscriptionLost), anyio.move_on_after(_NOTICE_SECONDS) as patience:
                async with client.listen(tools_list_changed=True) as notices:
                    patience.deadline, subscribed = float("inf"), True
                    task_status.started()
                    async for _ in notices:
                        self._announced.set()
        if not subscribed:
            task_status.started()

    async def read(self, client: Client) -> list[Tool]:
        self._announced = anyio.Event()
        self._known = await self._listing.read(client)
        return self._known

    async def after_a_call(self, client: Client) -> list[Tool] | None:
        """The new list, if there is one. If it cannot be read, the old one stands."""
        async with self._one_at_a_time:
            with suppress(MCPError, ValidationError, Lost):
                if self._notice_may_be_late and not self._announced.is_set():
                    await self._wait_if_one_is_due(client)
                return await self.read(client) if self._announced.is_set() else None
        return None

    async def _wait_if_one_is_due(self, client: Client) -> None:
        """It travels beside the call's reply. Were it a race, a trial would not replay."""
        # Off until the server has shown that it is worth doing again.
        self._notice_may_be_late = False
        changed = await self._listing.read(client) != self._known
        with anyio.move_on_after(_NOTICE_SECONDS if changed else 0):
            await self._announced.wait()
        self._notice_may_be_late = self._announced.is_set() or not changed

"""One conversation with one running server: the handshake, the tool list, and calls with deadlines."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import Literal

import anyio
import anyio.to_thread
import httpx2
from mcp import Client, InputRequiredRoundsExceededError, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from mcpbr_action import __version__
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.server.blame import failed_start
from mcpbr_action.server.interface import Link, Lost
from mcpbr_action.server.process import MAX_MESSAGE_BYTES, TOO_LARGE
from mcpbr_action.server.results import convert, refusal
from mcpbr_action.server.tool_list import Listing, ToolUpdates
from mcpbr_action.util.errors import InfraError, McpbrError, ServerFault, UsageError, sole_cause
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import one_line, well_formed

Handshake = Literal["auto", "legacy"]
"""`auto` tries `server/discover`, then `initialize`. `legacy` sends `initialize` alone."""

Launch = Callable[[], AbstractAsyncContextManager[Link]]
"""Starts a fresh server each time that it is called."""

_CAUSE_SECONDS = 3
_RELIST_SECONDS = 15

# The library's log quotes what servers send, secrets included. All that matters also reaches us as an error.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class Session:
    """The client lives in a task of its own, so that a server's death never cancels the caller."""

    info: ServerInfo
    """A call may replace it with one that has other tools."""
    requests: Sequence[SentRequest] = ()

    def __init__(self, link: Link, config: ServerConfig, redact: Redactor) -> None:
        self._link = link
        self._config = config
        self._redact = redact
        self.masks = Masks(redact)
        self._client: Client | None = None
        self._listing = Listing()
        self._updates = ToolUpdates(self._listing)
        self._failure: BaseException | None = None
        self._settled = anyio.Event()
        self._ended = anyio.Event()
        self.handshake: Handshake | None = None
        """The quickest handshake that suits this server, once one has succeeded."""

    @property
    def stderr(self) -> str:
        return self._link.log(self._redact)

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        assert self._client is not None
        when = f"during a call to `{one_line(tool, 80)}`"
        if self._failure:
            raise self._fault(self._failure, f"before a call to `{one_line(tool, 80)}`")
        seconds = self._config.tool_timeout_ms / 1000
        try:
            with anyio.move_on_after(seconds) as deadline:
                result = await self._client.call_tool(self.masks.restore(tool), self.masks.restore(arguments))
        except (ConnectionClosedError, SessionNotFoundError) as error:
            raise self._fault(await self._cause(error), when) from None
        except MCPError as error:
            return refusal(f"MCP error {error.code}: {error.message}", self.masks.hide)
        except ValidationError as error:
            return refusal(f"The server {describe(error)}.", self.masks.hide)
        except InputRequiredRoundsExceededError:
            return refusal("The server kept asking for more input.", self.masks.hide)
        if deadline.cancelled_caught:
            raise self._fault(self._failure or _silence(seconds, "tool_timeout_ms"), when)
        with anyio.move_on_after(min(seconds, _RELIST_SECONDS)):
            if (tools := await self._updates.after_a_call(self._client)) is not None:
                self._redact.spare_names(tool.definition() for tool in tools)
                self.info = self.info.model_copy(update={"tools": [t.mapped(self.masks.hide) for t in tools]})
        return await anyio.to_thread.run_sync(convert, result, self.masks.hide)

    @asynccontextmanager
    async def opened(self, handshake: Handshake) -> AsyncIterator[None]:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._hold, handshake)
                await self._wait_until_ready()
                yield
                tasks.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            # `_hold` raises nothing, so this is what the block raised.
            raised = group.exceptions[0]
        else:
            return
        raise raised

    async def _wait_until_ready(self) -> None:
        seconds = self._config.startup_timeout_ms / 1000
        with anyio.move_on_after(seconds):
            await self._settled.wait()
        if self._client is None:
            when = "while listing its tools" if self.handshake else "at start-up"
            raise self._fault(self._failure or _silence(seconds, "startup_timeout_ms"), when)

    async def _hold(self, handshake: Handshake) -> None:
        try:
            async with (
                Client(
                    self._link.open(),
                    mode=handshake,
                    cache=None,
                    client_info=types.Implementation(name="mcpbr-action", version=__version__),
                    middleware=[self._listing, _default_content],
                    message_handler=self._updates.hear,
                    validate_tool_results=False,
                ) as client,
                anyio.create_task_group() as tasks,
            ):
                self.handshake = "legacy" if client.session.initialize_result else "auto"
                await tasks.start(self._updates.follow, client, self._config.url is not None)
                self.info = await self._introduce(client)
                self._client = client
                self._settled.set()
                await anyio.sleep_forever()
        except Exception as error:
            self._failure = most_telling(error)
        finally:
            self._settled.set()
            self._ended.set()

    async def _introduce(self, client: Client) -> ServerInfo:
        identity = client.server_info
        info = ServerInfo(
            name=well_formed(identity.name) if identity else "",
            version=well_formed(identity.version) if identity else "",
            protocol_version=client.protocol_version,
            instructions=well_formed(client.instructions or ""),
            tools=await self._updates.read(client),
        )
        self._redact.spare_names(tool.definition() for tool in info.tools)
        return info.mapped(self.masks.hide)

    async def _cause(self, symptom: Exception) -> BaseException:
        """A closed connection is often seen a moment before the exit or engine trouble behind it."""
        with anyio.move_on_after(_CAUSE_SECONDS):
            await self._ended.wait()
        return self._failure or symptom

    def _fault(self, cause: BaseException, when: str) -> McpbrError:
        if isinstance(cause, InfraError | UsageError):
            return cause
        what = one_line(self._redact(describe(cause)), 300).rstrip(".")
        message = f"The server {what} {self._redact(when)}."
        if self.handshake:
            return ServerFault(message, self.stderr)
        return failed_start(self._config, message, self.stderr)


class Connector:
    """Opens sessions with one server, and remembers which handshake it takes."""

    def __init__(self, config: ServerConfig, redact: Redactor) -> None:
        self._config = config
        self._redact = redact
        self._handshake: Handshake | None = None

    @asynccontextmanager
    async def connect(self, launch: Launch) -> AsyncIterator[Session]:
        earlier: ServerFault | None = None
        # Some older servers die of `server/discover`, so the fallback needs a new process.
        attempts: list[Handshake] = [self._handshake] if self._handshake else ["auto", "legacy"]
        for handshake in attempts:
            async with AsyncExitStack() as stack:
                session = Session(await stack.enter_async_context(launch()), self._config, self._redact)
                try:
                    await stack.enter_async_context(session.opened(handshake))
                except ServerFault as fault:
                    if session.handshake is None and handshake != attempts[-1]:
                        earlier = fault
                        continue
                    if earlier and str(earlier) != str(fault):
                        fault.log = (
                            f"[First try, with server/discover: {earlier}]\n{earlier.log}\n{fault.log}"
                        )
                    raise
                self._handshake = session.handshake
                yield session
                return


async def _default_content(message: MCPMessage, call_next: SendNext) -> Json:
    """The TypeScript client accepts a result with structured content alone, so servers send them."""
    result = await call_next(message)
    return (
        {"content": [], **result}
        if message.method == "tools/call" and "structuredContent" in result
        else result
    )


def _silence(seconds: float, setting: str) -> Lost:
    return Lost(f"gave no answer within {seconds:g} s (`{setting}`)")


def most_telling(error: BaseException) -> BaseException:
    """Engine trouble or a user's mistake first, then what the link saw, then what the client made of it."""
    if isinstance(error, BaseExceptionGroup):
        error = error.subgroup((InfraError, UsageError)) or error.subgroup(Lost) or error
    return sole_cause(error)


def describe(cause: BaseException) -> str:
    match cause:
        case Lost():
            return str(cause)
        case ConnectionClosedError() | httpx2.SSEError() if f"{MAX_MESSAGE_BYTES} byte" in str(cause):
            return TOO_LARGE
        case ConnectionClosedError():
            return f"dropped the connection ({cause})"
        case MCPError():
            return f"answered with error {cause.code} ({cause})"
        case ValidationError():
            problem = cause.errors()[0]
            return (
                f"sent a reply that is not valid MCP ({'.'.join(map(str, problem['loc']))}: {problem['msg']})"
            )
        case httpx2.HTTPStatusError():
            return f"answered with HTTP {cause.response.status_code}"
        case httpx2.ConnectError():
            return f"could not be reached ({cause})"
        case _:
            return f"broke the connection ({str(cause) or type(cause).__name__})"

"""A server as others meet it, and what its launcher needs from the machine or engine that it runs on."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import CommandResult, Environment, Process, Sandbox
from mcpbr_action.upstream.interface import StandIn
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor

if TYPE_CHECKING:  # `mcp` is slow to import, and the checks of a stdio server do without it.
    from mcp.client._transport import TransportStreams

    from mcpbr_action.upstream.script import Script
    from mcpbr_action.upstream.services.supply import Services
    from mcpbr_action.upstream.stand_in import RelayedStandIn

SAMPLES = {"sample.txt": b"A sample note about the garden.\nIt has a second line.\n"}


class ServedTask(Protocol):
    """As much of a task as the start of its server depends on."""

    @property
    def id(self) -> str: ...

    @property
    def placeholders(self) -> Mapping[str, str]: ...

    @property
    def env(self) -> Mapping[str, str]: ...

    @property
    def environment(self) -> Environment | None: ...

    @property
    def sets_up_services_again(self) -> bool: ...

    @property
    def upstream(self) -> "Script | None": ...


class ServerSession(Protocol):
    """A connection to a fresh server that has listed its tools."""

    @property
    def info(self) -> ServerInfo:
        """After a call, it has any other tools that the server has announced."""

    @property
    def masks(self) -> Masks:
        """What stands for secrets in `info` and in results. A call's arguments may hold these."""

    @property
    def stderr(self) -> str: ...

    @property
    def requests(self) -> Sequence[SentRequest]:
        """What it has sent to its upstream so far, if it is sealed."""

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        """A refusal is a result with `is_error`. A crash or a missed deadline is a ServerFault."""


class Startable(Protocol):
    """A server, or something that stands in its place in a trial."""

    @property
    def services(self) -> "Services | None": ...

    def start(
        self, task: ServedTask | None, sandbox: Sandbox | None
    ) -> AbstractAsyncContextManager[ServerSession]: ...


class Lost(Exception):
    """The link is no more use. The message completes "The server …"."""


class Wire(Protocol):
    async def send(self, message: Json) -> None: ...

    async def receive(self) -> bytes:
        """The next piece of what the server sent, a message to a line. Raises Lost at the end."""


@dataclass(frozen=True)
class ServerProcess:
    """One of the server's processes."""

    pid: int
    name: str
    memory: int
    descriptors: int
    processor_seconds: float
    threads: int


class Surroundings(Protocol):
    """The files and processes of one started server."""

    @property
    def workdir(self) -> str:
        """A scratch folder with the files of `SAMPLES` in it."""

    @property
    def roots(self) -> Sequence[str]:
        """The folders that the server's command line names."""

    def name(self, path: str) -> str:
        """`path` as a user knows it, and the same in every run."""

    def is_private(self, path: str) -> bool: ...

    async def files(self) -> dict[str, str]:
        """By path, a stamp that changes when the file does."""

    async def read(self, path: str, limit: int) -> bytes | None: ...

    async def processes(self) -> list[ServerProcess]:
        """The server and what it started, if they can be seen."""


@dataclass(frozen=True)
class HttpRequest:
    method: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Json | None = None
    path: str | None = None
    """In place of the server's own."""
    anonymous: bool = False
    """Without the configured headers or a token."""


@dataclass(frozen=True)
class HttpReply:
    status: int
    headers: Mapping[str, str]
    """By names in lower case."""
    body: bytes
    """Its start, if it is long."""
    resource_metadata: str | None
    """Where a 401 says that OAuth's metadata is."""


class Endpoint(Protocol):
    """An HTTP server that already has a client."""

    @property
    def has_credentials(self) -> bool:
        """Whether a request that is `anonymous` differs from others."""

    def connect(self, *, anonymous: bool = False) -> AbstractAsyncContextManager[Wire]:
        """As one more client."""

    async def ask(self, request: HttpRequest) -> HttpReply | None:
        """None if the connection fails."""

    def header_fault(self, schema: Json) -> str | None:
        """Why a client would drop a tool with this input schema for its `x-mcp-header`."""


@dataclass(frozen=True)
class BareServer:
    """A fresh server that has not been spoken to."""

    wire: Wire
    process: Process | None = None
    surroundings: Surroundings | None = None
    stand_in: StandIn | None = None
    """Set if the server is sealed."""
    endpoint: Endpoint | None = None
    """Set if it speaks HTTP."""


class Link(Protocol):
    def open(self) -> AbstractAsyncContextManager["TransportStreams"]:
        """Every message passes through these streams. Raises Lost, even while open, if the server goes."""

    def log(self, redact: Redactor) -> str:
        """What the server has printed, other than its messages."""


class RunScript(Protocol):
    async def __call__(self, script: str, *, timeout: float, env: Mapping[str, str]) -> CommandResult: ...


class LaunchSite(Protocol):
    """A fresh container or scratch folder, for one start of the server."""

    @property
    def scratch(self) -> str:
        """`{workdir}` where no task brings one."""

    @property
    def container(self) -> Sandbox | None: ...

    @property
    def stand_in(self) -> "RelayedStandIn | None": ...

    @property
    def run(self) -> RunScript: ...

    def spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> AbstractAsyncContextManager[Process]:
        """Start the server."""

    def surroundings(self) -> Surroundings:
        """Once the server has been spawned."""

    async def keep_downloads(self) -> None:
        """After a handshake: spare later starts what this one had to fetch."""


class Host(Protocol):
    @property
    def shares_ports(self) -> bool:
        """Two servers at once would want the same port."""

    async def build(self) -> None:
        """Run the user's build for a start with no task. It is done once."""

    async def will_download(self) -> bool:
        """Whether the next start fetches packages that `keep_downloads` would keep."""

    def first_start(self, task: ServedTask | None) -> AbstractAsyncContextManager[None]:
        """Held until a handshake is through, by a start that others should wait for."""

    def site(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AbstractAsyncContextManager[LaunchSite]:
        """One that is `probed` has `SAMPLES` in its scratch folder, and can be watched."""

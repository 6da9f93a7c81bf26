"""A server as others meet it: a session for a trial, or bare messages and its surroundings for the checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.sandbox.interface import Environment, Process
from mcpbr_action.util.json_data import Json

SAMPLES = {"sample.txt": b"A sample note about the garden.\nIt has a second line.\n"}


class ServedTask(Protocol):
    """As much of a task as the start of its server depends on."""

    @property
    def id(self) -> str: ...

    @property
    def placeholders(self) -> Mapping[str, str]: ...

    @property
    def environment(self) -> Environment | None: ...


class ServerSession(Protocol):
    """A connection to a fresh server that has listed its tools."""

    @property
    def info(self) -> ServerInfo: ...

    @property
    def stderr(self) -> str: ...

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        """A refusal is a result with `is_error`. A crash or a missed deadline is a ServerFault."""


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
class Instance:
    """A fresh server that has not been spoken to."""

    wire: Wire
    process: Process | None = None
    surroundings: Surroundings | None = None

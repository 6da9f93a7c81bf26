"""A server as the checks need it: with no client library in between, and with a view of what it does."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.core.protocols import Server
from mcpbr_action.sandbox.interface import Process
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import Redactor


class Lost(Exception):
    """The link is no more use. The message completes "The server …"."""


class Wire(Protocol):
    async def send(self, message: Json) -> None: ...

    async def receive(self) -> bytes:
        """The next piece of what the server sent, a message to a line. Raises Lost at the end."""


@dataclass(frozen=True)
class Running:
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

    async def processes(self) -> list[Running]:
        """The server and what it started, if they can be seen."""


SAMPLES = {"sample.txt": b"A sample note about the garden.\nIt has a second line.\n"}


@dataclass(frozen=True)
class Instance:
    """A fresh server that has not been spoken to."""

    wire: Wire
    process: Process | None = None
    surroundings: Surroundings | None = None


class Probeable(Server, Protocol):
    @property
    def config(self) -> ServerConfig: ...

    @property
    def redact(self) -> Redactor: ...

    async def prepare(self) -> None:
        """Do what is done once, such as the build, so that no launch is timed with it."""

    def launch(self) -> AbstractAsyncContextManager[Instance]: ...

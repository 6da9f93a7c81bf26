"""What the launcher needs from the machine or the engine on which a server runs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from mcpbr_action.sandbox.interface import CommandResult, Process, Sandbox
from mcpbr_action.server.interface import ServedTask, Surroundings
from mcpbr_action.server.link import Link


class Place(Protocol):
    """A fresh container or scratch folder, for one start of the server."""

    @property
    def scratch(self) -> str:
        """`{workdir}` where no task brings one."""

    @property
    def container(self) -> Sandbox | None: ...

    async def require_free_port(self) -> None: ...

    async def run(self, script: str, *, timeout: float, env: Mapping[str, str]) -> CommandResult: ...

    def spawn(self, argv: Sequence[str], env: Mapping[str, str]) -> AbstractAsyncContextManager[Process]:
        """Start the server."""

    def http_link(self, process: Process) -> Link:
        """The way to its port."""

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

    def place(
        self, task: ServedTask | None, sandbox: Sandbox | None, *, probed: bool
    ) -> AbstractAsyncContextManager[Place]:
        """One that is `probed` has `SAMPLES` in its scratch folder, and can be watched."""

"""The image that every trial's server starts from: a base, a copy of the project, and its build."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import anyio

from mcpbr_action.config.checkout import Checkout, holds_registry_logins
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.store import MARKER
from mcpbr_action.sandbox.interface import Build, BuildFailed, Engine, Environment, Sandbox
from mcpbr_action.server.blame import fault_or_outage
from mcpbr_action.server.commands import build, placeholders
from mcpbr_action.server.interface import ServedTask
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import InfraError, ServerFault, UsageError
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import one_line

PROJECT = "/mcpbr-server"
SCRATCH = "/mcpbr-scratch"
"""`{workdir}` where there is no task container."""

_SETUP_SECONDS = 300

# Builds that take their version from git need a repository. This one has no history and no remote, and
# its commit is the same for the same files.
_FRESH_REPOSITORY = f"""
command -v git >/dev/null || exit 0
umask 0
export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z
cd {PROJECT}
git config --system --add safe.directory {PROJECT}
git init -q && git add -A &&
    git -c user.name=mcpbr -c user.email= -c gc.auto=0 commit -q --allow-empty -m 'Server under test'
"""

# `.git` holds the checkout's token, its submodules' tokens, and history with the answers in it.
# Google's action writes a `gha-creds` file for each login, and the environment names only the last.
_PRIVATE_NAMES = (".git", ".git-credentials", "git-credentials-*.config", "gha-creds-*")
# A run folder holds solved tasks. A virtualenv points at an interpreter that the container lacks.
_FOLDER_MARKERS = (MARKER, "pyvenv.cfg")


@dataclass
class ServerImage:
    environment: Environment
    started: bool = False
    """A server has run from it, so its downloads are in it and its handshake is known."""
    first_start: anyio.Lock = field(default_factory=anyio.Lock)


class ServerImages:
    """Prepares each base once. The server's own failure is remembered; engine trouble is tried again."""

    def __init__(
        self,
        config: ServerConfig,
        checkout: Checkout,
        engine: Engine,
        answers: Sequence[Path],
        redact: Redactor,
    ) -> None:
        self._config = config
        self.checkout = checkout
        self._root = checkout.path(".")
        self._engine = engine
        self._redact = redact
        self.leave_out = hidden_from_server(self._root, answers)
        # `network: none` is for the running server. A build has packages to fetch.
        self.build_network = None if config.network == "none" else config.network
        self._once: Once[ServerImage] = Once(lasting=ServerFault)

    async def get(self, task: ServedTask | None) -> ServerImage:
        base = await self._base(task)

        async def prepare() -> ServerImage:
            return ServerImage(await self._prepare(base))

        return await self._once.get((base.image, base.user, frozenset(base.env.items())), prepare)

    async def _base(self, task: ServedTask | None) -> Environment:
        if self._config.image != "task":
            return Environment(self._dockerfile() or self._config.image or self._engine.runner_image)
        if task is None or task.environment is None:
            raise UsageError("`image: task` needs tasks that run in containers; name an image instead.")
        own = task.environment
        return Environment(await self._engine.image(own.image), env=own.env, user=own.user)

    def _dockerfile(self) -> Build | None:
        if (name := self._config.dockerfile) is None:
            return None
        path = self.checkout.path(name)
        context = self.checkout.path(self._config.context or ".")
        if not (context.is_dir() and context.is_relative_to(self.checkout.top)):
            raise UsageError(f"`context` names {self._config.context}, which is not a folder in the project.")
        if not (path.is_file() and path.is_relative_to(context)):
            where = "its `context`" if self._config.context else "the project"
            raise UsageError(f"`dockerfile` names {name}, which is not a file in {where}.")
        seconds = self._config.build_timeout_ms / 1000
        return Build(
            context, path.relative_to(context).as_posix(), seconds, self.leave_out, self.build_network
        )

    async def _prepare(self, base: Environment) -> Environment:
        try:
            image = await self._engine.image(base.image)
        except BuildFailed as failure:
            raise fault_or_outage(self._redact(str(failure)), self._redact(failure.log)) from None
        environment = replace(
            base, image=image, workdir=server_folder(self.checkout), network=self.build_network
        )
        async with self._engine.sandbox(replace(environment, wait_for_removal=False)) as builder:
            await builder.upload(self.checkout.top, PROJECT, self.leave_out)
            await self._set_up(builder)
            if self._config.build:
                await build(builder.run, self._config, placeholders(None, None, SCRATCH), self._redact)
            return replace(environment, image=await builder.snapshot(), network=self._config.network)

    async def _set_up(self, builder: Sandbox) -> None:
        script = f"mkdir -p -m 777 {SCRATCH} || exit\n"
        if self.checkout.is_in_git:
            script += _FRESH_REPOSITORY
        result = await builder.run(script, timeout=_SETUP_SECONDS, user="0", brief=True)
        if result.exit_code != 0:
            output = self._redact(result.output)
            raise InfraError(f"Could not set up the server's copy of the project: {one_line(output)}", output)


def server_folder(checkout: Checkout) -> str:
    """Where the server starts in its container."""
    return (PROJECT / checkout.subfolder).as_posix()


def hidden_from_server(root: Path, answers: Sequence[Path]) -> Callable[[Path], bool]:
    """A test for the files and folders under `root`, a real path, that the server's copy leaves out."""
    hidden = {Path(os.path.realpath(root / answer)) for answer in answers}
    if any(root.is_relative_to(answer) for answer in hidden):
        raise UsageError(
            "The tasks' folder contains the server's own files, so the server would see the answers; "
            "move the tasks to a folder of their own."
        )

    def leave_out(path: Path) -> bool:
        path = Path(os.path.normpath(root / path))
        return (
            path in hidden
            or any(fnmatchcase(path.name, pattern) for pattern in _PRIVATE_NAMES)
            or any(os.path.lexists(path / marker) for marker in _FOLDER_MARKERS)
            or holds_registry_logins(path)
        )

    return leave_out

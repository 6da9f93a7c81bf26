"""Builds a Dockerfile with the engine's own BuildKit, through Docker's client."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import anyio
from docker.utils import version_gte
from docker.utils.build import exclude_paths

from mcpbr_action.sandbox import archives, build_failure
from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.interface import Build
from mcpbr_action.sandbox.local_process import LocalProcess, NotStarted, attended, open_process
from mcpbr_action.sandbox.logins import Logins
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.files import read_text

_PROGRESS_LIMIT = 4_000_000
_API_WITH_HERE_DOCUMENTS = "1.42"
# These would choose another engine, builder or platform than the one that runs the image.
_NOT_INHERITED = ("DOCKER_", "BUILDX_", "BUILDKIT_", "EXPERIMENTAL_BUILDKIT_")
_WHICH_ENGINE = ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")
_SWITCHES = {
    "DOCKER_BUILDKIT": "1",
    "BUILDX_NO_DEFAULT_ATTESTATIONS": "1",
    # The engine then asks for a registry's token itself, with its own proxy and certificates, as in a pull.
    "BUILDKIT_NO_CLIENT_TOKEN": "1",
}
_NO_CLIENT = "Building a Dockerfile needs Docker's buildx on this machine; install docker-buildx."


class BuildKit:
    def __init__(self, client: Client, logins: Logins, environ: Mapping[str, str]) -> None:
        self._client = client
        self._logins = logins
        self._engine = {name: environ[name] for name in _WHICH_ENGINE if name in environ}

    async def build(self, build: Build, tag: str) -> None:
        options = ["--progress=plain", f"--file={build.dockerfile}", f"--tag={tag}"]
        options += [f"--target={build.target}"] if build.target else []
        status, progress = await self._run(build, [*options, f"--network={await self._network(build)}"])
        if status == 0:
            return
        # An engine that has gone is the cause, whatever the client made of it.
        engine = await self._client.call("answer", lambda api: api.version(), abandon=True)
        if status is None:
            raise build_failure.too_slow(build, progress)
        if "buildx component is missing" in progress:
            raise InfraError(_NO_CLIENT, progress)
        modern = version_gte(engine["ApiVersion"], _API_WITH_HERE_DOCUMENTS)
        raise build_failure.failure(build, progress, reads_here_documents=modern)

    async def _network(self, build: Build) -> str:
        """BuildKit joins no named network, and fails where a container would do without a bridge."""
        if build.network in ("host", "none"):
            return build.network
        networks = await self._client.call("list its networks", lambda api: api.networks(), abandon=True)
        return "default" if any(network["Name"] == "bridge" for network in networks) else "none"

    async def _run(self, build: Build, options: list[str]) -> tuple[int | None, str]:
        """The client's exit status, or None if the time ran out, and what it printed."""
        status = None
        with contextlib.ExitStack() as stack:
            private = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="mcpbr-build-")))
            self._logins.copy_to(private)
            context = await anyio.to_thread.run_sync(
                lambda: stack.enter_context(archives.of_folder(build.context, ".", _outside_context(build))),
                abandon_on_cancel=True,
            )
            client = await self._start(options, private)
            async with attended(client):
                with anyio.move_on_after(build.timeout):
                    with contextlib.suppress(BrokenPipeError):
                        while chunk := context.read(2**20):
                            await client.send(chunk)
                    await client.close_input()
                    status = await client.wait()
                return status, client.stderr

    async def _start(self, options: list[str], private: Path) -> LocalProcess:
        # Credential helpers need this process's variables. The client passes none of them on to a build.
        env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        env |= self._engine | _SWITCHES | {"DOCKER_CONFIG": str(private)}
        # The plug-in also works alone, which is how the runner image and conda-forge have it.
        argv = [shutil.which("docker-buildx") or "docker", "build", *options, "-"]
        try:
            return LocalProcess(await open_process(argv, private, env), _PROGRESS_LIMIT)
        except NotStarted as error:
            raise InfraError(_NO_CLIENT, f"{argv[0]}: {error}") from None


def _outside_context(build: Build) -> archives.LeaveOut:
    candidates = (build.context / f"{build.dockerfile}.dockerignore", build.context / ".dockerignore")
    if (ignore_file := next(filter(Path.is_file, candidates), None)) is None:
        return build.leave_out
    lines = map(str.strip, read_text(ignore_file, ".dockerignore", errors="replace").splitlines())
    patterns = [line for line in lines if line and not line.startswith("#")]
    kept = {Path(name) for name in exclude_paths(str(build.context), patterns, build.dockerfile)}
    kept |= {parent for path in kept for parent in path.parents}
    return lambda path: (
        path.relative_to(build.context) not in kept or bool(build.leave_out and build.leave_out(path))
    )

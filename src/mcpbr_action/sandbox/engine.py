"""One run's use of the engine: what it creates carries its label, and goes when it ends."""

import contextlib
import dataclasses
import math
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping

import anyio
import docker.errors
from docker import APIClient
from docker.types import Mount

from mcpbr_action.core.containers import RUNNER_IMAGE, TOOLBOX, Build, Environment, Kit, Sandbox, Workspace
from mcpbr_action.core.errors import EngineLost, InfraError
from mcpbr_action.core.machine import Machine, ResourcesConfig
from mcpbr_action.sandbox.client import Client, Gone
from mcpbr_action.sandbox.container import Container
from mcpbr_action.sandbox.disk import GB
from mcpbr_action.sandbox.images import Images
from mcpbr_action.sandbox.leftovers import RUN_LABEL, remove_container, sweep
from mcpbr_action.sandbox.runner_image import find_runner_image
from mcpbr_action.sandbox.streams import Lifeline

MAX_PROCESSES = 4096
_STAGE = "/kit"

# The first process waits for its input to close, which happens however this process ends, SIGKILL
# included; the engine then removes the container. Meanwhile it reaps orphans, and survives `pkill sh`.
_IDLE = "until (read -r _; exit 0); do :; done"


class DockerEngine:
    """A core.containers.Engine."""

    def __init__(
        self,
        environ: Mapping[str, str],
        say: Callable[[str], None],
        limits: ResourcesConfig,
        runner_image: str,
    ) -> None:
        self.runner_image = runner_image
        self.run_id = environ.get("MCPBR_ACTION_RUN_ID") or uuid.uuid4().hex[:12]
        self._client = Client(environ)
        self._images = Images(
            self._client, say, self._free_disk, int(limits.keep_free_gb * GB), self.runner_image
        )
        self._limits = limits
        self._machine: Machine | None = None
        self._until_the_end = contextlib.AsyncExitStack()
        self._toolbox = Kit(self.runner_image, TOOLBOX)
        self._held: dict[Hashable, Container] = {}
        self._holding: dict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._used = False

    async def machine(self) -> Machine:
        if self._machine is None:
            info = await self._client.call("answer", lambda api: api.info(), abandon=True)
            self._machine = Machine(info["NCPU"], info["MemTotal"] // 2**20)
        return self._machine

    async def image(self, source: str | Build) -> str:
        await self._client.until_back()
        source = self.runner_image if source == RUNNER_IMAGE else source
        return (await self._images.get(source)).name

    async def provide(self, kit: Kit, fill: Callable[[Sandbox, str], Awaitable[None]]) -> None:
        if await self._images.exists(kit.image):
            # Filling its volume takes a while, which the first trial is then spared.
            with contextlib.suppress(InfraError):
                await self._mount(kit)
            return
        folder = _STAGE + kit.path
        async with self.sandbox(Environment(self.runner_image, user="0", network="host")) as workshop:
            begun = await workshop.run(f"install -D -t {folder} {TOOLBOX}/busybox", timeout=120)
            if begun.exit_code:
                raise InfraError(f"{self.runner_image} is not a runner image.", begun.output)
            await fill(workshop, folder)
            await self._images.make_of_folder(kit.image, workshop.id, _STAGE)

    def sandbox(
        self, environment: Environment, *, share_workdir: bool = False, join: Workspace | None = None
    ) -> contextlib.AbstractAsyncContextManager[Container]:
        if environment.image == RUNNER_IMAGE:
            environment = dataclasses.replace(environment, image=self.runner_image)
        if not environment.toolbox:
            return self._sandbox(environment, ["sh"], share_workdir, join)
        with_toolbox = dataclasses.replace(environment, kits=(self._toolbox, *environment.kits))
        return self._sandbox(with_toolbox, _shell_in(self._toolbox), share_workdir, join)

    @contextlib.asynccontextmanager
    async def _sandbox(
        self, environment: Environment, shell: list[str], share_workdir: bool, join: Workspace | None
    ) -> AsyncIterator[Container]:
        await self._client.until_back()
        machine = await self.machine()
        limited = dataclasses.replace(
            environment,
            cpus=environment.cpus or self._limits.cpus or machine.container_cpus,
            memory_mb=environment.memory_mb or self._limits.memory_mb or machine.container_memory_mb,
        )
        with self._images.disk.using(environment.image):
            async with self._container(limited, shell, share_workdir, join) as container:
                yield container

    @contextlib.asynccontextmanager
    async def _container(
        self, environment: Environment, shell: list[str], share_workdir: bool, join: Workspace | None
    ) -> AsyncIterator[Container]:
        image = await self._images.get(environment.image)
        workdir = environment.workdir or image.workdir
        mounts = [Mount(join.path, join.volume, no_copy=True)] if join else []
        if share_workdir:
            workdir = "/workspace" if workdir == "/" else workdir
            # It has no name, so the engine removes it with the container.
            mounts.append(Mount(workdir, "", labels={RUN_LABEL: self.run_id}))
        mounts += [await self._mount(kit) for kit in environment.kits]
        self._used = True

        def start(api: APIClient) -> tuple[str, Lifeline, Workspace | None]:
            container_id = self._create(api, environment, image.name, workdir, mounts, shell)
            try:
                lifeline = Lifeline(api.attach_socket(container_id, {"stdin": 1, "stdout": 1, "stream": 1}))
                api.start(container_id)
                return (
                    container_id,
                    lifeline,
                    _workspace(api, container_id, workdir) if share_workdir else join,
                )
            except docker.errors.APIError:
                remove_container(api, container_id)
                raise

        async def show_alive() -> None:
            # A kit's holder runs until the end already.
            if not environment.kits:
                await self._hold("a sign of life", Environment(image.name), shell)

        container_id, lifeline, workspace = await self._client.call(
            f"start a container of {image.name}", start
        )
        try:
            as_root = (environment.user or image.user).partition(":")[0] in ("", "0", "root")
            yield Container(
                self._client,
                container_id,
                lifeline,
                image.name,
                workdir,
                workspace,
                shell,
                as_root,
                show_alive,
            )
        except InfraError as error:
            # Whatever the symptom was, a new container may do better.
            if type(error) in (InfraError, Gone) and lifeline.is_cut:
                raise EngineLost(str(error), error.log) from None
            raise
        finally:
            # If this fails, the lifeline and the last sweep still remove it.
            with (
                anyio.CancelScope(shield=True),
                contextlib.closing(lifeline),
                contextlib.suppress(InfraError),
            ):
                await self._client.call("remove a container", lambda api: remove_container(api, container_id))

    async def close(self) -> None:
        with anyio.CancelScope(shield=True), contextlib.suppress(InfraError):
            await self._until_the_end.aclose()
            # Snapshots outlast a restart of the engine, so the sweep waits for it, and has a second try.
            for _ in range(2 if self._used else 0):
                await self._client.until_back()
                with contextlib.suppress(EngineLost):
                    await self._client.call("clean up", lambda api: sweep(api, self.run_id))
                    break

    def _create(
        self,
        api: APIClient,
        environment: Environment,
        image: str,
        workdir: str,
        mounts: list[Mount],
        shell: list[str],
    ) -> str:
        made = api.create_container(
            image,
            entrypoint=shell,
            command=["-c", _IDLE],
            name=f"mcpbr-{uuid.uuid4().hex[:16]}",
            # The same in every container, so that output does not differ between trials.
            hostname=None if environment.network == "host" else "sandbox",
            user=environment.user,
            working_dir=workdir,
            environment=dict(environment.env),
            labels={RUN_LABEL: self.run_id},
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            # The SDK would otherwise copy proxy settings, with their passwords, from ~/.docker.
            use_config_proxy=False,
            host_config=api.create_host_config(
                auto_remove=True,
                network_mode=environment.network,
                mounts=mounts,
                pids_limit=MAX_PROCESSES,
                mem_limit=environment.memory_mb * 2**20 if environment.memory_mb else None,
                # Unlike nano_cpus, a quota may exceed the machine's cores.
                cpu_quota=int(environment.cpus * 100_000) if environment.cpus else None,
                log_config=docker.types.LogConfig(type="none"),
            ),
        )
        return str(made["Id"])

    async def _free_disk(self) -> int | None:
        """Measured from inside a container, since the engine may be on another machine."""
        if not await self._images.exists(self.runner_image):
            return None
        async with self.sandbox(Environment(self.runner_image)) as probe:
            found = await probe.run("stat -f -c '%a %S' /", timeout=120)
        return math.prod(map(int, found.output.split())) if found.exit_code == 0 else None

    async def _mount(self, kit: Kit) -> Mount:
        holder = await self._hold(kit, Environment(kit.image, workdir=kit.path), _shell_in(kit), share=True)
        assert holder.workspace
        return Mount(kit.path, holder.workspace.volume, read_only=True, no_copy=True)

    async def _hold(
        self, purpose: Hashable, environment: Environment, shell: list[str], *, share: bool = False
    ) -> Container:
        """One container for each purpose, which idles until the run ends or the engine restarts."""
        async with self._holding[purpose]:
            if purpose not in self._held or self._held[purpose].lifeline.is_cut:
                holder = self._sandbox(environment, shell, share, None)
                self._held[purpose] = await self._until_the_end.enter_async_context(holder)
            return self._held[purpose]


@contextlib.asynccontextmanager
async def open_engine(
    environ: Mapping[str, str],
    say: Callable[[str], None] = lambda line: None,
    limits: ResourcesConfig | None = None,
) -> AsyncIterator[DockerEngine]:
    """Connects on first use, so that work which needs no container needs no engine."""
    engine = DockerEngine(environ, say, limits or ResourcesConfig(), await find_runner_image(environ))
    try:
        yield engine
    finally:
        await engine.close()


def _workspace(api: APIClient, container_id: str, workdir: str) -> Workspace:
    mounts = api.inspect_container(container_id)["Mounts"]
    return Workspace(next(m["Name"] for m in mounts if m["Destination"] == workdir.rstrip("/")), workdir)


def _shell_in(kit: Kit) -> list[str]:
    return [f"{kit.path}/busybox", "sh"]

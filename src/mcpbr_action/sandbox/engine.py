"""One run's use of the engine: what it creates carries its label, and goes when it ends."""

import contextlib
import dataclasses
import math
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Mapping, Sequence
from weakref import WeakValueDictionary

import anyio
from docker.types import Mount

from mcpbr_action.config.settings import ResourcesConfig
from mcpbr_action.sandbox.client import Client, Gone
from mcpbr_action.sandbox.container import NAME_THE_LOOPBACK, Container, ContainerSpec
from mcpbr_action.sandbox.disk import GB
from mcpbr_action.sandbox.images import Images
from mcpbr_action.sandbox.interface import (
    BUSYBOX,
    RUNNER_IMAGE,
    SHARED_NETWORK,
    TOOLBOX,
    Build,
    Environment,
    ImageDefaults,
    Kit,
    Machine,
    Sandbox,
    Workspace,
)
from mcpbr_action.sandbox.leftovers import RUN_LABEL, remove_container, remove_run
from mcpbr_action.sandbox.lifeline import Lifeline
from mcpbr_action.sandbox.runner_image import find_runner_image
from mcpbr_action.util.errors import EngineLost, InfraError

_STAGE = "/kit"


class DockerEngine:
    """An `Engine`."""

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
            self._client, environ, say, self._free_disk, int(limits.keep_free_gb * GB), self.runner_image
        )
        self._limits = limits
        self._machine: Machine | None = None
        self._until_the_end = contextlib.AsyncExitStack()
        self._toolbox = Kit(self.runner_image, TOOLBOX)
        self._held: dict[Hashable, Container] = {}
        self._holding: dict[Hashable, anyio.Lock] = defaultdict(anyio.Lock)
        self._owners: WeakValueDictionary[str, Lifeline] = WeakValueDictionary()
        """By volume, the container that it lasts as long as."""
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

    async def defaults_of(self, image: str) -> ImageDefaults:
        return await self._images.defaults_of(image)

    async def prepare_toolbox(self) -> None:
        await self._mount(self._toolbox)

    async def provide(self, kit: Kit, fill: Callable[[Sandbox, str], Awaitable[None]]) -> None:
        if await self._images.exists(kit.image):
            # Filling its volume takes a while, which the first trial is then spared.
            with contextlib.suppress(InfraError):
                await self._mount(kit)
            return
        folder = _STAGE + kit.path
        async with self.sandbox(Environment(self.runner_image, user="0", network="host")) as workshop:
            begun = await workshop.run(f"install -D -t {folder} {BUSYBOX}", timeout=120)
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
        self, environment: Environment, shell: Sequence[str], share_workdir: bool, join: Workspace | None
    ) -> AsyncIterator[Container]:
        await self._client.until_back()
        machine = await self.machine()
        limited = dataclasses.replace(
            environment,
            cpus=environment.cpus or self._limits.cpus or machine.container_cpus,
            memory_mb=environment.memory_mb or self._limits.memory_mb or machine.container_memory_mb,
        )
        with self._images.disk.using(environment.image):
            image = await self._images.get(environment.image)
            workdir = environment.workdir or image.workdir
            mounts = [self._volume(join.path, join.volume)] if join else []
            if share_workdir:
                workdir = "/workspace" if workdir == "/" else workdir
                # It has no name, so the engine removes it with the container.
                mounts.append(self._volume(workdir, ""))
            mounts += [await self._mount(kit) for kit in environment.kits]
            spec = ContainerSpec(limited, image, shell, workdir, mounts, self.run_id)
            async with self._container(spec, share_workdir, join) as container:
                yield container

    @contextlib.asynccontextmanager
    async def _container(
        self, spec: ContainerSpec, share_workdir: bool, workspace: Workspace | None
    ) -> AsyncIterator[Container]:
        client, name = self._client, spec.image.name
        self._used = True
        container_id, connection = await client.call(f"start a container of {name}", spec.start)
        lifeline = Lifeline(connection)
        try:
            if share_workdir:
                workspace = await client.call(
                    "find a container's volume", lambda api: spec.workspace(api, container_id)
                )
                self._owners[workspace.volume] = lifeline
            elif workspace and ((owner := self._owners.get(workspace.volume)) is None or owner.is_cut):
                raise EngineLost("The task's container stopped, and its workspace went with it.")
            container = Container(
                client,
                container_id,
                lifeline,
                name,
                spec.workdir,
                workspace,
                spec.shell,
                spec.as_root,
                lambda: self._show_alive(spec),
                (spec.environment.network or "").partition(SHARED_NETWORK)[2] or container_id,
            )
            if spec.lacks_hosts_file:
                named = await container.run(NAME_THE_LOOPBACK, timeout=120, brief=True)
                if named.exit_code:
                    raise InfraError(f"Could not write /etc/hosts in a container of {name}.", named.output)
            yield container
        except InfraError as error:
            # Whatever the symptom was, a new container may do better.
            if type(error) in (InfraError, Gone) and lifeline.is_cut:
                raise EngineLost(str(error), error.log) from None
            raise
        finally:
            # Without this, the lifeline and the last clean-up still remove it.
            with (
                anyio.CancelScope(shield=True),
                contextlib.closing(lifeline),
                contextlib.suppress(InfraError),
            ):
                if spec.environment.wait_for_removal:
                    await client.call("remove a container", lambda api: remove_container(api, container_id))

    async def close(self) -> None:
        with anyio.CancelScope(shield=True), contextlib.suppress(InfraError):
            await self._until_the_end.aclose()
            # Snapshots outlast a restart of the engine, so the clean-up waits for it, and has a second try.
            for _ in range(2 if self._used else 0):
                await self._client.until_back()
                with contextlib.suppress(EngineLost):
                    await self._client.call("clean up", lambda api: remove_run(api, self.run_id))
                    break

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
        return self._volume(kit.path, holder.workspace.volume, read_only=True)

    def _volume(self, path: str, name: str, *, read_only: bool = False) -> Mount:
        # The engine makes a new volume for a name that is gone, so each mount has the label.
        return Mount(path, name, read_only=read_only, no_copy=bool(name), labels={RUN_LABEL: self.run_id})

    async def _show_alive(self, like: ContainerSpec) -> None:
        for purpose, lock in list(self._holding.items()):
            async with lock:
                if self._is_held(purpose):
                    return
        await self._hold("a sign of life", Environment(like.image.name), like.shell)

    def _is_held(self, purpose: Hashable) -> bool:
        return purpose in self._held and not self._held[purpose].lifeline.is_cut

    async def _hold(
        self, purpose: Hashable, environment: Environment, shell: Sequence[str], *, share: bool = False
    ) -> Container:
        """One container for each purpose, which idles until the run ends or the engine restarts."""
        async with self._holding[purpose]:
            if not self._is_held(purpose):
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


def _shell_in(kit: Kit) -> list[str]:
    return [f"{kit.path}/busybox", "sh"]

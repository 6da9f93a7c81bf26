"""The steps of the check. The package is packed and installed during the sweep, and started after it."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress
from dataclasses import replace
from functools import partial

import anyio

from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.package.npm import npm_package
from mcpbr_action.checks.package.published import Published
from mcpbr_action.checks.package.pypi import pypi_package
from mcpbr_action.checks.package.visit import faults_of
from mcpbr_action.checks.package.workshop import Broken, Missed, Skipped, Workshop, open_workshop
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.config.toolchain.files import Files
from mcpbr_action.config.without_secrets import WithoutSecrets
from mcpbr_action.record.package import Package, PackageFault, Release
from mcpbr_action.record.run import Run
from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.server.container_host import ContainerHost
from mcpbr_action.server.launcher import Server
from mcpbr_action.server.sealed_host import SealedHost
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError

_MOST_SUSPECTS = 3
_INTO_THE_CHECKOUT = ("PYTHONPATH", "NODE_PATH")

_Examine = Callable[[Environment], Awaitable[list[PackageFault]]]


class PackageTrial:
    def __init__(
        self, host: ContainerHost, published: Published, server: WithoutSecrets, earlier: Package | None
    ) -> None:
        self._host = host
        self._published = published
        self._server = server
        self._earlier = earlier
        self._package = Package(name=published.name, registry=published.registry)
        self._installed: Environment | None = None
        self._prepared = anyio.Event()

    async def prepare(self, may_reuse: bool) -> None:
        package, earlier = self._package, self._earlier
        with self._outcome_noted():
            if obstacle := self._published.obstacle:
                raise Skipped(obstacle)
            async with self._workshop(await self._built()) as workshop:
                package.digest = await workshop.pack(with_last_step=False)
                if may_reuse and earlier and earlier.works and earlier.digest == package.digest != "":
                    package.outcome = "unchanged"
                else:
                    await workshop.install()
                    self._installed = await workshop.saved()
        self._prepared.set()

    async def result(self, sealed: SealedHost, seen: Observations) -> Package:
        """`seen` is what the probe saw of the checkout's server on that host."""
        await self._prepared.wait()
        package, examine = self._package, partial(self._faults, sealed, seen)
        with self._outcome_noted():
            if self._installed:
                package.faults = await examine(self._installed)
            if package.faults and self._published.last_step:
                await self._try_with_last_step(examine)
            if package.faults and self._installed:
                await self._hold_back_releases(self._installed, examine)
        if package.was_tried and package.faults:
            package.outcome = "broken"
        return package if package.was_tried else package.model_copy(update={"faults": []})

    async def _try_with_last_step(self, examine: _Examine) -> None:
        """It may make what is missing. If it fails, as tests do without their keys, it shows nothing."""
        with suppress(Broken):
            async with self._workshop(await self._built()) as workshop:
                await workshop.pack(with_last_step=True)
                await workshop.install()
                self._installed = await workshop.saved()
            # The digest was taken without what this step makes.
            self._package.faults, self._package.digest = await examine(self._installed), ""

    async def _hold_back_releases(self, installed: Environment, examine: _Examine) -> None:
        """They are to blame if it works with the checkout's versions. One may be enough."""
        package = self._package

        async def faults_with(held_back: Sequence[Release]) -> list[PackageFault]:
            with suppress(Broken, Skipped):
                async with self._workshop(installed) as workshop:
                    await workshop.install(held_back)
                    older = await workshop.saved()
                return await examine(older)
            return package.faults

        async with self._workshop(installed) as workshop:
            releases = await workshop.releases()
        if not releases:
            return
        if left := await faults_with(releases):
            # A release that breaks the base too must not hide a file that this change left out.
            known = {fault.subject for fault in package.faults}
            package.faults += [fault for fault in left if fault.subject not in known]
            return
        log = "\n".join(fault.log for fault in package.faults)
        package.releases = sorted(releases, key=partial(_unlikelihood, log))
        # The blame is settled by now, and this only shortens the list.
        with suppress(Missed):
            for suspect in package.releases[:_MOST_SUSPECTS] if releases[1:] else ():
                if not await faults_with([suspect]):
                    package.releases = [suspect]
                    return

    async def _faults(
        self, sealed: SealedHost, seen: Observations, installed: Environment
    ) -> list[PackageFault]:
        config, redact = sealed.server.config, self._host.redact
        command, *args = self._published.argv(config.argv)
        env = {name: value for name, value in config.env.items() if name not in _INTO_THE_CHECKOUT}
        own = config.model_copy(update={"command": command, "args": args, "env": env})
        server = Server(own, replace(sealed, environment=installed), redact)
        return await faults_of(server, Server(config, sealed, redact), seen)

    async def _built(self) -> Environment:
        return (await self._host.images.get(None)).environment

    def _workshop(self, environment: Environment) -> AbstractAsyncContextManager[Workshop]:
        return open_workshop(environment, self._host, self._published, self._server)

    @contextmanager
    def _outcome_noted(self) -> Iterator[None]:
        package = self._package
        try:
            yield
        except Broken as broken:
            package.faults = [broken.fault]
        except Skipped as reason:
            tried_before = self._earlier and self._earlier.was_tried
            package.outcome, package.reason = "missed" if tried_before else "skipped", str(reason)
        except Missed as reason:
            package.outcome, package.reason = "missed", str(reason)
        except InfraError as error:
            package.outcome, package.reason = "missed", f"of trouble with its container ({error})"


@asynccontextmanager
async def package_trial(
    host: ContainerHost, server: WithoutSecrets, settings: ChecksConfig, reference: Run | None
) -> AsyncIterator[PackageTrial | None]:
    """Begins in the background, once the server is built. None if there is no package to try."""
    published = await anyio.to_thread.run_sync(published_by, host) if settings.package else None
    if published is None:
        yield None
        return
    trial = PackageTrial(
        host, published, server, reference.checks.package if reference and reference.checks else None
    )
    async with plain_task_group() as tasks:
        tasks.start_soon(trial.prepare, settings.package != "always")
        yield trial
        tasks.cancel_scope.cancel()


def published_by(host: ContainerHost) -> Published | None:
    config, checkout = host.config, host.images.checkout
    # What a Dockerfile or a ready image starts is not the project's copy, unless a build makes it so.
    if (config.dockerfile or config.image) and not config.build:
        return None
    files = Files(checkout.path("."), checkout.top, "as it is", in_container=True)
    return npm_package(files, config.argv) or pypi_package(files, config.argv, config.build or "")


def _unlikelihood(log: str, release: Release) -> tuple[bool, bool]:
    is_named = release.name in log or release.name.replace("-", "_") in log
    return release.checkout.partition(".")[0] == release.fresh.partition(".")[0], not is_named

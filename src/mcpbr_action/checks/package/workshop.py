"""Packing and installing. Both run the project's code, so they get a container and the seal's dummies."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from posixpath import normpath
from shlex import quote

from mcpbr_action.checks.package.published import ANOTHER_COMMAND, FOLDER, PACKED, Published
from mcpbr_action.checks.package.symptoms import fault_of
from mcpbr_action.config.without_secrets import WithoutSecrets
from mcpbr_action.record.package import PackageFault, Release, Stage
from mcpbr_action.sandbox.interface import BUSYBOX, Environment, Sandbox
from mcpbr_action.server.blame import fault_or_outage
from mcpbr_action.server.commands import build_variables, placeholders
from mcpbr_action.server.container_host import ContainerHost
from mcpbr_action.server.image import SCRATCH
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import digest

_OWN_SCRIPT_SECONDS = 120
# By default npm takes over a minute to give up on a registry.
_VARIABLES = {
    "npm_config_fetch_retry_mintimeout": "500",
    "npm_config_fetch_retry_maxtimeout": "5000",
    "npm_config_update_notifier": "false",
}
# Of prose only the presence counts. A wheel's METADATA holds the README, and its RECORD that file's hash.
_DIGEST = f"""
for folder in {PACKED}/*; do
    mkdir $folder/open; cd $folder/open
    if [ -e ../0.tgz ]; then tar -xzf ../0.tgz; else unzip -q ../*.whl; fi
    find . | sort
    find . -type f ! -name '*.md' ! -name METADATA ! -name RECORD -exec sha256sum {{}} + | sort
    find . -name METADATA -exec grep -E '^(Requires|Provides)-' {{}} +
    cd /; rm -r $folder/open
done | sha256sum
"""
_REFUSED = ("npm error code E401", "npm error code E403", "401 Unauthorized", "403 Forbidden")


class Skipped(Exception):
    """The package cannot be tried here. The message says why, as a clause."""


class Missed(Exception):
    """It could not be tried this time. The message says why, as a clause."""


class Broken(Exception):
    def __init__(self, fault: PackageFault) -> None:
        self.fault = fault


@dataclass(frozen=True)
class Workshop:
    """One container."""

    container: Sandbox
    environment: Environment
    host: ContainerHost
    published: Published
    server: WithoutSecrets

    async def pack(self, *, with_last_step: bool) -> str:
        """Returns a digest of what was packed."""
        program = self.published.installer
        script = f"command -v {program} && mkdir -p -m 777 {FOLDER} {PACKED}"
        if (await self.container.run(script, timeout=_OWN_SCRIPT_SECONDS, user="0", brief=True)).exit_code:
            raise Skipped(f"the server's image has no `{program}`")
        if files := self.server.files:
            workdir = self.container.workdir
            await self.container.write({normpath(f"{workdir}/{name}"): data for name, data in files.items()})
        if with_last_step:
            await self._run("pack", self.published.last_step)
        await self._run("pack", self.published.packing)
        held = await self._printed(f"{BUSYBOX} sh -c {quote(_DIGEST)}")
        return digest(held.hex(), self.server.config.argv, self.published.installing([])) if held else ""

    async def install(self, held_back: Sequence[Release] = ()) -> None:
        await self._run("install", self.published.installing(held_back))

    async def releases(self) -> list[Release]:
        """After an install."""
        checkout, fresh = self.published.versions(*[await self._printed(s) for s in self.published.listings])
        return [
            Release(name=name, checkout=checkout[name], fresh=version)
            for name, version in fresh.items()
            if checkout.get(name) not in (None, "", version)
        ]

    async def saved(self) -> Environment:
        return replace(self.environment, image=await self.container.snapshot())

    async def _run(self, stage: Stage, script: str) -> None:
        config = self.server.config
        seconds, env = (
            config.build_timeout_ms / 1000,
            build_variables(config, placeholders(None, None, SCRATCH)),
        )
        result = await self.container.run(f"set -e\n{script}", timeout=seconds, env=_VARIABLES | env)
        if result.exit_code == 0:
            return
        log = self.host.redact(result.output)
        if stage == "pack" and result.exit_code == ANOTHER_COMMAND:
            raise Skipped("its `bin` is not the file that starts the server")
        if result.timed_out:
            raise Missed(f"it did not {stage} within {seconds:g} s (`build_timeout_ms`)")
        if isinstance(fault_or_outage("", log), InfraError):
            raise Missed(fault_of(stage, "a package registry did not answer", log).what)
        if any(words in log for words in _REFUSED):
            raise Skipped("its registry wants a credential")
        raise Broken(fault_of(stage, f"cannot be {stage}ed", log))

    async def _printed(self, script: str) -> bytes:
        result = await self.container.run(f"({script}) 2>/dev/null", timeout=_OWN_SCRIPT_SECONDS)
        return b"" if result.exit_code else result.data


@asynccontextmanager
async def open_workshop(
    environment: Environment, host: ContainerHost, published: Published, server: WithoutSecrets
) -> AsyncIterator[Workshop]:
    environment = replace(environment, network=host.images.build_network, toolbox=True)
    async with host.engine.sandbox(environment) as container:
        yield Workshop(container, environment, host, published, server)

"""Images: pulled when absent or built, once per run."""

import contextlib
import shlex
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import anyio
from docker import APIClient
from docker.utils import parse_repository_tag

from mcpbr_action.sandbox.buildkit import BuildKit
from mcpbr_action.sandbox.client import Client, Gone
from mcpbr_action.sandbox.disk import Disk
from mcpbr_action.sandbox.interface import Build, BuildFailed, ImageDefaults, LocalImage
from mcpbr_action.sandbox.logins import Logins
from mcpbr_action.sandbox.rate_limit import Backoff
from mcpbr_action.sandbox.runner_image import SHIPPED_BUILD, not_built, shipped_image, unobtainable
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import digest


@dataclass(frozen=True)
class Image:
    name: str
    workdir: str
    user: str


class Images:
    def __init__(
        self,
        client: Client,
        environ: Mapping[str, str],
        say: Callable[[str], None],
        free: Callable[[], Awaitable[int | None]],
        keep_free: int,
        runner_image: str,
    ) -> None:
        self._client = client
        self._say = say
        self._logins = Logins(environ, say)
        self._buildkit = BuildKit(client, self._logins, environ)
        self._backoff = Backoff(say)
        self._runner_image = runner_image
        self._once: Once[Image] = Once(lasting=BuildFailed)
        self.disk = Disk(free, self._remove, keep_free, indispensable=runner_image)

    async def get(self, source: str | Build) -> Image:
        return await self._once.get(source, lambda: self._obtain(source))

    async def exists(self, name: str) -> bool:
        try:
            await self._inspect(name)
        except Gone:
            return False
        return True

    async def defaults_of(self, name: str) -> ImageDefaults:
        config = (await self._details(name)).get("Config") or {}
        form, *test = (config.get("Healthcheck") or {}).get("Test") or ["NONE"]
        ports = (port.partition("/") for port in config.get("ExposedPorts") or ())
        return ImageDefaults(
            entrypoint=config.get("Entrypoint") or (),
            command=config.get("Cmd") or (),
            health_command=" ".join(test) if form == "CMD-SHELL" else shlex.join(test),
            ports=[int(number) for number, _, kind in ports if number.isdecimal() and kind in ("tcp", "")],
            volumes=sorted(config.get("Volumes") or ()),
            stop_signal=config.get("StopSignal") or "SIGTERM",
        )

    async def size_on_disk(self, name: str) -> int:
        """From the list, since on the containerd store an image's details count only its download."""
        image = (await self._details(name))["Id"]
        listed = await self._client.call("list its images", lambda api: api.images(), abandon=True)
        return max((int(each["Size"]) for each in listed if each["Id"] == image), default=0)

    async def make_of_folder(self, name: str, container_id: str, folder: str) -> None:
        """An image of that folder alone. It has no run's label, so it stays."""

        def copy(api: APIClient) -> str:
            archive, _ = api.get_archive(container_id, f"{folder}/.")
            return str(api.import_image_from_stream(archive, *parse_repository_tag(name)))

        log = await self._client.call(f"save the image {name}", copy)
        if not await self.exists(name):
            raise InfraError(f"Docker could not save the image {name}.", log)

    async def _obtain(self, source: str | Build) -> Image:
        if isinstance(source, Build):
            return await self._inspect(await self._build(source))
        try:
            return await self._inspect(source)
        except Gone:
            if isinstance(source, LocalImage):
                raise InfraError(
                    f"The engine has no image {source}, and `use_prebuilt_images: false` forbids pulling it; "
                    "build it under that name, or allow the pull."
                ) from None
        if source == shipped_image():
            return await self._build_shipped(source)
        async with self.disk.room_for(source):
            self._say(f"Pulling {source}")
            try:
                await self._backoff.retry(lambda: self._pull(source))
            except InfraError as refusal:
                raise (unobtainable(source, refusal) if source == self._runner_image else refusal) from None
            self.disk.pulled(source, await self.size_on_disk(source))
            return await self._inspect(source)

    async def _build_shipped(self, name: str) -> Image:
        self._say("Building the runner image, which takes a few minutes the first time")
        try:
            built = await self._build(SHIPPED_BUILD)
        except InfraError as failure:
            raise not_built(failure) from None
        await self._client.call(
            f"name the image {name}", lambda api: api.tag(built, *parse_repository_tag(name))
        )
        return await self._inspect(name)

    async def _remove(self, name: str) -> None:
        self._once.forget(name)
        # Not forced: the engine refuses if anybody else has a container of it.
        with contextlib.suppress(InfraError):
            await self._client.call(f"remove {name}", lambda api: api.remove_image(name))

    async def _details(self, name: str) -> dict[str, Any]:
        return await self._client.call(
            f"find the image {name}",
            lambda api: dict(api.inspect_image(name)),  # type: ignore[no-untyped-call]
        )

    async def _inspect(self, name: str) -> Image:
        found = await self._details(name)
        config = found.get("Config") or {}
        return Image(name, config.get("WorkingDir") or "/", config.get("User") or "")

    async def _build(self, build: Build) -> str:
        # Tagged and not labelled: the layers stay, as the next run's cache.
        tag = f"mcpbr-action-build:{digest(str(build.context), build.dockerfile)}"
        await self._backoff.retry(lambda: self._buildkit.build(build, tag))
        # The id that the client reports is not the image's on the containerd store.
        return str((await self._details(tag))["Id"])

    async def _pull(self, name: str) -> None:
        login = await anyio.to_thread.run_sync(self._logins.for_image, name, abandon_on_cancel=True)
        await self._client.call(f"pull {name}", lambda api: _pull(api, name, login), abandon=True)


def _pull(api: APIClient, name: str, login: dict[str, Any]) -> None:
    repository, tag = parse_repository_tag(name)
    # A full disk or a refusal midway shows only in the progress stream.
    for event in api.pull(repository, tag or "latest", stream=True, decode=True, auth_config=login):
        if "error" in event:
            raise InfraError(f"Docker could not pull {name}: {event['error']}")

"""Images: pulled when absent or built, once per run."""

import contextlib
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

import anyio
from docker import APIClient
from docker.utils import parse_repository_tag
from docker.utils.build import exclude_paths

from mcpbr_action.sandbox import archives
from mcpbr_action.sandbox.client import Client, Gone
from mcpbr_action.sandbox.disk import Disk
from mcpbr_action.sandbox.interface import Build, BuildFailed, LocalImage
from mcpbr_action.sandbox.runner_image import SHIPPED_BUILD, not_built, shipped_image, unobtainable
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.files import read_text
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.text import clip, one_line


@dataclass(frozen=True)
class Image:
    name: str
    workdir: str
    user: str
    size: int


class Images:
    def __init__(
        self,
        client: Client,
        say: Callable[[str], None],
        free: Callable[[], Awaitable[int | None]],
        keep_free: int,
        runner_image: str,
    ) -> None:
        self._client = client
        self._say = say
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
                await self._client.call(f"pull {source}", lambda api: _pull(api, source), abandon=True)
            except InfraError as refusal:
                raise (unobtainable(source, refusal) if source == self._runner_image else refusal) from None
            image = await self._inspect(source)
            self.disk.pulled(source, image.size)
        return image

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

    async def _inspect(self, name: str) -> Image:
        found = await self._client.call(
            f"find the image {name}",
            lambda api: api.inspect_image(name),  # type: ignore[no-untyped-call]
        )
        config = found.get("Config") or {}
        return Image(name, config.get("WorkingDir") or "/", config.get("User") or "", found.get("Size") or 0)

    async def _build(self, build: Build) -> str:
        with anyio.move_on_after(build.timeout):
            return await self._client.call(
                f"build {build.dockerfile}", lambda api: _build(api, build), abandon=True
            )
        raise _too_slow(build)


def _pull(api: APIClient, name: str) -> None:
    repository, tag = parse_repository_tag(name)
    # A full disk or a refusal midway shows only in the progress stream.
    for event in api.pull(repository, tag or "latest", stream=True, decode=True):
        if "error" in event:
            raise InfraError(f"Docker could not pull {name}: {event['error']}")


def _build(api: APIClient, build: Build) -> str:
    deadline, log, image = time.monotonic() + build.timeout, "", ""
    with archives.of_folder(build.context, ".", _outside_context(build)) as context:
        events = api.build(
            fileobj=context,
            custom_context=True,
            dockerfile=build.dockerfile,
            # Tagged and not labelled: the layers stay, as the next run's cache.
            tag=f"mcpbr-action-build:{digest(str(build.context), build.dockerfile)}",
            network_mode=build.network,
            target=build.target,
            rm=True,
            forcerm=True,
            use_config_proxy=False,
            decode=True,
        )
        for event in events:
            log = clip(log + event.get("stream", ""), 20_000)
            image = event.get("aux", {}).get("ID", image)
            if "error" in event:
                cause = one_line(event["error"])
                kind = BuildFailed if _is_the_dockerfiles(event["error"], log) else InfraError
                raise kind(f"{build.context.name}/{build.dockerfile} did not build: {cause}", log)
            if time.monotonic() > deadline:
                raise _too_slow(build)
    return image


def _is_the_dockerfiles(error: str, log: str) -> bool:
    """In any stage's FROM the trouble is the registry's, and a full disk is the engine's."""
    steps = re.findall(r"(?m)^Step \d+/\d+ : (\w+)", log)
    pulling = "--->" not in log or (bool(steps) and steps[-1].upper() == "FROM")
    return not pulling and "no space left on device" not in error


def _too_slow(build: Build) -> BuildFailed:
    return BuildFailed(f"{build.context.name}/{build.dockerfile} did not build within {build.timeout:g} s.")


def _outside_context(build: Build) -> archives.LeaveOut:
    ignore_file = build.context / ".dockerignore"
    if not ignore_file.is_file():
        return build.leave_out
    lines = map(str.strip, read_text(ignore_file, ".dockerignore", errors="replace").splitlines())
    patterns = [line for line in lines if line and not line.startswith("#")]
    kept = {Path(name) for name in exclude_paths(str(build.context), patterns, build.dockerfile)}
    kept |= {parent for path in kept for parent in path.parents}
    return lambda path: (
        path.relative_to(build.context) not in kept or bool(build.leave_out and build.leave_out(path))
    )

"""Removing what a run has created, by its label."""

import contextlib
import time
from collections.abc import Mapping

import docker.errors
from docker import APIClient

from mcpbr_action.sandbox.client import Client

RUN_LABEL = "mcpbr-action.run"
# A container is created before it is started, and filling its volumes can take minutes.
_STARTING_SECONDS = 600


async def remove_leftovers(
    environ: Mapping[str, str], *, dry_run: bool = False, run_id: str | None = None
) -> list[str]:
    """Remove what dead runs left, or only what `run_id` did. Returns a line for each thing.

    A run's containers stop when its process ends, and it keeps one running for as long as it owns anything.
    """

    def remove(api: APIClient) -> list[str]:
        label = {"label": f"{RUN_LABEL}={run_id}" if run_id else RUN_LABEL}
        alive = _live_runs(api)
        things = [
            *(("container", c["Id"], c["Labels"]) for c in api.containers(all=True, filters=label)),
            *(("volume", v["Name"], v["Labels"]) for v in api.volumes(filters=label)["Volumes"] or []),
            *(("image", i["Id"].removeprefix("sha256:"), i["Labels"]) for i in api.images(filters=label)),
        ]
        # Asked twice, because a run may have begun or ended meanwhile.
        alive |= _live_runs(api)
        dead = [(kind, name, run) for kind, name, labels in things if (run := labels[RUN_LABEL]) not in alive]
        if not dry_run:
            for run in {run for _, _, run in dead}:
                remove_run(api, run)
        return [f"{kind} {name[:12]} of run {run}" for kind, name, run in dead]

    return await Client(environ).call("remove what earlier runs left", remove)


def _live_runs(api: APIClient) -> set[str]:
    return {
        container["Labels"][RUN_LABEL]
        for container in api.containers(all=True, filters={"label": RUN_LABEL})
        if container["State"] in ("running", "paused", "removing")
        or (container["State"] == "created" and time.time() - container["Created"] < _STARTING_SECONDS)
    }


def remove_container(api: APIClient, container_id: str) -> None:
    with contextlib.suppress(docker.errors.NotFound):
        try:
            api.remove_container(container_id, v=True, force=True)
        except docker.errors.APIError as error:
            if error.status_code != 409:
                raise
            # The engine's own removal got there first.
            api.wait(container_id, condition="removed", timeout=60)


def remove_run(api: APIClient, run_id: str) -> None:
    label = f"{RUN_LABEL}={run_id}"
    for container in api.containers(all=True, filters={"label": label}):
        remove_container(api, container["Id"])
    for volume in api.volumes(filters={"label": label})["Volumes"] or []:
        with contextlib.suppress(docker.errors.NotFound):
            api.remove_volume(volume["Name"], force=True)
    for image in api.images(filters={"label": label}):
        with contextlib.suppress(docker.errors.NotFound):
            api.remove_image(image["Id"], force=True)

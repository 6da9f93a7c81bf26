"""Which image servers and scenarios run in, unless they name their own."""

import re
import sys
from collections.abc import Mapping

import anyio

from mcpbr_action import __version__
from mcpbr_action.sandbox.client import IMAGE_PREFIX, Client
from mcpbr_action.util.errors import InfraError

PUBLISHED_IMAGE = f"ghcr.io/org/mcpbr-action:{__version__}"


async def find_runner_image(environ: Mapping[str, str]) -> str:
    """The one that is named, else the one that this program runs in, else this version's published one."""
    return environ.get("MCPBR_ACTION_IMAGE") or await _own_image(environ) or PUBLISHED_IMAGE


def unobtainable(image: str, cause: InfraError) -> InfraError:
    return InfraError(
        f"The runner image {image} is not on the engine and cannot be pulled; run `docker build -t "
        "mcpbr-action .` in a clone of mcpbr-action, and set MCPBR_ACTION_IMAGE=mcpbr-action.",
        log=str(cause),
    )


async def _own_image(environ: Mapping[str, str]) -> str | None:
    if sys.prefix != IMAGE_PREFIX:
        return None
    # Docker mounts this file from the container's own folder. The host name itself can be anything.
    mounts = await anyio.Path("/proc/self/mountinfo").read_text(errors="replace")
    if not (found := re.search(r"/([0-9a-f]{64})/(?:userdata/)?hostname /etc/hostname ", mounts)):
        return None
    try:
        own = await Client(environ).call("find this container", lambda api: api.inspect_container(found[1]))
    except InfraError:
        # Another engine runs this container. One that does not answer says so when it is first needed.
        return None
    return str(own["Image"])

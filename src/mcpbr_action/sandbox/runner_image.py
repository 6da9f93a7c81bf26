"""Which image is the runner's. No name in a registry is assumed, as anybody might publish under it."""

import re
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import anyio

from mcpbr_action.sandbox.client import IMAGE_PREFIX, Client
from mcpbr_action.sandbox.interface import Build
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import digest

_PACKAGE = Path(__file__).parents[1]
# A wheel has these files in the package. An editable install has them at the top of the clone.
_RECIPE = _PACKAGE / "recipe" if (_PACKAGE / "recipe").is_dir() else _PACKAGE.parents[1]
_RECIPE_FILES = (
    "Dockerfile",
    "requirements/bootstrap.txt",
    "requirements/poetry.txt",
    "scripts/first-use/compiler",
    "scripts/first-use/poetry",
)
# The release writes its image's name here.
_PUBLISHED_AS = Path(sys.prefix, "published-as")

SHIPPED_BUILD = Build(_RECIPE, timeout=1800, network="host", target="toolchains")


async def find_runner_image(environ: Mapping[str, str]) -> str:
    """The one that is named, else the one that this program runs in, else one to build."""
    return environ.get("MCPBR_ACTION_IMAGE") or await _own_image(environ) or shipped_image()


@cache
def shipped_image() -> str:
    """The name for the result of `SHIPPED_BUILD`."""
    texts = [(_RECIPE / name).read_text(encoding="utf-8") for name in _RECIPE_FILES]
    return f"mcpbr-action-toolchains:{digest(*texts)}"


def unobtainable(image: str, cause: InfraError) -> InfraError:
    return InfraError(
        f"The runner image {image} is not on the engine and cannot be pulled; run `docker build -t "
        "mcpbr-action .` in a clone of mcpbr-action, and set MCPBR_ACTION_IMAGE=mcpbr-action.",
        log=str(cause),
    )


def not_built(cause: InfraError) -> InfraError:
    """Never a `BuildFailed`, which would be held against the server."""
    return InfraError(
        "The runner image could not be built; try again, or name a ready one in MCPBR_ACTION_IMAGE.",
        log=f"{cause.log}\n{cause}".strip(),
    )


async def _own_image(environ: Mapping[str, str]) -> str | None:
    if sys.prefix != IMAGE_PREFIX:
        return None
    return await _image_of_this_container(environ) or (await anyio.Path(_PUBLISHED_AS).read_text()).strip()


async def _image_of_this_container(environ: Mapping[str, str]) -> str | None:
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

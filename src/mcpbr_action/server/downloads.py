"""Makes `npx` and `uvx` download once per run.

After the first handshake, their caches are copied out of that server's container into a clean one, which
becomes the image for later starts. Nothing else that the server wrote comes along.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

import anyio

from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import BUSYBOX, Sandbox
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.secrets import Redactor

CACHED_ENV = {"npm_config_prefer_offline": "true", "npm_config_update_notifier": "false"}

_COPY_SECONDS = 600
_DOWNLOADER = re.compile(r"(^|[\s/;&])(npx|npm exec|uvx|uv)(\s|$)")
_PLAIN_PACKAGE = re.compile(r"\w[\w.-]*((==|@)\d[\w.]*)?")

_UV_CACHE = '"${UV_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/uv}"'
_PACK = f"""
npm=${{npm_config_cache:-$HOME/.npm}}
set --
for path in "$npm/_cacache" "$npm/_npx" {_UV_CACHE} "${{XDG_DATA_HOME:-$HOME/.local/share}}/uv" uv.lock; do
    if [ -e "$path" ]; then set -- "$@" "$({BUSYBOX} realpath "$path")"; fi
done
[ $# = 0 ] || exec {BUSYBOX} tar -c "$@"
"""
# An editable build may write into the project, which is not copied, so each start has to repeat it.
_UNPACK = f"{BUSYBOX} tar -x -C / && {BUSYBOX} rm -rf {_UV_CACHE}/sdists-v*/editable"


def may_download(argv: Sequence[str]) -> bool:
    return _DOWNLOADER.search(" ".join(argv)) is not None


def downloads_itself(config: ServerConfig) -> bool:
    """Whether a first start fetches packages, and has a network to fetch them over."""
    return config.network != "none" and may_download(config.argv)


def from_cache(argv: Sequence[str]) -> list[str]:
    """uv cannot merely prefer its cache, so only a command that is sure to work offline is told to."""
    command, *args = argv
    if PurePosixPath(command).name == "uvx" and args and _PLAIN_PACKAGE.fullmatch(args[0]):
        return [command, "--offline", *args]
    return list(argv)


async def copy_caches(source: Sandbox, target: Sandbox, env: Mapping[str, str], redact: Redactor) -> None:
    with anyio.move_on_after(_COPY_SECONDS):
        async with (
            source.spawn([BUSYBOX, "sh", "-c", _PACK], env=env) as pack,
            target.spawn([BUSYBOX, "sh", "-c", _UNPACK], env=env) as unpack,
        ):
            copied = False
            while data := await pack.receive():
                copied = True
                with suppress(BrokenPipeError):  # Its exit status says why.
                    await unpack.send(data)
            await unpack.close_input()
            if await pack.wait() == 0 and (not copied or await unpack.wait() == 0):
                return
            raise InfraError("Could not keep the server's downloads.", redact(pack.stderr + unpack.stderr))
    raise InfraError(f"Keeping the server's downloads took more than {_COPY_SECONDS} s.")

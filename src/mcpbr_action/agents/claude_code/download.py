"""Getting the CLI onto the engine, where it stays as an image for later runs."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import anyio

from mcpbr_action.sandbox.interface import Engine, Kit, Sandbox
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import InfraError, RunAborted
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.secrets import Redactor

FOLDER = "/opt/mcpbr-claude-code"
TESTED_VERSION = "2.1.358"
# For x64 and arm64. npm checks any other version against the hash that the registry gives.
_TESTED_HASHES = (
    "sha512-hJzq7K+oWwLZAe6VlpCAvk2WE3ZQKybzSveBE3a+9VD5ICQHkoc+J5wu1aiabJuTafMImHES9i9CQYI6LfF1KA==",
    "sha512-Ygp6cwBQruDgABJMGuNqU9vzBke06TY2XnS6TWr+7LgQfiKSBwqrrTFmKCICdVQRZIw1+Z8OToxAMqvUq+caEg==",
)
_IMAGE = "mcpbr-action-claude-code"
_FETCH_SECONDS = 900
_FETCH = """set -e
mkdir -p /fetch && cd /fetch
package="@anthropic-ai/claude-code-linux-$(node -p process.arch)@$RELEASE"
npm pack --json --ignore-scripts --cache /fetch/cache --fetch-retries 2 --fetch-retry-mintimeout 1000 \
    --fetch-retry-maxtimeout 5000 "$package" >packed.json
tar -xzf ./*.tgz -C "$FOLDER" --strip-components 1 --no-same-owner package/claude package/LICENSE.md
"""
_NPM_VARIABLE = re.compile(r"npm_config_.*|(https?|no)_proxy", re.IGNORECASE)


class Download:
    def __init__(
        self, release: str, engine: Engine, environ: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        self._release, self._engine, self._environ, self._say = release, engine, environ, say
        self._once: Once[Kit] = Once(lasting=RunAborted)

    async def kit(self) -> Kit:
        return await self._once.get(None, self._obtain)

    async def _obtain(self) -> Kit:
        try:
            if ready := self._environ.get("MCPBR_CLAUDE_CODE"):
                return await self._from_file(Path(ready))
            kit = Kit(f"{_IMAGE}:{self._release}", FOLDER)
            await self._engine.provide(kit, self._fetch)
        except (InfraError, OSError) as error:
            raise RunAborted(
                f"Could not get Claude Code {self._release} ({str(error).rstrip('.')}); name a Linux build "
                "of it in MCPBR_CLAUDE_CODE, or set `agent_harness: builtin`.",
                error.log if isinstance(error, InfraError) else "",
            ) from None
        return kit

    async def _from_file(self, binary: Path) -> Kit:
        if not await anyio.Path(binary).is_file():
            raise InfraError(f"MCPBR_CLAUDE_CODE names {binary}, which is not a file")
        state = await anyio.Path(binary).stat()
        kit = Kit(f"{_IMAGE}:file-{digest(state.st_ino, state.st_size, state.st_mtime_ns)}", FOLDER)

        async def copy(workshop: Sandbox, folder: str) -> None:
            await workshop.upload(binary, f"{folder}/claude")
            await workshop.run(f"chmod 755 {folder}/claude", timeout=120)

        await self._engine.provide(kit, copy)
        return kit

    async def _fetch(self, workshop: Sandbox, folder: str) -> None:
        self._say(f"Fetching Claude Code {self._release}; the engine keeps it for later runs.")
        variables, files = await anyio.to_thread.run_sync(npm_settings, self._environ)
        await workshop.write(files)
        env = variables | {"RELEASE": self._release, "FOLDER": folder}
        done = await workshop.run(_FETCH, timeout=_FETCH_SECONDS, env=env)
        if done.exit_code:
            cause = f"npm took more than {_FETCH_SECONDS} s" if done.timed_out else "npm could not fetch it"
            raise InfraError(cause, Redactor(variables.values())(done.output))
        [packed] = json.loads(await workshop.read("/fetch/packed.json") or b"")
        if self._release == TESTED_VERSION and packed["integrity"] not in _TESTED_HASHES:
            raise InfraError("the registry's package does not have the published hash")


def npm_settings(environ: Mapping[str, str]) -> tuple[dict[str, str], dict[str, bytes]]:
    """The user's own settings as variables and files for a container. A project's .npmrc has no say."""
    variables = {
        name.lower() if name.lower().startswith("npm_") and "/" not in name else name: value
        for name, value in environ.items()
        if _NPM_VARIABLE.fullmatch(name)
    }
    default = Path(environ["HOME"], ".npmrc") if "HOME" in environ else None
    npmrc = _content(variables.pop("npm_config_userconfig", default))
    text = npmrc.decode("utf-8-sig", errors="replace")
    variables |= {name: environ[name] for name in re.findall(r"\$\{(\w+)", text) if name in environ}
    cafile = re.search(r"""(?m)^\s*cafile\s*=\s*["']?([^"'\r\n]+)""", text)
    contents = {
        "npm_config_userconfig": npmrc,
        "npm_config_cafile": _content(variables.pop("npm_config_cafile", cafile and cafile[1].strip())),
        "NODE_EXTRA_CA_CERTS": _content(environ.get("NODE_EXTRA_CA_CERTS")),
    }
    paths = {name: f"/settings/{name}" for name, content in contents.items() if content}
    return variables | paths, {path: contents[name] for name, path in paths.items()}


def _content(path: str | Path | None) -> bytes:
    """npm, too, passes over a file that is not there."""
    return Path(path).read_bytes() if path and Path(path).is_file() else b""

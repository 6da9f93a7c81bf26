"""A list of published servers, and installing each version into an image of its own."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from benchmarks.speed.measuring import say

_PREFIX = "/opt/server"
# No package runs code of its own before it is sealed.
_INSTALL = {
    "npm": f"npm install --prefix {_PREFIX} --cache /cache/npm --prefer-offline --ignore-scripts --no-audit"
    ' --no-fund --save-exact "$1@$2"',
    "pypi": f"export UV_CACHE_DIR=/cache/uv UV_LINK_MODE=copy; uv venv --python /usr/bin/python3 {_PREFIX}"
    f' && uv pip install --python {_PREFIX} --no-build --compile-bytecode "$1==$2"',
}
_COMMANDS = {"npm": f"{_PREFIX}/node_modules/.bin", "pypi": f"{_PREFIX}/bin"}


class Server(BaseModel):
    name: str
    ecosystem: Literal["npm", "pypi"]
    package: str
    versions: list[str]
    """Oldest first."""
    measured: str
    command: str
    args: list[str] = []
    env: dict[str, str] = {}
    """Dummies only."""


@dataclass(frozen=True)
class Release:
    server: Server
    version: str

    def __str__(self) -> str:
        return f"{self.server.name}@{self.version}"

    @property
    def image(self) -> str:
        return f"mcpbr-benchmark-{self.server.name}:{self.version}"


def read_list(path: Path) -> list[Server]:
    return TypeAdapter(list[Server]).validate_json(path.read_bytes())


def runner_image() -> str:
    return os.environ["MCPBR_ACTION_IMAGE"]


def install(release: Release, work: Path) -> Path:
    """The folder from which `mcpbr-action check` starts this release, with no download."""
    if subprocess.run(["docker", "image", "inspect", release.image], capture_output=True).returncode:
        _make_image(release, _starting_image(release, work), work / "cache")
    server = release.server
    settings = {
        "image": release.image,
        "command": f"{_COMMANDS[server.ecosystem]}/{server.command}",
        "args": server.args,
        "env": server.env,
        "network": "none",
    }
    folder = work / "configs" / str(release)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mcpbr.yaml").write_text(json.dumps({"mcp_server": settings}, indent=2))
    return folder


def _starting_image(release: Release, work: Path) -> str:
    """An npm release goes over the measured one, which saves unpacking the dependencies that they share."""
    measured = Release(release.server, release.server.measured)
    if release.server.ecosystem != "npm" or release == measured:
        return runner_image()
    install(measured, work)
    return measured.image


def _make_image(release: Release, start: str, cache: Path) -> None:
    """By committing a container, because a build could not share the download cache between versions."""
    say(f"Installing {release}")
    cache.mkdir(parents=True, exist_ok=True)
    script = ["sh", "-c", _INSTALL[release.server.ecosystem], "sh", release.server.package, release.version]
    with tempfile.TemporaryDirectory() as scratch:
        id_file = Path(scratch, "id")
        options = ["--cidfile", str(id_file), "--network", "host", "--volume", f"{cache}:/cache"]
        done = subprocess.run(["docker", "run", *options, "--entrypoint", "nice", start, *script])
        container = id_file.read_text()
    try:
        done.check_returncode()
        subprocess.run(["docker", "commit", container, release.image], check=True, capture_output=True)
    finally:
        subprocess.run(["docker", "rm", container], check=True, capture_output=True)

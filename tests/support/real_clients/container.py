"""Installs the real clients from npm, and runs one in a container that has no network.

MCPBR_TEST_CLIENTS=newest takes the newest release of each, in place of the locked one.
"""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import time
import uuid
from pathlib import Path

from tests.support.machine import setting

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
PINNED = json.loads((HERE / "package.json").read_text())["dependencies"]
NEWEST = os.environ.get("MCPBR_TEST_CLIENTS") == "newest"
HOME = "/tmp/home"
PORT = 8080
URL = f"http://127.0.0.1:{PORT}"
# The clients take about a gigabyte, and some tests copy the checkout.
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mcpbr-dev"


@functools.cache
def installed():
    """The folder `node_modules`. The newest releases are looked up again each day."""
    locked = hashlib.sha256((HERE / "package-lock.json").read_bytes()).hexdigest()[:12]
    folder = _CACHE / f"clients-{time.strftime('%F') if NEWEST else locked}"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "installed").open("a") as mark:
        fcntl.flock(mark, fcntl.LOCK_EX)
        if not mark.seek(0, 2):
            for name in ("package.json", "package-lock.json"):
                shutil.copy(HERE / name, folder)
            verb = ["install", *(f"{name}@latest" for name in PINNED)] if NEWEST else ["ci"]
            options = ["--ignore-scripts", "--no-audit", "--no-fund", "--os=linux", "--libc=glibc"]
            subprocess.run(["npm", *verb, *options], cwd=folder, check=True)
            mark.write("yes")
    return folder / "node_modules"


def version(package):
    return json.loads((installed() / package / "package.json").read_text())["version"]


def program(pattern):
    """Its path in the container. With no install scripts, only a platform's own package has the binary."""
    found = min(installed().glob(pattern), key=lambda path: len(str(path)))
    return f"/clients/node_modules/{found.relative_to(installed())}"


def run(commands, env, files, replies, closing):
    """The `status`, the `output`, and the `requests` with tools. The checkout is at /checkout."""
    plan = {"commands": commands, "env": {"HOME": HOME} | env, "files": files, "port": PORT}
    name = f"mcpbr-test-client-{uuid.uuid4().hex}"
    options = [f"--name={name}", "--network=none", "--workdir=/tmp/project", "--entrypoint=python3"]
    options += [f"--volume={installed()}:/clients/node_modules:ro", f"--volume={ROOT}:/checkout:ro"]
    stage = f"/checkout/{HERE.relative_to(ROOT)}/stage.py"
    try:
        done = subprocess.run(
            ["docker", "run", "--interactive", *options, setting("MCPBR_ACTION_IMAGE"), stage],
            input=json.dumps(plan | {"replies": replies, "closing": closing}),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    finally:
        subprocess.run(["docker", "rm", "--force", "--volumes", name], capture_output=True)
    return json.loads(done.stdout)

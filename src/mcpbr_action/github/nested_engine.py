"""An engine inside the runner container. It ends with the container, and takes all that it made along."""

import os
import re
import shlex
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.text import clip

START_SECONDS = 120
IMPORT_SECONDS = 900

_CGROUP = Path("/sys/fs/cgroup")
_LOG = Path("/run/nested-engine.log")
# 10.0.2.3 is where slirp4netns answers DNS queries.
_DAEMON = """
echo 'nameserver 10.0.2.3' >/run/resolv.conf
mount --bind /run/resolv.conf /etc/resolv.conf
mount --make-rshared /
exec dockerd --host "unix://$0"
"""


def name_inside(image: str) -> str:
    """The imported copy keeps the image's name, but it cannot keep a digest or an id."""
    return "mcpbr-action:runner" if re.search(r"[0-9a-f]{64}$", image) else image


def start_engine(socket: Path, image: str, image_variables: Mapping[str, str]) -> None:
    """Start an engine at `socket`, holding this container's own image as `image`."""
    print("Starting a nested Docker engine.", flush=True)
    _LOG.touch()
    try:
        _delegate_cgroups()
        # In a network namespace of its own, its bridge and firewall rules never touch the host's.
        daemon = _background(["unshare", "--net", "--mount", "sh", "-ec", _DAEMON, str(socket)])
        _await_answer(daemon)
        _connect(daemon.pid)
        _import_own_files(image, image_variables)
    except (OSError, subprocess.SubprocessError) as error:
        raise InfraError(
            "The nested Docker engine did not start; this runner may not allow one, so try `docker: host`.",
            clip(f"{_LOG.read_text(errors='replace')}\n{error}", 3_000),
        ) from None


def _background(argv: list[str], *files: int) -> subprocess.Popen[bytes]:
    with _LOG.open("ab") as log:
        return subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=files, start_new_session=True
        )


def _finish(argv: list[str], timeout: float = START_SECONDS) -> None:
    if status := _background(argv).wait(timeout):
        raise subprocess.CalledProcessError(status, argv[0])


def _delegate_cgroups() -> None:
    controllers = _CGROUP / "cgroup.controllers"
    if not controllers.exists():
        for mount in psutil.disk_partitions(all=True):
            if mount.fstype == "cgroup":
                _finish(["mount", "-o", "remount,bind,rw", mount.mountpoint])
        return
    # Version 2 lets a group hand controllers down only while it has no processes itself.
    (_CGROUP / "runner").mkdir()
    for pid in (_CGROUP / "cgroup.procs").read_text().split():
        (_CGROUP / "runner" / "cgroup.procs").write_text(pid)
    (_CGROUP / "cgroup.subtree_control").write_text(
        " ".join(f"+{name}" for name in controllers.read_text().split())
    )


def _await_answer(daemon: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while subprocess.run(["docker", "version"], capture_output=True, timeout=START_SECONDS).returncode:
        if daemon.poll() is not None:
            raise subprocess.CalledProcessError(daemon.returncode, "dockerd")
        if time.monotonic() > deadline:
            raise subprocess.TimeoutExpired("dockerd", START_SECONDS)
        time.sleep(0.2)


def _connect(pid: int) -> None:
    """Give the engine's namespace a way out through ordinary sockets, which needs no device on the host."""
    ready, signal = os.pipe()
    options = ["--configure", "--mtu=65520", "--disable-host-loopback", f"--ready-fd={signal}"]
    network = _background(["slirp4netns", *options, str(pid), "tap0"], signal)
    os.close(signal)
    with os.fdopen(ready, "rb") as pipe:
        if not pipe.read(1):
            raise subprocess.CalledProcessError(network.wait(), "slirp4netns")


def _import_own_files(image: str, variables: Mapping[str, str]) -> None:
    # Neither the mounts, which are the job's files, nor what was written since the start belong to it.
    paths = [mount.mountpoint for mount in psutil.disk_partitions(all=True)]
    mounted = [f"--exclude=.{path}" for path in paths if path != "/"]
    pack = ["tar", "-C", "/", "--create", "--one-file-system", "--anchored", "--no-wildcards", *mounted]
    pack += ["--wildcards", "--exclude=./run/*", "--exclude=./tmp/*", "."]
    settings = [f"--change=ENV {name}={shlex.quote(value)}" for name, value in variables.items()]
    load = ["docker", "import", *settings, "-", image]
    _finish(["bash", "-o", "pipefail", "-c", f"{shlex.join(pack)} | {shlex.join(load)}"], IMPORT_SECONDS)

"""Life inside the runner container: whose variables count, which engine, and which user."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from mcpbr_action.github import registry_logins
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.text import clip

SOCKET = Path("/run/docker.sock")

# What libraries read from the process itself, and is as true in the container as on the host.
_PORTABLE = re.compile(r"(?i:(https?|all|no)_proxy)|HF_(TOKEN|ENDPOINT)")
_NOT_FROM_THE_IMAGE = re.compile(rf"HOME|HOSTNAME|{_PORTABLE.pattern}")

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


@dataclass(frozen=True)
class RunnerContainer:
    environ: dict[str, str]
    """The job's variables, with those that are true in here in their place."""
    image_variables: dict[str, str]
    logins: dict[str, Any]

    def ready(self) -> None:
        """Provide the engine, then become the workspace's owner, so that the job can remove what we write."""
        if self.environ["INPUT_DOCKER"] == "nested":
            _start_engine(SOCKET, self.environ["MCPBR_ACTION_IMAGE"], self.image_variables)
        owner = Path(self.environ["GITHUB_WORKSPACE"]).stat()
        os.chown(self.environ["HOME"], owner.st_uid, owner.st_gid)
        os.setgroups([SOCKET.stat().st_gid] if SOCKET.exists() else [])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)
        registry_logins.store(self.logins, Path(self.environ["HOME"]))


def read_variables(written: bytes) -> dict[str, str]:
    """From the output of `env -0`. The host's engine is not at the same address in here."""
    return {name: value for name, value in _entries(written).items() if not name.startswith("DOCKER_")}


def _entries(written: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(entry).partition("=") for entry in written.split(b"\0") if entry)
    return {name: value for name, _, value in pairs}


def enter_container(job_variables: bytes) -> RunnerContainer:
    """Set this process's own variables, which libraries read, from the job's."""
    job = read_variables(job_variables)
    from_image = {
        name: value for name, value in os.environ.items() if not _NOT_FROM_THE_IMAGE.fullmatch(name)
    }
    os.environ.update({name: value for name, value in job.items() if _PORTABLE.fullmatch(name)})
    # The runner's user has no account here, and libraries look for its name and its home.
    os.environ.update(HOME=tempfile.mkdtemp(prefix="home-"), USER="runner", DOCKER_HOST=f"unix://{SOCKET}")
    environ = job | dict(os.environ)
    if job["INPUT_DOCKER"] == "nested":
        environ["MCPBR_ACTION_IMAGE"] = _name_inside(job["MCPBR_ACTION_IMAGE"])
    return RunnerContainer(environ, from_image, registry_logins.logins_in(_entries(job_variables)))


def _name_inside(image: str) -> str:
    """The imported copy keeps the image's name, but it cannot keep a digest or an id."""
    return "mcpbr-action:runner" if re.search(r"[0-9a-f]{64}$", image) else image


def _start_engine(socket: Path, image: str, image_variables: Mapping[str, str]) -> None:
    """Start an engine at `socket`, holding this container's own image as `image`.

    It ends with the container, and takes all that it made along.
    """
    if not shutil.which("dockerd"):
        raise UsageError("The slim image has no engine for `docker: nested`; use the image without `-slim`.")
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

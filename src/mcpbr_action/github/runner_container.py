"""Life inside the runner container: whose variables count, which engine, and which user."""

import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.github import nested_engine

SOCKET = Path("/run/docker.sock")

# What libraries read from the process itself, and is as true in the container as on the host.
_PORTABLE = re.compile(r"(?i:(https?|all|no)_proxy)|HF_(TOKEN|ENDPOINT)")
_NOT_FROM_THE_IMAGE = re.compile(rf"HOME|HOSTNAME|{_PORTABLE.pattern}")


@dataclass(frozen=True)
class RunnerContainer:
    environ: dict[str, str]
    """The job's variables, with those that are true in here in their place."""
    image_variables: dict[str, str]

    def ready(self) -> None:
        """Provide the engine, then become the workspace's owner, so that the job can remove what we write."""
        if self.environ["INPUT_DOCKER"] == "nested":
            nested_engine.start_engine(SOCKET, self.environ["MCPBR_ACTION_IMAGE"], self.image_variables)
        owner = Path(self.environ["GITHUB_WORKSPACE"]).stat()
        os.chown(self.environ["HOME"], owner.st_uid, owner.st_gid)
        os.setgroups([SOCKET.stat().st_gid] if SOCKET.exists() else [])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)


def enter_container(job_variables: bytes) -> RunnerContainer:
    """Set this process's own variables, which libraries read, from the job's."""
    pairs = (os.fsdecode(entry).partition("=") for entry in job_variables.split(b"\0") if entry)
    job = {name: value for name, _, value in pairs if not name.startswith("DOCKER_")}
    from_image = {
        name: value for name, value in os.environ.items() if not _NOT_FROM_THE_IMAGE.fullmatch(name)
    }
    os.environ.update({name: value for name, value in job.items() if _PORTABLE.fullmatch(name)})
    # The runner's user has no account here, and libraries look for its name and its home.
    os.environ.update(HOME=tempfile.mkdtemp(prefix="home-"), USER="runner", DOCKER_HOST=f"unix://{SOCKET}")
    environ = job | dict(os.environ)
    if job["INPUT_DOCKER"] == "nested":
        environ["MCPBR_ACTION_IMAGE"] = nested_engine.name_inside(job["MCPBR_ACTION_IMAGE"])
    return RunnerContainer(environ, from_image)

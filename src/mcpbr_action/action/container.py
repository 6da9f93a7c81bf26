"""Life inside the runner container: whose variables count, which engine, and which user."""

import os
import re
import tempfile
from pathlib import Path

from mcpbr_action.action import nested

SOCKET = Path("/run/docker.sock")

# What libraries read from the process itself, and is as true in the container as on the host.
_PORTABLE = re.compile(r"(?i:(https?|all|no)_proxy)|HF_(TOKEN|ENDPOINT)")
_NOT_FROM_THE_IMAGE = re.compile(rf"HOME|HOSTNAME|{_PORTABLE.pattern}")


class Container:
    def __init__(self, job_variables: bytes) -> None:
        pairs = (os.fsdecode(entry).partition("=") for entry in job_variables.split(b"\0") if entry)
        job = {name: value for name, _, value in pairs if not name.startswith("DOCKER_")}
        self._image_variables = {
            name: value for name, value in os.environ.items() if not _NOT_FROM_THE_IMAGE.fullmatch(name)
        }
        os.environ.update({name: value for name, value in job.items() if _PORTABLE.fullmatch(name)})
        # The runner's user has no account here, and libraries look for its name and its home.
        self._home = tempfile.mkdtemp(prefix="home-")
        os.environ.update(HOME=self._home, USER="runner", DOCKER_HOST=f"unix://{SOCKET}")
        self.environ = job | dict(os.environ)
        self._nested = job["INPUT_DOCKER"] == "nested"
        if self._nested:
            self.environ["MCPBR_ACTION_IMAGE"] = nested.name_inside(job["MCPBR_ACTION_IMAGE"])

    def ready(self) -> None:
        """Provide the engine, then become the workspace's owner, so that the job can remove what we write."""
        if self._nested:
            nested.start_engine(SOCKET, self.environ["MCPBR_ACTION_IMAGE"], self._image_variables)
        owner = Path(self.environ["GITHUB_WORKSPACE"]).stat()
        os.chown(self._home, owner.st_uid, owner.st_gid)
        os.setgroups([SOCKET.stat().st_gid] if SOCKET.exists() else [])
        os.setgid(owner.st_gid)
        os.setuid(owner.st_uid)

"""The blocking Docker SDK, kept off the event loop."""

import contextlib
import sys
import threading
from collections.abc import Callable, Mapping
from typing import TypeVar

import anyio
import docker
import docker.errors
import urllib3.exceptions
from docker import APIClient

from mcpbr_action.util.errors import EngineLost, InfraError, RunAborted

# Copying a large image's files into a volume, or committing them, can take minutes.
REQUEST_TIMEOUT = 600
RESTART_SECONDS = 60
IMAGE_PREFIX = "/opt/mcpbr-action"
"""Where the runner image has this program."""
_NO_FILES = "too many open files"

Result = TypeVar("Result")


class Gone(InfraError):
    """The engine has no such container, image or volume."""


class Client:
    def __init__(self, environ: Mapping[str, str], restart_seconds: float = RESTART_SECONDS) -> None:
        self._environ = dict(environ)
        self._restart_seconds = restart_seconds
        self._lost_at: float | None = None
        self._version: str | None = None
        self._per_thread = threading.local()
        self._threads = anyio.CapacityLimiter(256)

    async def call(
        self, doing: str, action: Callable[[APIClient], Result], *, abandon: bool = False
    ) -> Result:
        """Run `action` in a thread. What would leave a container behind must not be abandoned."""
        try:
            return await anyio.to_thread.run_sync(
                lambda: self._act(action), abandon_on_cancel=abandon, limiter=self._threads
            )
        except docker.errors.APIError as error:
            if _NO_FILES in str(error).lower():
                raise InfraError(_shortage("The Docker engine", "its limit"), log=str(error)) from None
            kind = Gone if isinstance(error, docker.errors.NotFound) else InfraError
            raise kind(f"Docker could not {doing}: {error.explanation or error}") from None
        # The SDK reads the progress of a pull straight from urllib3.
        except (docker.errors.DockerException, OSError, urllib3.exceptions.HTTPError) as error:
            # The SDK's layers keep the system's error only as text.
            if _NO_FILES in str(error).lower():
                raise InfraError(_shortage("mcpbr-action", "`ulimit -n`"), log=str(error)) from None
            if self._version and self._lost_at is None:
                self._lost_at = anyio.current_time()
            raise EngineLost(_silence(self._environ.get("DOCKER_HOST")), log=str(error)) from None

    async def until_back(self) -> None:
        """Wait for an engine that has answered before, so that its restart does not fail every trial."""
        while (lost_at := self._lost_at) is not None:
            with anyio.move_on_after(20), contextlib.suppress(InfraError):
                await self.call("answer", lambda api: api.ping(), abandon=True)
                self._lost_at = None
                return
            if anyio.current_time() - lost_at > self._restart_seconds:
                raise RunAborted(
                    f"The Docker engine went away and was not back within {self._restart_seconds:g} s; "
                    "start it, and go on with --resume."
                )
            await anyio.sleep(0.25)

    def _act(self, action: Callable[[APIClient], Result]) -> Result:
        # The SDK would keep a socket for each of a thread's last 25 addresses, open at the engine's end too.
        # Closing drops only those that are idle, and the client can be used again.
        with contextlib.closing(self._api()) as api:
            return action(api)

    def _api(self) -> APIClient:
        # The SDK makes no promise of thread safety.
        api: APIClient | None = getattr(self._per_thread, "api", None)
        if api is None:
            api = docker.from_env(environment=self._environ, version=self._version, timeout=20).api
            api.timeout = REQUEST_TIMEOUT
            self._version, self._per_thread.api = api.api_version, api
        return api


def _shortage(who: str, limit: str) -> str:
    return f"{who} ran out of open files; raise {limit}, or lower `max_concurrent`."


def _silence(host: str | None) -> str:
    if not host and sys.prefix == IMAGE_PREFIX:
        return (
            "This container cannot reach a Docker engine; "
            "add `-v /var/run/docker.sock:/var/run/docker.sock` to `docker run`, or set DOCKER_HOST."
        )
    return (
        f"The Docker engine does not answer at {host or 'its default socket'}; start it, or set DOCKER_HOST."
    )

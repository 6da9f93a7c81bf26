"""What the engine is asked for when a container starts."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import docker.errors
from docker import APIClient
from docker.types import LogConfig, Mount

from mcpbr_action.sandbox import lifeline
from mcpbr_action.sandbox.connection import Connection
from mcpbr_action.sandbox.images import Image
from mcpbr_action.sandbox.interface import Environment, Workspace
from mcpbr_action.sandbox.leftovers import RUN_LABEL, remove_container

MAX_PROCESSES = 4096
NAME_THE_LOOPBACK = r"printf '127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n' >/etc/hosts"


@dataclass(frozen=True)
class ContainerSpec:
    environment: Environment
    image: Image
    shell: Sequence[str]
    workdir: str
    mounts: list[Mount]
    run_id: str

    @property
    def as_root(self) -> bool:
        return (self.environment.user or self.image.user).partition(":")[0] in ("", "0", "root")

    @property
    def lacks_hosts_file(self) -> bool:
        """The engine's set-up of no network is nearly half of a start. All that it adds is /etc/hosts."""
        return self.environment.network == "none" and self.as_root

    def start(self, api: APIClient) -> tuple[str, Connection]:
        """The container's id, and the streams of its first process."""
        container_id = self._create(api)
        try:
            streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
            connection = Connection(api.attach_socket(container_id, streams))
            api.start(container_id)
        except docker.errors.APIError:
            remove_container(api, container_id)
            raise
        return container_id, connection

    def workspace(self, api: APIClient, container_id: str) -> Workspace:
        volumes = {m["Destination"]: m.get("Name") for m in api.inspect_container(container_id)["Mounts"]}
        return Workspace(volumes[self.workdir.rstrip("/")], self.workdir)

    def _create(self, api: APIClient) -> str:
        environment = self.environment
        made = api.create_container(
            self.image.name,
            entrypoint=list(self.shell),
            command=["-c", lifeline.PROGRAM],
            name=f"mcpbr-{uuid.uuid4().hex[:16]}",
            # The same in every container, so that output does not differ between trials.
            hostname=None if environment.network == "host" else "sandbox",
            network_disabled=self.lacks_hosts_file,
            user=environment.user,
            working_dir=self.workdir,
            environment=dict(environment.env),
            labels={RUN_LABEL: self.run_id},
            stdin_open=True,
            healthcheck={"test": ["NONE"]},
            # The SDK would otherwise copy proxy settings, with their passwords, from ~/.docker.
            use_config_proxy=False,
            host_config=api.create_host_config(
                auto_remove=True,
                network_mode=environment.network,
                mounts=self.mounts,
                pids_limit=MAX_PROCESSES,
                mem_limit=environment.memory_mb * 2**20 if environment.memory_mb else None,
                # Unlike nano_cpus, a quota may exceed the machine's cores.
                cpu_quota=int(environment.cpus * 100_000) if environment.cpus else None,
                log_config=LogConfig(type="none"),
            ),
        )
        return str(made["Id"])

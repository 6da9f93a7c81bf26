import uuid

import docker
import pytest

from tests.support.machine import docker_environ


@pytest.fixture(scope="module")
def network():
    client = docker.from_env(environment=docker_environ())
    made = client.networks.create(f"mcpbr-test-{uuid.uuid4().hex[:8]}", internal=True)
    yield made.name
    made.remove()
    client.close()

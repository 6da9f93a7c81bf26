"""What the tests take from the machine: its engine and its images, and nothing else."""

import os

import docker
import pytest


def setting(name):
    if name not in os.environ:
        pytest.fail(f'{name} is not set. Use scripts/test, or eval "$(scripts/engine env)" after it.')
    return os.environ[name]


def docker_environ():
    names = ("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")
    found = {name: os.environ[name] for name in names if name in os.environ}
    return found | {"MCPBR_ACTION_IMAGE": setting("MCPBR_ACTION_IMAGE")}


def leftovers(run_id):
    """The containers, volumes and images that still carry a run's label."""
    api = docker.from_env(environment=docker_environ()).api
    filters = {"label": f"mcpbr-action.run={run_id}"}
    return [
        *api.containers(all=True, filters=filters),
        *(api.volumes(filters=filters)["Volumes"] or []),
        *api.images(filters=filters),
    ]

import uuid

import docker
import pytest

from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.sandbox.leftovers import remove_leftovers
from tests.support.machine import docker_environ, leftovers

pytestmark = pytest.mark.anyio


async def test_what_a_dead_run_left_is_removed(base_image):
    run_id, api = uuid.uuid4().hex, docker.from_env(environment=docker_environ()).api
    labels = {"mcpbr-action.run": run_id}
    container = api.create_container(base_image, ["true"], labels=labels, network_disabled=True)
    api.start(container)
    api.wait(container)
    api.commit(container)
    api.create_volume(labels=labels)
    listed = await remove_leftovers(docker_environ(), run_id=run_id, dry_run=True)
    assert [line.split()[0] for line in listed] == ["container", "volume", "image"]
    assert len(leftovers(run_id)) == 3
    assert await remove_leftovers(docker_environ(), run_id=run_id) == listed
    assert leftovers(run_id) == []


async def test_a_live_run_keeps_its_things_even_between_trials(engine, base_image):
    async with engine.sandbox(Environment(base_image)) as sandbox:
        snapshot = await sandbox.snapshot()
    assert await remove_leftovers(docker_environ(), run_id=engine.run_id) == []
    async with engine.sandbox(Environment(snapshot)) as sandbox:
        assert (await sandbox.run("true", timeout=60)).exit_code == 0

import anyio
import docker
import pytest

from mcpbr_action.config.settings import ResourcesConfig
from mcpbr_action.sandbox.disk import GB, Disk
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import TOOLBOX, Environment, Machine
from mcpbr_action.util.errors import InfraError
from tests.support.machine import docker_environ

pytestmark = pytest.mark.anyio


async def test_only_images_that_this_run_pulled_and_is_done_with_make_room(runner_image, registry, tmp_path):
    api, environ = (
        docker.from_env(environment=docker_environ()).api,
        docker_environ() | registry.log_in(tmp_path),
    )
    async with open_engine(environ) as other, other.sandbox(Environment(runner_image)) as box:
        shell = await box.read(f"{TOOLBOX}/busybox", limit=10_000_000)
        theirs, done, busy, last = (registry.add({"bin/sh": shell}) for _ in range(4))
        await other.image(theirs)
    async with open_engine(environ, limits=ResourcesConfig(keep_free_gb=1e9)) as tight:
        for name in (theirs, done):
            async with tight.sandbox(Environment(name)):
                pass
        async with tight.sandbox(Environment(busy)):
            await tight.image(last)
        assert [bool(api.images(name)) for name in (theirs, done, busy, last)] == [True, False, True, True]
        async with tight.sandbox(Environment(done)) as again:
            assert (await again.run("echo pulled again", timeout=60)).output == "pulled again\n"


@pytest.mark.parametrize(("capacity", "finished"), [(9, 5), (6, 5), (1, 0)])
async def test_five_large_images_pass_through_a_small_disk(capacity, finished):
    present, done, refusals = set(), [], []

    async def free():
        return (capacity - 4 * len(present)) * GB

    async def remove(name):
        present.remove(name)

    async def trial(name):
        with disk.using(name):
            try:
                async with disk.room_for(name):
                    present.add(name)
                    disk.pulled(name, 4 * GB)
            except InfraError as error:
                refusals.append(str(error))
                return
            await anyio.sleep(0.01)
            assert name in present
            assert await free() > 0
            done.append(name)

    disk = Disk(free, remove, 4 * GB)
    async with anyio.create_task_group() as trials:
        for number in range(5):
            trials.start_soon(trial, f"image-{number}")
    assert len(done) == finished
    assert ["1.0 GB free" in refusal for refusal in refusals] == [True] * (5 - finished)


async def test_a_container_past_its_memory_is_stopped_there(base_image):
    limits = ResourcesConfig(memory_mb=64, cpus=0.5)
    async with (
        open_engine(docker_environ(), limits=limits) as engine,
        engine.sandbox(Environment(base_image)) as box,
    ):
        given = docker.from_env(environment=docker_environ()).api.inspect_container(box.id)["HostConfig"]
        greedy = await box.run("head -c 300M /dev/zero | tail -n 1 | wc -c", timeout=120)
    assert (given["Memory"], given["CpuQuota"], given["PidsLimit"]) == (64 * 2**20, 50_000, 4096)
    assert str(300 * 2**20) not in greedy.output


@pytest.mark.parametrize(
    ("cpus", "memory_mb", "trials"), [(2, 7000, 4), (4, 16000, 8), (16, 3000, 2), (1, 900, 1)]
)
def test_concurrency_follows_the_machine(cpus, memory_mb, trials):
    assert Machine(cpus, memory_mb).concurrency == trials

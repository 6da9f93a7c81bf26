import gzip
import hashlib
import io
import json
import tarfile
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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

MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"


def sha(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def registry_of(shell, architecture):
    """A registry on loopback in which every name is an image of its own, with nothing but a shell."""
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        entry = tarfile.TarInfo("bin/sh")
        entry.size, entry.mode = len(shell), 0o755
        archive.addfile(entry, io.BytesIO(shell))
    layer = gzip.compress(tar.getvalue(), 1)
    blobs = {sha(layer): layer}

    def manifest(name):
        files = {"type": "layers", "diff_ids": [sha(tar.getvalue())]}
        config = json.dumps(
            {"architecture": architecture, "os": "linux", "comment": name, "rootfs": files}
        ).encode()
        blobs[sha(config)] = config
        kinds = {"container.image.v1+json": config, "image.rootfs.diff.tar.gzip": layer}
        parts = [
            {"mediaType": f"application/vnd.docker.{k}", "size": len(v), "digest": sha(v)}
            for k, v in kinds.items()
        ]
        body = json.dumps(
            {"schemaVersion": 2, "mediaType": MANIFEST, "config": parts[0], "layers": parts[1:]}
        ).encode()
        return blobs.setdefault(sha(body), body)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            last = self.path.rpartition("/")[2]
            body = blobs.get(last) or (manifest(self.path) if last else b"{}")
            self.send_response(200)
            for header in {
                "Content-Type": MANIFEST,
                "Content-Length": len(body),
                "Docker-Content-Digest": sha(body),
            }.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Handler)


async def test_only_images_that_this_run_pulled_and_is_done_with_make_room(engine, runner_image):
    api = docker.from_env(environment=docker_environ()).api
    async with engine.sandbox(Environment(runner_image)) as box:
        shell = await box.read(f"{TOOLBOX}/busybox", limit=10_000_000)
    with registry_of(shell, api.version()["Arch"]) as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        prefix = f"127.0.0.1:{registry.server_port}/{uuid.uuid4().hex}"
        theirs, done, busy, last = (f"{prefix}-{name}:1" for name in ("theirs", "done", "busy", "last"))
        try:
            await engine.image(theirs)
            async with open_engine(docker_environ(), limits=ResourcesConfig(keep_free_gb=1e9)) as tight:
                for name in (theirs, done):
                    async with tight.sandbox(Environment(name)):
                        pass
                async with tight.sandbox(Environment(busy)):
                    await tight.image(last)
                assert [bool(api.images(name)) for name in (theirs, done, busy, last)] == [
                    True,
                    False,
                    True,
                    True,
                ]
                async with tight.sandbox(Environment(done)) as again:
                    assert (await again.run("echo pulled again", timeout=60)).output == "pulled again\n"
        finally:
            registry.shutdown()
            for image in api.images(f"{prefix}-*"):
                api.remove_image(image["Id"], force=True)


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

"""The containerd store, Docker 29's default, gives an inspected image the size of its download."""

import pytest

from mcpbr_action.sandbox.client import Client
from mcpbr_action.sandbox.disk import GB
from mcpbr_action.sandbox.images import Images
from tests.support.github import serve
from tests.support.machine import docker_environ

pytestmark = pytest.mark.anyio


async def unknown():
    return None


@pytest.mark.parametrize("by_digest", [False, True])
async def test_an_image_counts_as_unpacked(registry, tmp_path, by_digest):
    name = registry.add({"zeros": bytes(20_000_000)})
    name = f"{name}@{registry.digests[name]}" if by_digest else name
    environ = docker_environ() | registry.log_in(tmp_path)
    images = Images(Client(environ), environ, print, unknown, 0, "runner")
    await images.get(name)
    assert 20_000_000 <= await images.size_on_disk(name) < 22_000_000


async def test_room_is_made_for_an_image_as_large_as_the_last_one_unpacked():
    present, most = set(), 0

    def containerd_engine(method, request, headers):
        nonlocal most
        match request.path.split("/")[1:]:
            case ["version"]:
                return 200, {"ApiVersion": "1.44"}, {}
            case [_, "images", "create"]:
                present.add(request.query["fromImage"])
                most = max(most, len(present))
                return 200, {}, {}
            case [_, "images", "json"]:
                return 200, [{"Id": name, "Size": 4 * GB} for name in present], {}
            case [_, "images", name, "json"] if name in present:
                return 200, {"Id": name, "Size": 1 * GB}, {}
            case [_, "images", name] if method == "DELETE":
                present.remove(name)
                return 200, [], {}
        return 404, {"message": "No such image"}, {}

    async def free():
        return (7 - 4 * len(present)) * GB

    with serve(containerd_engine) as engine:
        images = Images(
            Client({"DOCKER_HOST": f"tcp://127.0.0.1:{engine.server_port}"}), {}, print, free, GB, ""
        )
        for name in ("first", "second"):
            with images.disk.using(name):
                await images.get(name)
        engine.shutdown()
    assert (present, most) == ({"second"}, 1)

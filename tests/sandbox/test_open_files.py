"""Docker 29 gives a container 1,024 open files, and so does many a shell."""

import contextlib
import resource

import anyio
import pytest

from mcpbr_action.sandbox.client import Client, Gone
from mcpbr_action.util.errors import EngineLost, InfraError
from tests.support.engine_proxy import EngineProxy
from tests.support.github import serve
from tests.support.machine import docker_environ

pytestmark = pytest.mark.anyio


async def test_no_connection_outlasts_its_call():
    with EngineProxy() as proxy:
        client = Client(docker_environ() | proxy.environ)
        # The SDK keeps a connection for each address, and every container and command has its own.
        for number in range(5):
            with pytest.raises(Gone):
                await client.call("look", lambda api, name=f"absent-{number}": api.exec_inspect(name))
        # The proxy sees a connection end a little later.
        with anyio.move_on_after(60):
            while proxy.connections:  # noqa: ASYNC110
                await anyio.sleep(0.02)
        assert not proxy.connections


@contextlib.contextmanager
def no_file_to_spare():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("connected_before", [False, True])
async def test_our_own_shortage_is_not_taken_for_a_dead_engine(connected_before):
    client = Client(docker_environ())
    await (client if connected_before else Client(docker_environ())).call("answer", lambda api: api.ping())
    with pytest.raises(InfraError, match=r"ran out of open files.*ulimit -n") as failure, no_file_to_spare():
        await client.call("answer", lambda api: api.info())
    assert not isinstance(failure.value, EngineLost)


async def test_the_engines_shortage_is_named():
    def answer(method, request, headers):
        if request.path == "/version":
            return 200, {"ApiVersion": "1.44"}, {}
        return 500, {"message": "open /run/docker/containerd/init-stdout: too many open files"}, {}

    with serve(answer) as engine:
        client = Client({"DOCKER_HOST": f"tcp://127.0.0.1:{engine.server_port}"})
        with pytest.raises(InfraError, match="engine ran out of open files"):
            await client.call("answer", lambda api: api.info())
        engine.shutdown()

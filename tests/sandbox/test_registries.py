"""Pulls, and the FROM of a build, from a registry that demands a login and limits pulls."""

import json
import os

import pytest

from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import Build, BuildFailed, Environment
from mcpbr_action.sandbox.rate_limit import Backoff
from mcpbr_action.util.errors import InfraError
from tests.support.machine import docker_environ
from tests.support.private_registry import AUTH, PASSWORD

pytestmark = pytest.mark.anyio


@pytest.fixture(params=["pull", "FROM"])
def source(request, registry, tmp_path):
    if request.param == "pull":
        return registry.add()
    (tmp_path / "context").mkdir()
    (tmp_path / "context/Dockerfile").write_text(f"FROM {registry.add()}\nCOPY Dockerfile /\n")
    return Build(tmp_path / "context")


@pytest.mark.parametrize("how", ["file", "credHelpers", "credsStore"])
async def test_a_private_image_needs_the_users_login(engine, registry, source, how, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'docker'}:{os.environ['PATH']}")
    with pytest.raises(InfraError, match=r"(?i)auth|denied") as refusal:
        await engine.image(source)
    assert type(refusal.value) is InfraError
    async with open_engine(docker_environ() | registry.log_in(tmp_path / "docker", how)) as logged_in:
        assert await logged_in.image(source)


async def test_a_limit_is_waited_out(registry, source, tmp_path):
    registry.limited, said = True, []

    def say(line):
        said.append(line)
        registry.limited &= "limiting" not in line

    async with open_engine(docker_environ() | registry.log_in(tmp_path / "docker"), say) as engine:
        assert await engine.image(source)
    assert said[-1] == "An image registry is limiting pulls; trying again in 2 s."


async def test_a_limit_that_lasts_is_named_and_waited_for_once_in_a_run():
    said = []
    backoff = Backoff(said.append, pauses=(0, 0))

    async def limited():
        raise InfraError("toomanyrequests: You have reached your pull rate limit.")

    async def a_command_that_quotes_it():
        raise BuildFailed("process \"echo 'Too Many Requests'; false\" did not complete")

    with pytest.raises(BuildFailed):
        await backoff.retry(a_command_that_quotes_it)
    for _ in range(2):
        with pytest.raises(InfraError, match=r"limiting.*docker login"):
            await backoff.retry(limited)
    assert len(said) == 2


@pytest.mark.filterwarnings("ignore:docker-credential-absent")
@pytest.mark.parametrize("settings", ['{"credsStore": "absent"}', "{not json"])
async def test_logins_that_cannot_be_read_are_said_and_the_pull_goes_on(registry, tmp_path, settings):
    (tmp_path / "config.json").write_text(settings)
    said = []
    async with open_engine(docker_environ() | {"DOCKER_CONFIG": str(tmp_path)}, said.append) as engine:
        with pytest.raises(InfraError, match=r"could not pull.*(auth|denied)"):
            await engine.image(registry.add())
    assert "login" in said[-1]


async def test_neither_a_build_nor_its_container_sees_a_secret(registry, base_image, tmp_path, monkeypatch):
    secrets = {"ANTHROPIC_API_KEY": "dummy-model-key", "HTTPS_PROXY": "http://me:dummy-proxy@127.0.0.1:1"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    login = registry.log_in(tmp_path / "docker")
    settings = json.loads((tmp_path / "docker/config.json").read_text())
    proxies = {"default": {"httpsProxy": secrets["HTTPS_PROXY"]}}
    (tmp_path / "docker/config.json").write_text(json.dumps(settings | {"proxies": proxies}))
    look = "env; cat /run/secrets/* ~/.docker/* 2>&1"
    (tmp_path / "context").mkdir()
    (tmp_path / "context/Dockerfile").write_text(
        f"FROM {base_image}\nARG ANTHROPIC_API_KEY\nCOPY --from={registry.add({'tool': b'private'})} tool /\n"
        f"RUN --mount=type=secret,id=ANTHROPIC_API_KEY ({look}; cat /tool) >/seen\n"
    )
    async with (
        open_engine(docker_environ() | login | secrets) as engine,
        engine.sandbox(Environment(Build(tmp_path / "context"))) as box,
    ):
        seen = (await box.run(f"{look}; cat /seen", timeout=60)).output
    assert seen.endswith("private")
    assert [secret for secret in (*secrets.values(), PASSWORD, AUTH) if secret in seen] == []

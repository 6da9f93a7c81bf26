"""Dockerfiles as people write them today, and whose fault it is when one does not build."""

import uuid

import docker
import pytest

from mcpbr_action.sandbox.build_failure import too_slow
from mcpbr_action.sandbox.engine import open_engine
from mcpbr_action.sandbox.interface import Build, BuildFailed, Environment
from mcpbr_action.util.errors import EngineLost, InfraError
from tests.support.engine_proxy import EngineProxy
from tests.support.machine import docker_environ

pytestmark = pytest.mark.anyio


@pytest.fixture
def dockerfile(base_image, tmp_path):
    def write(steps, **options):
        (tmp_path / "Dockerfile").write_text(f"FROM {base_image}\n{steps}\n")
        return Build(tmp_path, **options)

    return write


async def output(engine, build, script):
    async with engine.sandbox(Environment(build)) as box:
        return (await box.run(script, timeout=60)).output


@pytest.mark.parametrize("saved", [bytes, lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")])
async def test_mounts_and_chmod(engine, dockerfile, tmp_path, saved):
    (tmp_path / "note").write_text("bound\n")
    build = dockerfile(
        "COPY --chmod=751 note /note\n"
        "RUN --mount=type=cache,target=/cache \\\n --mount=type=bind,source=note,target=/in cp /in /out",
        network="a-named-network",
    )
    (tmp_path / "Dockerfile").write_bytes(saved((tmp_path / "Dockerfile").read_bytes()))
    assert await output(engine, build, "stat -c %a /note; cat /out") == "751\nbound\n"


async def test_a_here_document_builds_or_the_old_engine_is_named(engine, dockerfile):
    build = dockerfile("RUN <<EOF\necho written >/out\nEOF")
    if int(docker.from_env(environment=docker_environ()).version()["Version"].partition(".")[0]) >= 23:
        assert await output(engine, build, "cat /out") == "written\n"
    else:
        with pytest.raises(InfraError, match="too old") as failure:
            await engine.image(build)
        assert not isinstance(failure.value, BuildFailed)


async def test_a_dockerfiles_own_ignore_file_comes_first(engine, dockerfile, tmp_path):
    for name, content in {".dockerignore": "a", "Dockerfile.dockerignore": "b\nD*", "a": "", "b": ""}.items():
        (tmp_path / name).write_text(content)
    assert await output(engine, dockerfile("COPY . /app"), "echo /app/?") == "/app/a\n"


@pytest.mark.parametrize(
    ("steps", "kind", "words"),
    [
        ("RUN exit 7", BuildFailed, "exit code: 7"),
        (f"RUN echo {'long ' * 60}; exit 7", BuildFailed, "exit code: 7"),
        ('RUN ["absent"]', BuildFailed, "absent"),
        ("COPY absent /", BuildFailed, "absent"),
        ("RUNN true", BuildFailed, "RUNN"),
        ("COPY --chmood=1 . /", BuildFailed, "chmood"),
        ("USER absent\nRUN true", BuildFailed, "absent"),
        ("RUN echo 'write: No space left on device'; exit 1", InfraError, "No space"),
        ("RUN exit 137", InfraError, "137"),
        ("RUN --mount=type=secret,id=token,required=true true", InfraError, "token"),
    ],
)
async def test_whose_fault_a_failure_is(engine, dockerfile, steps, kind, words):
    with pytest.raises(InfraError, match=words) as failure:
        await engine.image(dockerfile(steps))
    assert type(failure.value) is kind


@pytest.mark.parametrize(
    ("unfinished", "kind"),
    [
        ("#5 [2/2] RUN sleep 900\n#5 0.2 DONE", BuildFailed),
        ("#5 [2/2] RUN make\n#6 [tools 1/1] FROM docker.io/library/golang:1", InfraError),
        ("#5 [2/2] RUN make\n#5 CACHED\n#6 exporting to image", InfraError),
    ],
)
def test_whose_fault_a_slow_build_is(tmp_path, unfinished, kind):
    progress = f"#4 [1/2] FROM docker.io/library/debian:13\n#4 DONE 0.1s\n\n{unfinished}\n"
    assert type(too_slow(Build(tmp_path), progress)) is kind


async def test_a_build_ends_at_its_time_limit(engine, dockerfile):
    with pytest.raises(InfraError, match="within 2 s"):
        await engine.image(dockerfile("RUN sleep 600", timeout=2))


async def test_an_engine_that_goes_away_during_a_build_is_named(dockerfile):
    def at_the_build(sent):
        if sent.startswith(b"POST /session"):
            proxy.go_away()

    with EngineProxy(at_the_build) as proxy:
        async with open_engine(docker_environ() | proxy.environ) as engine:
            with pytest.raises(EngineLost):
                await engine.image(dockerfile(f"RUN echo {uuid.uuid4()}"))


async def test_a_machine_without_the_client_is_told_what_to_install(
    engine, dockerfile, monkeypatch, tmp_path
):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InfraError, match="install docker-buildx") as failure:
        await engine.image(dockerfile("RUN true"))
    assert not isinstance(failure.value, BuildFailed)

"""The composite's steps that run on the host."""

import os
import re
import subprocess
import uuid

import pytest

from mcpbr_action import __version__
from tests.support.act import ROOT, copy_host_side
from tests.support.act.registry import registry
from tests.support.machine import docker_environ, leftovers


def host_environ():
    return {"PATH": os.environ["PATH"], **docker_environ(), "MCPBR_ACTION_IMAGE": ""}


def docker(*arguments):
    done = subprocess.run(
        ["docker", *arguments], env=host_environ(), check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


@pytest.fixture
def address():
    server = registry({"org/mcpbr-action": [__version__, f"{__version__}-slim"], "only/full": [__version__]})
    yield f"127.0.0.1:{server.server_port}"
    server.shutdown()
    server.server_close()


@pytest.fixture
def prepare(tmp_path, address):
    action = copy_host_side(tmp_path / "action")
    (action / "Dockerfile").write_text(
        "".join(
            f"FROM scratch AS {name}\nLABEL built={name} at={uuid.uuid4()}\n" for name in ("slim", "full")
        )
    )
    made = []

    def prepare(**variables):
        files = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        files["GITHUB_OUTPUT"].touch()
        given = {"INPUT_IMAGE": "", "INPUT_DOCKER": "host", "ACTION_REPOSITORY": "Org/mcpbr-action"}
        environ = (
            host_environ() | files | given | {"MCPBR_ACTION_REGISTRY": address, "HOME": tmp_path} | variables
        )
        done = subprocess.run(
            [action / "scripts/action/prepare"], env=environ, capture_output=True, text=True
        )
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        made.extend([outputs["image"]] if "image" in outputs else [])
        return done, outputs

    yield prepare
    for image in made:
        docker("rmi", image)


@pytest.mark.parametrize(
    ("repository", "engine", "variant", "suffix"),
    [
        ("Org/mcpbr-action", "host", "slim", "-slim"),
        ("Org/mcpbr-action", "nested", "full", ""),
        ("only/full", "host", "full", ""),
    ],
)
def test_the_smallest_image_of_the_actions_own_version_is_pulled(
    prepare, address, repository, engine, variant, suffix
):
    _, outputs = prepare(ACTION_REPOSITORY=repository, INPUT_DOCKER=engine)
    assert outputs["image"] == f"{address}/{repository.lower()}:{__version__}{suffix}"
    assert outputs["variant"] == variant
    assert re.fullmatch(r"[0-9a-f]{12}", outputs["run-id"])


@pytest.mark.parametrize(
    ("repository", "engine", "stage"), [("unpublished/fork", "host", "slim"), ("", "nested", "full")]
)
def test_without_a_published_image_the_dockerfile_is_built(prepare, repository, engine, stage):
    _, outputs = prepare(ACTION_REPOSITORY=repository, INPUT_DOCKER=engine)
    assert docker("inspect", "--format", "{{.Config.Labels.built}}", outputs["image"]) == stage
    assert outputs["variant"] == stage


def test_off_github_com_only_a_registry_that_the_job_names_is_asked(prepare, address):
    elsewhere = {"GITHUB_SERVER_URL": "https://git.example.com"}
    assert prepare(**elsewhere)[1]["image"].startswith(address)
    # No registry has such a name, and Docker says so without asking one.
    done, outputs = prepare(**elsewhere, MCPBR_ACTION_REGISTRY="", ACTION_REPOSITORY="no/such name")
    assert (outputs["image"].startswith("mcpbr-action:"), "Pulling" in done.stdout) == (True, False)


def test_a_named_image_is_never_replaced_by_another(prepare, address):
    done, outputs = prepare(INPUT_IMAGE=f"{address}/org/mcpbr-action:absent")
    assert (done.returncode, outputs) == (3, {"exit-code": "3"})
    assert f"::error title=mcpbr-action::Cannot pull {address}" in done.stdout
    # With a variant, the next step would exchange it for a benchmark.
    assert prepare(INPUT_IMAGE=f"{address}/org/mcpbr-action:{__version__}-slim")[1]["variant"] == ""


@pytest.mark.parametrize(
    ("variables", "sentence"),
    [
        ({"INPUT_DOCKER": "dind"}, "must be host or nested"),
        ({"INPUT_IMAGE": "my image"}, "not the name of an image"),
    ],
)
def test_a_bad_input_is_refused_before_any_pull(prepare, tmp_path, variables, sentence):
    done, outputs = prepare(**variables)
    assert (done.returncode, outputs) == (2, {"exit-code": "2"})
    assert sentence in done.stdout
    assert sentence in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()


def test_a_job_inside_a_container_is_told_why_it_cannot_run(runner_image):
    socket = docker_environ().get("DOCKER_HOST", "/var/run/docker.sock").removeprefix("unix://")
    variables = {"INPUT_DOCKER": "host", "INPUT_IMAGE": runner_image}
    variables |= {"GITHUB_OUTPUT": f"/tmp/{uuid.uuid4()}", "GITHUB_STEP_SUMMARY": "/dev/null"}
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        docker(
            *("run", "--rm", "--network=none", "--entrypoint=/scripts/action/prepare"),
            *(f"--volume={socket}:/var/run/docker.sock", f"--volume={ROOT}/scripts:/scripts:ro"),
            *(f"--env={name}={value}" for name, value in variables.items()),
            runner_image,
        )
    assert refusal.value.returncode == 2
    assert "run the job without `container:`" in refusal.value.stdout


def test_clean_up_removes_what_a_killed_run_left_and_nothing_of_another(base_image):
    def leave(run_id):
        label = f"mcpbr-action.run={run_id}"
        volume = docker("volume", "create", "--label", label)
        idle = ["--detach", "--init", "--network", "none", base_image, "sleep", "600"]
        container = docker("run", "--label", label, "--volume", f"{volume}:/work", *idle)
        docker("commit", container)
        docker("run", "--name", f"mcpbr-action-{run_id}", "--rm", *idle)

    def clean_up(run_id):
        subprocess.run(
            [ROOT / "scripts/action/clean-up"], env=host_environ() | {"MCPBR_ACTION_RUN_ID": run_id}
        )

    def left(run_id):
        runner = docker("ps", "--quiet", "--filter", f"name=mcpbr-action-{run_id}")
        return len(leftovers(run_id)) + bool(runner)

    killed, other = uuid.uuid4().hex, uuid.uuid4().hex
    try:
        leave(killed)
        leave(other)
        clean_up(killed)
        assert (left(killed), left(other)) == (0, 4)
    finally:
        clean_up(other)

"""Which of the two images a job runs in, and what the slim one says when it is made to do more."""

import subprocess
import uuid

import docker
import pytest
import yaml

from mcpbr_action import __version__
from tests.support.act import copy_host_side
from tests.support.github_events import pull_request, sha
from tests.support.machine import docker_environ

PULL = pull_request(sha(2), base=sha(1))
BENCHMARK = "--benchmark swe-bench"


def with_a_table(project, folder, **settings):
    """A config in `folder` whose data set only pyarrow can tell is none."""
    config = yaml.safe_load((project / "mcpbr.yaml").read_text()) | {"dataset": "rows.parquet"} | settings
    folder.mkdir(exist_ok=True)
    (folder / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    (folder / "rows.parquet").write_text("No table.")


@pytest.fixture
def in_slim(job, tmp_path, runner_image, slim_image):
    """Starts the step as after `prepare`, with `uses: ./`, and a Dockerfile whose `full` is at hand."""
    action = copy_host_side(tmp_path / "action")
    label = f"test={uuid.uuid4().hex}"
    (action / "Dockerfile").write_text(f"FROM {runner_image} AS full\nLABEL {label}\n")
    job.command = [action / "scripts/action/run"]

    def in_slim(variant="slim", **inputs):
        env = {"MCPBR_ACTION_IMAGE": slim_image, "IMAGE_VARIANT": variant, "ACTION_REPOSITORY": ""}
        return job.finish(job.start(PULL, env=env, **{"docker": "host"} | inputs))

    yield in_slim
    api = docker.from_env(environment=docker_environ()).api
    for image in api.images(filters={"label": label}, quiet=True):
        api.remove_image(image)


def test_checks_and_own_tasks_stay_in_the_slim_image(in_slim, job, project):
    config = project / "mcpbr.yaml"
    config.write_text(config.read_text().replace("checks: false", ""))
    step = in_slim()
    assert (step.status, job.results()["summary"]["mcp"]["resolved"]) == (0, 1)
    assert job.results()["checks"]["sweep"]["tools"]
    assert "building" not in step.log


@pytest.mark.parametrize(
    ("folder", "benchmark", "flags"), [(".", "tasks", BENCHMARK), ("inner", "swe-bench", "")]
)
def test_a_benchmark_gets_the_full_image(in_slim, project, folder, benchmark, flags):
    with_a_table(project, project / folder, benchmark=benchmark)
    step = in_slim(working_directory=folder, extra_args=flags)
    assert f"building mcpbr-action:{__version__}-full" in step.log
    assert "rows.parquet cannot be read as parquet" in step.summary


@pytest.mark.parametrize("inputs", [{"extra_args": BENCHMARK}, {"docker": "nested"}], ids=str)
def test_a_slim_image_that_was_named_says_what_it_lacks(in_slim, project, inputs):
    with_a_table(project, project)
    step = in_slim(variant="", **inputs)
    assert step.status == 2
    assert "use the image without `-slim`" in step.summary


def python_in(image, script):
    python = ["--entrypoint=/opt/mcpbr-action/bin/python", image, "-c", script]
    subprocess.run(["docker", "run", "--rm", "--network=none", *python], check=True, stdin=subprocess.DEVNULL)


def test_every_module_and_every_provider_loads_in_the_slim_image(slim_image):
    script = """
import importlib, pkgutil, boto3, google.auth.transport.requests, mcpbr_action
for module in pkgutil.walk_packages(mcpbr_action.__path__, "mcpbr_action."):
    if not module.name.endswith(".__main__"):
        importlib.import_module(module.name)
"""
    python_in(slim_image, script)


def test_the_image_keeps_the_aws_services_that_signing_in_and_streaming_ask_for(slim_image):
    script = r"""
import boto3, pathlib, re
top = pathlib.Path(boto3.__file__).parents[1]
files = [top / "botocore/credentials.py", top / "botocore/tokens.py", *top.glob("anthropic/**/bedrock/*.py")]
asking = r"(?:client_creator|nested_client|load_service_model)\(\s*(?:[\w.]+,\s*)?['\"]([a-z-]+)"
named = {name for file in files for name in re.findall(asking, file.read_text())}
assert named >= {"bedrock-runtime", "sso-oidc", "sts"}, named
for name in named:
    boto3.client(name, region_name="us-east-1", aws_access_key_id="dummy", aws_secret_access_key="dummy")
"""
    python_in(slim_image, script)

"""The runner container, started by the composite's own script."""

import os
import signal
import socket
import threading
from contextlib import contextmanager

import docker
import pytest

from mcpbr_action.demo import example
from tests.support.act import KEY, ROOT
from tests.support.github import TOKEN
from tests.support.github_events import pull_request, sha
from tests.support.machine import docker_environ, leftovers

PULL = pull_request(sha(2), base=sha(1))
HOSTS_OWN = dict.fromkeys(["HOME", "TMPDIR", "PYTHONHOME", "SSL_CERT_FILE", "HF_HOME"], "/only/on/the/host")


@pytest.fixture(autouse=True)
def in_the_container(job):
    job.command = [ROOT / "scripts/action/run"]


@contextmanager
def held_at_the_model(job, **inputs):
    """The step, while its first trial waits for the model's reply."""
    asked, released = threading.Event(), threading.Event()

    def slow(request):
        asked.set()
        released.wait()
        return example.policy(request)

    job.model.policy = slow
    process = job.start(PULL, **inputs)
    try:
        while not asked.wait(0.2):
            assert process.poll() is None, process.stdout.read()
        yield process
    finally:
        released.set()


def engine_devices():
    return {name for _, name in socket.if_nameindex()} & {"docker0", "tap0"}


@pytest.mark.parametrize("engine", ["host", "nested"])
def test_a_run_as_the_workspaces_owner_on_either_engine(job, project, runner_image, engine):
    if engine == "nested":
        # Both builds need the nested engine's own bridge, its DNS and its way out.
        ask = "npm view @modelcontextprotocol/server-filesystem@2026.8.31 version"
        (project / "Dockerfile").write_text(
            f"FROM {runner_image}\nRUN --mount=type=cache,target=/root/.npm {ask}\n"
        )
        build = f"build: {ask}\n  dockerfile: Dockerfile"
        (project / "mcpbr.yaml").write_text(
            example.CONFIG.replace("network: none", build) + "checks: false\n"
        )
    owner = os.getuid() or 1234
    for path in (project, *job.scratch.glob("project/**/*")):
        os.chown(path, owner, -1)
    devices = engine_devices()
    arguments = f"--mcp-only --task {example.BROKEN_TASK}"

    with held_at_the_model(job, docker=engine, env=HOSTS_OWN, extra_args=arguments) as process:
        on_the_host = leftovers(job.label)
        assert engine_devices() == devices
        runner = docker.from_env(environment=docker_environ()).api.inspect_container(
            f"mcpbr-action-{job.label}"
        )
    step = job.finish(process)

    assert (step.status, job.results()["summary"]["mcp"]["resolved"]) == (0, 1)
    assert bool(on_the_host) == (engine == "host")
    assert ("/run/docker.sock" in [mount["Destination"] for mount in runner["Mounts"]]) == (engine == "host")
    assert KEY not in str(runner)
    assert TOKEN not in str(runner)
    assert {path.stat().st_uid for path in project.rglob("*")} == {owner}


@pytest.mark.parametrize("cancel", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_cancelled_job_keeps_its_results_and_leaves_the_comment_alone(job, github, cancel):
    with held_at_the_model(job, docker="host") as process:
        process.send_signal(cancel)
        step = job.finish(process)
    assert (step.status, job.results()["verdict"]) == (130, "error")
    assert "interrupted" in step.summary
    assert (github.comments, github.checks, leftovers(job.label)) == ([], [], [])


def test_a_server_is_sealed_on_a_nested_engine(job, project):
    source = (project / "server.py").read_text()
    asks = "import urllib.request as u\nassert u.urlopen('https://api.example.test').read() == b'{}'\n"
    (project / "sealed.py").write_text(f"{asks}exec({source!r})\n")
    job(PULL, server="python3 sealed.py", docker="nested", anthropic_api_key="", extra_args="")
    assert job.results()["checks"]["sweep"]["tools"]

"""The image, with nothing but `docker run`."""

import os
import subprocess
from pathlib import Path

from tests.support.machine import docker_environ

SOCKET = "/var/run/docker.sock"


def docker_run(*argv):
    environ = {"PATH": os.environ["PATH"], **docker_environ()}
    command = ["docker", "run", "--rm", "--network=none", *argv]
    return subprocess.run(command, env=environ, capture_output=True, text=True)


def test_the_demo_finds_the_image_that_it_runs_in(runner_image, tmp_path):
    socket = docker_environ().get("DOCKER_HOST", SOCKET).removeprefix("unix://")
    user = (f"--user={os.getuid()}", f"--group-add={Path(socket).stat().st_gid}")
    mounts = (f"--volume={socket}:{SOCKET}", f"--volume={tmp_path}:/work", "--workdir=/work")
    done = docker_run("--hostname=any", *user, *mounts, runner_image, "demo")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Pulling" not in done.stdout
    comment = done.stdout.partition("gets this comment")[2]
    assert "### ❌ 1 task regressed" in comment
    assert "Checks: A" in comment
    page = "mcpbr-demo/pull-request/report.html"
    assert comment.endswith(f"/work/{page}\n")
    assert "1 task regressed" in (tmp_path / page).read_text()


def test_with_no_socket_it_says_which_flag_is_missing(runner_image):
    done = docker_run(runner_image, "demo")
    assert done.returncode == 3
    assert f"add `-v {SOCKET}:{SOCKET}` to `docker run`" in done.stderr.splitlines()[0]


def test_beside_another_engine_it_names_what_its_release_published_or_else_builds(slim_image):
    script = """
import anyio, pathlib
from mcpbr_action.sandbox.runner_image import find_runner_image
print(anyio.run(find_runner_image, {}))
pathlib.Path("/opt/mcpbr-action/published-as").write_text("registry.test/own:1-slim\\n")
print(anyio.run(find_runner_image, {}))
"""
    done = docker_run("--entrypoint=/opt/mcpbr-action/bin/python", slim_image, "-c", script)
    assert done.returncode == 0, done.stderr
    unpublished, published = done.stdout.split()
    assert (unpublished.partition(":")[0], published) == (
        "mcpbr-action-toolchains",
        "registry.test/own:1-slim",
    )

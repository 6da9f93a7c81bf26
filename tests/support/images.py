"""Test images, tagged by their content so that each is built once per engine."""

import fcntl
import subprocess
import tempfile
from pathlib import Path

from mcpbr_action.util.json_data import digest
from tests.support.machine import docker_environ


def build(name, files, tag=None):
    tag = tag or f"{name}-{digest(files)}"
    with (Path(tempfile.gettempdir()) / f"{tag.replace('/', '-')}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not docker("images", "--quiet", tag):
            with tempfile.TemporaryDirectory() as context:
                for path, text in files.items():
                    Path(context, path).parent.mkdir(parents=True, exist_ok=True)
                    Path(context, path).write_text(text, encoding="utf-8")
                docker("build", "--network=host", "--force-rm", "--tag", tag, context)
    return tag


def docker(*arguments):
    done = subprocess.run(["docker", *arguments], env=docker_environ(), capture_output=True, text=True)
    assert done.returncode == 0, f"docker {arguments[0]} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout

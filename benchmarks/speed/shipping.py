"""The rows about what is shipped: the Action and its image."""

import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.speed.measuring import ROOT, Row, medians, require, say, seconds, timed
from mcpbr_action.demo import example
from tests.support.github import TOKEN, GitHub
from tests.support.github_events import pull_request, sha

_STEPS = ("prepare", "run", "clean-up")


def action(scratch: Path) -> Iterator[Row]:
    """The smallest whole job: it checks the example server in a container, and has no task."""
    image, root = os.environ["MCPBR_ACTION_IMAGE"], scratch / "action"
    # Or the Action would pull it.
    timed(["docker", "image", "inspect", image], scratch)
    example.create(root, image)
    server = yaml.safe_load(example.CONFIG)["mcp_server"] | {"network": "none"}
    config = {"mcp_server": server, "benchmark": "none"}
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    socket = os.environ.get("DOCKER_HOST", "unix:///var/run/docker.sock").removeprefix("unix://")
    docker_run = ["docker", "run", "--rm", "--network=host"]
    shared = [f"--volume={root}:/project", "--workdir=/project", f"--volume={socket}:/var/run/docker.sock"]
    by_hand = [*docker_run, *shared, "--env=MCPBR_ACTION_IMAGE", image, "run", "--output-dir=results"]
    say("The Action, and the same job by `docker run`")
    with GitHub() as github:
        ours, bare, idle = medians(
            3,
            lambda: _steps(root, github),
            lambda: timed(by_hand, root).seconds,
            lambda: timed([*docker_run, image], root).seconds,
        )
        require(bool(github.comments and github.checks), "the Action did not report to GitHub")
    against = f"`docker run`: {seconds(bare)} for the same job, {seconds(idle)} for `--help`"
    result = f"{ours - bare:.1f} s more"
    yield Row(
        "The Action, image present", seconds(ours), against, result, "5 s more at most", ours - bare <= 5
    )


def _steps(root: Path, github: GitHub) -> float:
    """action.yml's scripts in turn, as a runner starts them."""
    with tempfile.TemporaryDirectory() as name:
        outputs, summary = Path(name, "outputs"), Path(name, "summary")
        outputs.touch()
        summary.touch()
        variables = pull_request(sha(2), sha(1)).variables(Path(name), 1) | {
            "GITHUB_WORKSPACE": str(root),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_API_URL": github.url,
            "INPUT_GITHUB_TOKEN": TOKEN,
            "INPUT_DOCKER": "host",
            "INPUT_OUTPUT_DIR": "results",
        }
        total = 0.0
        for step in _STEPS:
            total += timed(["bash", ROOT / "scripts/action" / step], root, variables).seconds
            variables["MCPBR_ACTION_RUN_ID"] = re.findall(r"run-id=(\w+)", outputs.read_text())[0]
    return total


def image_size(scratch: Path) -> Iterator[Row]:
    """With gzip at its default level, as `docker push` does."""
    say("Compressing the image")
    packer, plain, packed = zlib.compressobj(), 0, 0
    with subprocess.Popen(
        ["docker", "save", os.environ["MCPBR_ACTION_IMAGE"]], stdout=subprocess.PIPE
    ) as save:
        assert save.stdout
        while chunk := save.stdout.read(1 << 20):
            plain += len(chunk)
            packed += len(packer.compress(chunk))
    require(save.returncode == 0, "`docker save` failed")
    size = (packed + len(packer.flush())) / 1e6
    against = f"unpacked: {plain / 1e6:,.0f} MB"
    yield Row("The runner image, compressed", f"{size:.0f} MB", against, "", "450 MB or less", size <= 450)

"""The rows about what is shipped: the Action and its image."""

import gzip
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

import yaml

from benchmarks.speed.measuring import ROOT, Row, medians, require, say, seconds, timed
from mcpbr_action import __version__
from mcpbr_action.demo import example
from tests.support.act.registry import registry
from tests.support.github import TOKEN, GitHub
from tests.support.github_events import pull_request, sha

_STEPS = ("prepare", "run", "clean-up")
_REPOSITORY = "bench/mcpbr-action"
_EVENT = pull_request(sha(2), sha(1))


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
            lambda: sum(_steps(root, github, {}).values()),
            lambda: timed(by_hand, root).seconds,
            lambda: timed([*docker_run, image], root).seconds,
        )
        require(bool(github.comments and github.checks), "the Action did not report to GitHub")
    against = f"`docker run`: {seconds(bare)} for the same job, {seconds(idle)} for `--help`"
    result = f"{ours - bare:.1f} s more"
    yield Row(
        "The Action, image present", seconds(ours), against, result, "5 s more at most", ours - bare <= 5
    )


def keyless(scratch: Path) -> Iterator[Row]:
    """A first pull request with only `server:`, on an engine that has no image, as a hosted runner's."""
    root, image = scratch / "keyless", _pushed(f"{os.environ['MCPBR_ACTION_IMAGE']}-slim")
    root.mkdir()
    shutil.copy(ROOT / "src/mcpbr_action/demo/depot_server.py", root / "server.py")
    served, rounds = registry({_REPOSITORY: [f"{__version__}-slim"]}, image), []
    given = {
        "MCPBR_ACTION_IMAGE": "",
        "MCPBR_ACTION_REGISTRY": f"127.0.0.1:{served.server_port}",
        "ACTION_REPOSITORY": _REPOSITORY,
        "INPUT_SERVER": "python3 server.py",
    }
    say("A keyless job on an empty engine")
    for _ in range(3):
        with _empty_engine() as address, GitHub() as github:
            github.history.commit(sha(1), files=root)
            _EVENT.happen_on(github)
            rounds.append(_steps(root, github, given | {"DOCKER_HOST": address}))
            require("Called 3 of 3 tools" in github.comments[0]["body"], "the server was not checked")
        shutil.rmtree(root / "results")
    served.shutdown()
    pull, job = (median(each[step] for each in rounds) for step in ("prepare", "run"))
    parts = f"pulling from loopback: {seconds(pull)}; the run: {seconds(job)}"
    yield Row("A keyless job, from its start to the comment", seconds(pull + job), parts, "", "", None)


@contextmanager
def _empty_engine() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="mcpbr-") as home:
        private = {"MCPBR_DEV_HOME": home, "DOCKER_HOST": f"unix://{home}/engine/sock"}
        timed([ROOT / "scripts/engine", "bare"], ROOT, private)
        try:
            yield private["DOCKER_HOST"]
        finally:
            timed([ROOT / "scripts/engine", "stop"], ROOT, private)


def _steps(root: Path, github: GitHub, given: Mapping[str, str]) -> dict[str, float]:
    """The seconds of action.yml's scripts, started in turn as a runner does."""
    with tempfile.TemporaryDirectory() as name:
        outputs, summary = Path(name, "outputs"), Path(name, "summary")
        outputs.touch()
        summary.touch()
        variables = _EVENT.variables(Path(name), 1) | {
            "GITHUB_WORKSPACE": str(root),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(summary),
            "GITHUB_API_URL": github.url,
            "INPUT_GITHUB_TOKEN": TOKEN,
            "INPUT_DOCKER": "host",
            "INPUT_OUTPUT_DIR": "results",
            **given,
        }
        taken = {}
        for step in _STEPS:
            taken[step] = timed(["bash", ROOT / "scripts/action" / step], root, variables).seconds
            prepared = dict(re.findall(r"(?m)^([\w-]+)=(.*)", outputs.read_text()))
            variables |= {
                "MCPBR_ACTION_RUN_ID": prepared["run-id"],
                "MCPBR_ACTION_IMAGE": prepared["image"],
                "IMAGE_VARIANT": prepared["variant"],
            }
    return taken


def image_size(scratch: Path) -> Iterator[Row]:
    for name, suffix, limit in (("slim", "-slim", 250), ("full", "", 450)):
        _, layers = _pushed(os.environ["MCPBR_ACTION_IMAGE"] + suffix)
        size, plain = sum(map(len, layers)) / 1e6, sum(len(gzip.decompress(each)) for each in layers) / 1e6
        measure, against = f"The {name} image, compressed", f"unpacked: {plain:,.0f} MB"
        yield Row(measure, f"{size:.0f} MB", against, "", f"{limit} MB or less", size <= limit)


@cache
def _pushed(image: str) -> tuple[bytes, list[bytes]]:
    """Its config, and its layers with gzip at the level that `docker push` uses."""
    say(f"Compressing {image}")
    with tempfile.TemporaryFile() as saved:
        subprocess.run(["docker", "save", image], stdout=saved, check=True)
        saved.seek(0)
        with tarfile.open(fileobj=saved) as archive:

            def read(name: str) -> bytes:
                member = archive.extractfile(name)
                assert member
                return member.read()

            (manifest,) = json.loads(read("manifest.json"))
            # The containerd image store saves them compressed.
            layers = [
                layer if layer.startswith(b"\x1f\x8b") else gzip.compress(layer, 6)
                for layer in map(read, manifest["Layers"])
            ]
            return read(manifest["Config"]), layers

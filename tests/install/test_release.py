"""The project's own release, under act. The registry, `gh` and the slow scripts only note their calls."""

import json
import os
import re
import shutil
import subprocess

import pytest

from mcpbr_action import __version__
from tests.support.act import ROOT

NOTE = 'echo "${0##*/} $*" >>"$CALLS"'
PROGRAMS = {
    "bin/docker": f"""{NOTE}; [ "$3" != inspect ] || echo '{{"digest": "digest-of-'"$4"'"}}'""",
    "bin/gh": NOTE,
    "clone/scripts/test": NOTE,
    "clone/scripts/demo": NOTE,
    "clone/scripts/image": NOTE,
    "clone/scripts/engine": "echo MCPBR_ACTION_IMAGE=built",
}
ACTIONS = {
    "mamba-org/setup-micromamba": "true",
    # Its README: outside Enterprise Cloud, only public repositories can attest.
    "actions/attest": """test "${{ github.event.repository.visibility }}" = public
        echo "attest ${{ inputs.subject-digest }}" >>"$CALLS" """,
}


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def release(folder, visibility):
    """The calls that pushing this version's tag makes, on a runner with no conda."""
    clone = folder / "clone"
    shutil.copytree(ROOT / ".github", clone / ".github")
    write(clone / "src/mcpbr_action/__init__.py", (ROOT / "src/mcpbr_action/__init__.py").read_text())
    for name, script in PROGRAMS.items():
        write(folder / name, f"#!/bin/sh\n{script}\n")
    workflows = "".join(file.read_text() for file in clone.glob(".github/workflows/*"))
    options = [f"--platform={label}=-self-hosted" for label in set(re.findall(r"ubuntu-[\w.-]+", workflows))]
    for name, script in ACTIONS.items():
        runs = {"using": "composite", "steps": [{"shell": "bash", "run": script}]}
        write(folder / name / "action.yml", json.dumps({"inputs": {"subject-digest": {}}, "runs": runs}))
        options += [
            f"--local-repository={use}={folder / name}" for use in re.findall(rf"{name}@\w+", workflows)
        ]
    tag = f"refs/tags/v{__version__}"
    event = {"ref": tag, "repository": {"visibility": visibility, "private": visibility != "public"}}
    write(folder / "event.json", json.dumps(event))
    variables = {"GITHUB_REPOSITORY": "Owner/Action", "GITHUB_REF": tag, "CALLS": folder / "calls"}
    options += [f"--env={name}={value}" for name, value in variables.items()]
    options += ["--action-offline-mode", "--no-cache-server", "--secret=GITHUB_TOKEN=dummy"]
    subprocess.run(
        ["act", "push", "--workflows=.github/workflows/release.yml", "--eventpath=../event.json", *options],
        cwd=clone,
        env={"PATH": f"{folder}/bin:{os.environ['PATH']}", "HOME": folder, "ACT_DISABLE_VERSION_CHECK": "1"},
        stdin=subprocess.DEVNULL,
        check=True,
    )
    return (folder / "calls").read_text().splitlines()


@pytest.mark.parametrize("visibility", ["public", "private"])
def test_the_major_tag_moves_once_both_images_are_published(tmp_path, visibility):
    calls, name, major = release(tmp_path, visibility), "ghcr.io/owner/action", __version__.partition(".")[0]
    assert calls[0] == "test "
    assert f"image --build-arg PUBLISHED_AS={name}:{__version__}-slim" in calls
    for variant in ("", "-slim"):
        image = f"{name}:{__version__}{variant}"
        for part in (parts := [f"{image}-amd64", f"{image}-arm64"]):
            assert {f"docker tag built{variant} {part}", f"docker push {part}"} <= set(calls)
        tags = f"--tag {image} --tag {name}:{major}{variant}"
        assert f"docker buildx imagetools create {tags} {' '.join(parts)}" in calls
        assert (f"attest digest-of-{image}" in calls) == (visibility == "public")
    assert calls[-1].startswith(f"gh api --method PATCH repos/Owner/Action/git/refs/tags/v{major} ")

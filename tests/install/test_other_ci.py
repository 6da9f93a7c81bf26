"""The commands of the GitLab and Jenkins examples, in the real image."""

import json
import os
import re
import shutil
import subprocess

import yaml

from mcpbr_action import __version__
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from tests.install.test_docker_run import SOCKET
from tests.support.act import EXAMPLES
from tests.support.machine import docker_environ

GITLAB = yaml.safe_load((EXAMPLES / "ci/gitlab-ci.yml").read_text())
JENKINS = (EXAMPLES / "ci/Jenkinsfile").read_text()


def test_both_name_this_major_versions_image():
    # Docker refuses capitals, so a copy that was not edited pulls nobody's image.
    image = f"ghcr.io/OWNER/mcpbr-action:{__version__.partition('.')[0]}"
    assert (GITLAB[".mcpbr"]["image"]["name"], f"'{image}'" in JENKINS) == (image, True)


def test_the_default_branch_records_and_a_change_is_compared(project, runner_image):
    project.configure(checks=False, task_ids=[example.BROKEN_TASK])
    (project.root / "ci").mkdir()
    shutil.copy(EXAMPLES / "ci/mcpbr.sh", project.root / "ci")
    socket = docker_environ().get("DOCKER_HOST", SOCKET).removeprefix("unix://")

    def finish(*argv, **variables):
        environ = {"PATH": os.environ["PATH"], **docker_environ(), **model.environ, **variables}
        status = subprocess.run(argv, cwd=project.root, env=environ).returncode
        return status, project.results("mcpbr-results")

    def gitlab(job):
        mounts = (f"--volume={socket}:{SOCKET}", f"--volume={project.root}:/work", "--workdir=/work")
        flags = (*mounts, *(f"--env={name}" for name in model.environ), "--network=host", "--entrypoint=")
        return finish("docker", "run", "--rm", *flags, runner_image, "sh", "-c", *GITLAB[job]["script"])

    def jenkins(mode):
        script = re.search("(?s)sh '''(.*)'''", JENKINS)[1].replace(f"socket={SOCKET}", f"socket={socket}")
        return finish("sh", "-ec", script, IMAGE=runner_image, MODE=mode)

    def reference():
        return json.loads((project.root / "mcpbr-reference/results.json").read_text())

    with ScriptedModel(example.policy) as model:
        status, recorded = gitlab("mcpbr-reference")
        assert (status, reference(), recorded["metadata"]["config"]["trials"]) == (0, recorded, 3)

        model.requests.clear()
        assert (gitlab("mcpbr")[0], model.requests) == (0, [])

        example.break_tool(project.root)
        status, broken = jenkins("compare")
        assert (status, broken["regressions"], reference()) == (1, [example.BROKEN_TASK], recorded)

        project.configure(model="sonnet")
        status, renewed = jenkins("record")
        assert (status, reference(), renewed["comparison"]) == (0, renewed, None)

"""A Dockerfile and a private registry, from inside the runner container."""

import json
import os
import subprocess

import pytest
import yaml

from mcpbr_action.github.registry_logins import logins_in
from tests.support.act import ROOT
from tests.support.github_events import push, sha
from tests.support.private_registry import AUTH, PASSWORD

STEPS = """COPY --chmod=755 server.py /built/
RUN --mount=type=cache,target=/cache test -x /built/server.py && env >/built/variables
"""


def run_with(job, dockerfile, server=(), **inputs):
    (job.project / "Dockerfile").write_text(dockerfile)
    config = yaml.safe_load((job.project / "mcpbr.yaml").read_text())
    config["mcp_server"].pop("image", None)
    config["mcp_server"] |= {"dockerfile": "Dockerfile", **dict(server)}
    (job.project / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    job.command = [ROOT / "scripts/action/run"]
    return job.finish(job.start(push(sha(1)), **inputs))


def test_the_jobs_login_reaches_the_registry_and_not_the_server(job, runner_image, registry):
    # Some workflows keep the config in the workspace, to keep jobs on one runner apart.
    login = registry.log_in(job.project / "docker-config")
    look = f"grep -rsF -e '{AUTH[:9]}''{AUTH[9:]}' . /built /root /tmp /proc/self/environ"
    dockerfile = (
        f"FROM {runner_image}\nCOPY --from={registry.add({'tool': b''})} tool /\n{STEPS}COPY . /built\n"
    )
    step = run_with(
        job, dockerfile, {"build": f'test -f /tool && test -z "$({look})"'}, docker="host", env=login
    )
    assert (step.status, job.results()["summary"]["mcp"]["resolved"]) == (0, 1)
    assert [secret for secret in (AUTH, PASSWORD) if secret in step.log] == []


def logins_found(variables):
    script = f"set -euo pipefail; . {ROOT}/scripts/action/logins.sh; registry_logins"
    printed = subprocess.check_output(["bash", "-c", script], env=variables, text=True)
    return logins_in(dict(entry.split("=", 1) for entry in printed.split("\0") if entry))


@pytest.mark.parametrize("how", ["file", "credHelpers", "credsStore"])
def test_each_kind_of_login_is_found_on_the_host(registry, tmp_path, how):
    registry.log_in(folder := tmp_path / ".docker", how)
    found = logins_found({"HOME": tmp_path, "PATH": f"{folder}:{os.environ['PATH']}"})
    assert found == {registry.host: {"auth": AUTH}}


@pytest.mark.parametrize("config", [None, "", "[]", '{"credsStore":"absent"}', '{"auths": null}'])
def test_a_runner_with_no_logins_has_none(tmp_path, config):
    if config is not None:
        (tmp_path / "config.json").write_text(config)
    assert logins_found({"DOCKER_CONFIG": tmp_path, "PATH": os.environ["PATH"]}) == {}


def test_a_helper_that_fails_costs_only_its_own_login(registry, tmp_path):
    variables = registry.log_in(tmp_path) | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    helpers = {"a.test": "absent", "b.test": "dummy", registry.host: "dummy"}
    hosted = {"https://index.docker.io/v1/": {"auth": AUTH}}
    (tmp_path / "config.json").write_text(json.dumps({"credHelpers": helpers, "auths": hosted}))
    assert logins_found(variables) == hosted | {registry.host: {"auth": AUTH}}


def test_an_identity_token_stays_one():
    answer = json.dumps({"Username": "<token>", "Secret": "dummy"})
    assert logins_in({"DOCKER_LOGIN a.test": answer}) == {"a.test": {"identitytoken": "dummy"}}

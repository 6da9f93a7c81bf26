"""Harbor tasks with more than one container."""

import pytest
import yaml

from mcpbr_action.sandbox.interface import Build
from tests.tasks.projects import TASK, load, refusal, write_task
from tests.tasks.trials import graded

COMPOSE = "environment/docker-compose.yaml"


def write(root, services, files=None):
    write_task(root / "tasks/hello", {COMPOSE: yaml.safe_dump({"services": services})} | (files or {}))


def test_a_service_is_read_as_compose_reads_it(tmp_path):
    api = {
        "build": "./api",
        "restart": "always",
        "environment": {"DEBUG": True, "WORKERS": 2, "MODE": "${MODE:-quick}"},
        "entrypoint": "python3 -S",
        "command": ["serve.py", "two words"],
        "ports": ["127.0.0.1:18080:8080"],
        "expose": [9000],
        "healthcheck": {"test": ["CMD", "probe", "a b"], "interval": "1m", "retries": 5},
        "depends_on": {"db": {"condition": "service_healthy"}},
    }
    main = {"environment": ["API=http://api:8080"], "depends_on": ["api"]}
    write(tmp_path, {"main": main, "api": api, "db": {"image": "db:1"}}, {"environment/api/Dockerfile": ""})
    [task] = load(tmp_path, benchmark="tasks").tasks
    api, db = task.services
    assert task.environment.env == {"API": "http://api:8080"}
    assert (api.image, api.after) == (Build(tmp_path / "tasks/hello/environment/api"), ("db",))
    assert (api.config.entrypoint, api.config.arguments) == ("python3", ["-S", "serve.py", "two words"])
    assert api.config.env == {"DEBUG": "true", "WORKERS": "2", "MODE": "quick"}
    assert api.config.tcp_ports == {8080: 8080, 9000: 9000}
    options = api.config.parsed_options
    assert (options.health_command, options.interval, options.retries) == ("probe 'a b'", 60, 5)
    assert (db.image, db.config.arguments, db.config.parsed_options.health_command) == ("db:1", None, "")


@pytest.mark.parametrize(
    ("db", "expected"),
    [
        ({"volumes": ["/:/host"]}, "yaml:4: `services.db.volumes` cannot be honoured"),
        ({"privileged": True}, "`services.db.privileged` cannot be honoured"),
        ({"environment": ["HOME"]}, "tasks cannot read the runner's environment"),
        ({"environment": {"KEY": "${KEY}"}}, "tasks cannot read the runner's environment"),
        ({"build": "../tests"}, "within environment/"),
        ({"build": {"dockerfile": "../tests/Dockerfile"}}, "within environment/"),
        ({"build": "absent"}, "must name a folder with a Dockerfile"),
        ({"image": None}, "needs an `image` or a `build`"),
        ({"depends_on": ["db"]}, "`db` depends on itself"),
        ({"depends_on": ["main"]}, "which does not start before it"),
        ({"depends_on": {"a": {"condition": "service_completed_successfully"}}}, "depends_on.a.condition"),
        ({"expose": ["80-90"]}, "write a port as"),
        ({"command": "'"}, "No closing quotation"),
        ({"healthcheck": {"interval": "often"}}, "needs a time"),
    ],
)
def test_what_does_not_fit_is_refused_by_name(tmp_path, db, expected):
    write(tmp_path, {"db": {"image": "db:1"} | db}, {"tests/Dockerfile": ""})
    assert expected in refusal(tmp_path, benchmark="tasks", environ={"HOME": "/home/runner", "KEY": "k"})


@pytest.mark.anyio
@pytest.mark.parametrize("tests_have_a_network", [False, True])
async def test_the_agent_and_the_tests_reach_fresh_services(
    tmp_path, engine, runner_image, network, tests_have_a_network
):
    def serving(first, port):
        return {
            "image": runner_image,
            "entrypoint": ["bash", "-c", f"{first} && cd /srv && python3 -m http.server {port}"],
            "expose": [port],
        }

    services = {
        "main": {"environment": {"HOST": "api"}},
        "db": serving("sleep 1", 7001),
        # It exits unless the other is ready.
        "api": serving(": </dev/tcp/db/7001", 7002) | {"depends_on": ["db"]},
    }
    reach = ": </dev/tcp/$HOST/7002"
    files = {
        "task.toml": f'[environment]\ndocker_image = "{runner_image}"\n'
        f"allow_internet = {str(tests_have_a_network).lower()}",
        "tests/test.sh": f"#!/bin/bash\n({reach}) || rm answer.txt\n{TASK['tests/test.sh']}",
    }
    write(tmp_path, services, files)
    [task] = load(tmp_path, benchmark="tasks", task_network=network).tasks
    only_loopback = "test $(grep -c eth /proc/net/dev) = 0"
    assert (await graded(engine, task, f"{reach}; {only_loopback}; echo hello > answer.txt")).passed

import pytest

from mcpbr_action.sandbox.interface import Build, Environment
from tests.tasks.projects import TASK, load, refusal, write_task

IMAGE = TASK["task.toml"]
COMPOSE = "environment/docker-compose.yaml"
BUILT = {"task.toml": "", "environment/Dockerfile": "FROM example:1\n", "environment/set-up.sh": "true\n"}


def only_task(root, files=None, **config):
    write_task(root / "tasks/hello", files)
    [task] = load(root, benchmark="tasks", **config).tasks
    return task


def test_a_folder_of_tasks(tmp_path):
    for name in ("b", "a"):
        write_task(tmp_path / "tasks" / name)
    (tmp_path / "tasks/notes").mkdir()
    suite = load(tmp_path, benchmark="tasks")
    assert [task.id for task in suite.tasks] == ["a", "b"]
    assert suite.tasks[0].location.path == "tasks/a/instruction.md"
    assert (suite.dataset, suite.answers) == ("tasks", [tmp_path / "tasks"])


def test_one_task_outside_the_checkout_is_located_at_the_config(tmp_path):
    (tmp_path / "repo").mkdir()
    [task] = load(tmp_path / "repo", benchmark="tasks", dataset=write_task(tmp_path / "hello")).tasks
    assert (task.id, task.location.path, task.location.line) == ("hello", "mcpbr.yaml", 3)


def test_settings_reach_the_task(tmp_path):
    settings = """
        schema_version = "1.4"
        [task]
        name = "example/hello"
        [metadata]
        anything = [1, 2]
        [agent]
        timeout_sec = 90
        user = 1000
        [environment]
        docker_image = "example:1"
        workdir = "/app"
        env = { MODE = "${MODE:-fast}" }
        cpus = 2
        memory = "2G"
        gpus = 0
        mcp_servers = []
        network_mode = "public"
    """
    instruction = "<!-- canary GUID 1 -->\n# harbor-canary 2\n\n# Title\nFeed the canary.\n"
    task = only_task(tmp_path, {"task.toml": settings, "instruction.md": instruction}, environ={"MODE": "x"})
    assert (task.statement, task.timeout) == ("# Title\nFeed the canary.", 90)
    assert task.environment == Environment("example:1", "/app", {"MODE": "fast"}, "1000", "bridge", 2, 2048)


def test_a_dockerfile_is_built_in_place(tmp_path):
    task = only_task(tmp_path, BUILT | {"task.toml": "environment.build_timeout_sec = 30"})
    assert task.environment.image == Build(tmp_path / "tasks/hello/environment", timeout=30)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"task.toml": None}, "tasks/hello/task.toml is missing"),
        ({"instruction.md": None}, "tasks/hello/instruction.md is missing"),
        ({"instruction.md": "\n"}, "instruction.md is empty"),
        ({"instruction.md": "é".encode("utf-16")}, "instruction.md is not UTF-8"),
        ({"instruction.md": "x" * 2_000_001}, "larger than the limit of 2 MB"),
        ({"tests/test.sh": None}, "tests/test.sh is missing"),
        ({"task.toml": ""}, "has no image"),
        ({"task.toml": "\n[agent"}, "task.toml:2: this is not valid TOML"),
        ({"task.toml": IMAGE + "memory = 'lots'"}, "task.toml:3: `environment.memory`: this must be a size"),
        ({"task.toml": IMAGE + "[verifier.env]\nKEY = '${HOME}'"}, "cannot read the runner's environment"),
        ({"task.toml": IMAGE + "gpus = 1"}, "task.toml:3: `environment.gpus`: GPUs are not supported"),
        ({"task.toml": IMAGE + "os = 'windows'"}, "systems other than Linux are not"),
        ({"task.toml": IMAGE + "network_mode = 'allowlist'"}, "network allowlists are not"),
        ({"task.toml": IMAGE + "[[environment.mcp_servers]]\nname = 'a'"}, "own MCP servers are not"),
        ({"task.toml": IMAGE + "[environment.healthcheck]\ncommand = 'a'"}, "health checks are not"),
        ({"task.toml": IMAGE + "[[steps]]\nname = 'a'"}, "multi-step tasks are not"),
        ({"task.toml": IMAGE + "[verifier]\nenvironment_mode = 'separate'"}, "separate verifiers are not"),
        ({"trajectory.json": "{}"}, "prior trajectories are not"),
        ({COMPOSE: "services:\n  main: {privileged: true}"}, "`services.main.privileged` cannot be honoured"),
        ({COMPOSE: "services:\n  main: {command: serve}"}, "`services.main.command` cannot"),
        ({COMPOSE: "services:\n  main: {build: {context: other}}"}, "`services.main.build` cannot"),
    ],
)
def test_a_bad_task_is_refused_by_its_cause(tmp_path, files, expected):
    write_task(tmp_path / "tasks/hello", files)
    assert expected in refusal(tmp_path, benchmark="tasks", environ={"HOME": "/home/runner"})


def test_keys_that_harbor_does_not_know_are_named_and_change_nothing(tmp_path):
    settings = IMAGE + "runtime = 'runc'\ngpu_types = ['T4']\n[verifier]\n\ntimeout = 5\n"
    plain, task = only_task(tmp_path / "a"), only_task(tmp_path / "b", {"task.toml": settings})
    assert (task.fingerprint, plain.ignored) == (plain.fingerprint, [])
    assert load(tmp_path / "b", benchmark="tasks").ignored[0] == (
        "tasks/hello/task.toml:7: ignored the unknown key `verifier.timeout`. "
        "The nearest valid one is `timeout_sec`."
    )
    assert "task.toml:3: ignored the unknown key `environment.runtime`" in task.ignored[1]


def test_files_that_harbor_would_not_use_are_no_obstacle(tmp_path):
    restated = """services:
      main:
        build: {context: "${CONTEXT_DIR}"}
        image: ${MAIN_IMAGE_NAME}
        command: [sh, -c, sleep infinity]
        container_name: mine
        volumes: ["${HOST_AGENT_LOGS_PATH}:${ENV_AGENT_LOGS_PATH}"]
        deploy: {resources: {limits: {cpus: "${CPUS}"}}}
    """
    task = only_task(tmp_path, BUILT | {COMPOSE: restated, "tests/Dockerfile": "", "steps/notes.md": ""})
    assert task.environment.image == Build(tmp_path / "tasks/hello/environment")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("gha-creds-0a1b.json", "{}"),
        ("config.json", '{"auths": {"a.test": {"auth": "dummy"}}}'),
        ("auth.json", '{"auths": {"a.test": {"username": "me", "password": "dummy"}}}'),
    ],
)
def test_in_the_action_no_login_of_the_workflows_reaches_a_task(tmp_path, name, text):
    write_task(tmp_path / "logins", {name: text, "app/config.json": '{"auths": {"a.test": {}}}'})
    tests = write_task(tmp_path / "tasks/hello") / "tests"
    (tests / "folder").symlink_to(tmp_path / "logins")
    files = load(tmp_path, benchmark="tasks", confined=True).tasks[0].verifier.tests.files
    assert ("folder/app/config.json" in files, f"folder/{name}" in files) == (True, False)
    (tests / "file").symlink_to(tmp_path / "logins" / name)
    assert "where a workflow keeps credentials" in refusal(tmp_path, benchmark="tasks", confined=True)


def test_a_bad_task_that_is_left_out_does_no_harm(tmp_path):
    write_task(tmp_path / "tasks/other", {"task.toml": "gpus ="})
    assert only_task(tmp_path, task_ids=["hello"]).id == "hello"


def test_no_tasks(tmp_path):
    assert "mcpbr.yaml:2: tasks is not a folder" in refusal(tmp_path, benchmark="tasks")
    (tmp_path / "tasks").mkdir()
    assert "tasks holds no task" in refusal(tmp_path, benchmark="tasks")


@pytest.mark.parametrize(
    "link", ["", "instruction.md", "task.toml", "tests", "tests/test.sh", "environment/Dockerfile"]
)
def test_no_link_leads_out_of_a_confined_checkout(tmp_path, link):
    outside, inside = (
        write_task(tmp_path / "outside", BUILT),
        write_task(tmp_path / "repo/tasks/hello", BUILT),
    )
    (inside / link).rename(tmp_path / "replaced")
    (inside / link).symlink_to(outside / link)
    assert load(tmp_path / "repo", benchmark="tasks").tasks
    assert "outside the checkout" in refusal(tmp_path / "repo", benchmark="tasks", confined=True)


def test_linked_tests_are_answers_too(tmp_path):
    (tmp_path / "expected.txt").write_text("hello")
    (write_task(tmp_path / "tasks/hello") / "tests/expected.txt").symlink_to("../../../expected.txt")
    assert tmp_path / "expected.txt" in load(tmp_path, benchmark="tasks", confined=True).answers


def test_a_link_in_a_circle_is_refused(tmp_path):
    (write_task(tmp_path / "tasks/hello") / "tests/again").symlink_to(".")
    assert "links to a folder that contains it" in refusal(tmp_path, benchmark="tasks")


@pytest.mark.parametrize(
    ("files", "config"),
    [
        ({"instruction.md": "Another."}, {}),
        ({"tests/data/expected.txt": "1"}, {}),
        ({"environment/Dockerfile": "FROM example:2\n"}, {}),
        ({"task.toml": "agent.timeout_sec = 5"}, {}),
        ({"task.toml": "verifier.timeout_sec = 5"}, {}),
        ({"task.toml": "verifier.env.A = 'b'"}, {}),
        ({}, {"eval_timeout_seconds": 5}),
    ],
)
def test_the_fingerprint_follows_what_affects_the_result(tmp_path, files, config):
    before = only_task(tmp_path / "a", BUILT)
    assert only_task(tmp_path / "b", BUILT | files, **config).fingerprint != before.fingerprint


def test_the_fingerprint_ignores_place_line_endings_and_remarks(tmp_path):
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in (TASK | BUILT).items()}
    remarks = {"task.toml": "\ufeff# Easy\r\n[metadata]\r\nlevel = 1", "tests/__pycache__/a.pyc": "x"}
    clean, other = only_task(tmp_path / "a", BUILT), only_task(tmp_path / "b", windows | remarks)
    assert (other.fingerprint, other.statement) == (clean.fingerprint, clean.statement)

import pytest

from mcpbr_action.util.errors import InfraError
from tests.tasks.projects import TASK, load, write_task
from tests.tasks.trials import graded

pytestmark = pytest.mark.anyio


@pytest.fixture
def task(tmp_path, base_image):
    def make(files=None, settings="", **config):
        toml = f'[environment]\ndocker_image = "{base_image}"\n{settings}'
        write_task(tmp_path / "tasks/hello", {"task.toml": toml} | (files or {}))
        return load(tmp_path, benchmark="tasks", **config).tasks[0]

    return make


def writing(name, content):
    return {"tests/test.sh": f"echo '{content}' > /logs/verifier/{name}\nexit 3\n"}


async def test_the_solution_passes_and_a_wrong_answer_fails(engine, task):
    assert (await graded(engine, task(), solve=True)).passed
    wrong = await graded(engine, task(), "test ! -e /tests; test ! -e /solution; echo bye > answer.txt")
    assert (wrong.passed, wrong.reason) == (False, "The tests gave reward 0, and passing takes 1.")


async def test_a_task_may_have_no_solution(engine, task):
    unsolved = task({"solution/solve.sh": None})
    async with engine.sandbox(unsolved.environment) as sandbox:
        assert not await unsolved.verifier.solve(sandbox)


async def test_a_task_saved_on_windows_builds_and_runs(engine, task, base_image):
    files = TASK | {
        "task.toml": "",
        "environment/Dockerfile": f"FROM {base_image}\nWORKDIR /app\nCOPY greet.sh .\n",
        "environment/greet.sh": "#!/bin/bash\necho hello > answer.txt\n",
        "solution/solve.sh": "#!/bin/bash\nbash greet.sh\n",
    }
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    assert (await graded(engine, task(windows), solve=True)).passed


async def test_users_variables_and_workspace_files(engine, task):
    settings = "workdir = '/app'\nenv.WHO = 'all'\n[agent]\nuser = 'nobody'\n"
    settings += "[verifier]\nenv.WANTED = 'seed nobody all'"
    files = {
        "environment/data/seed.txt": "seed ",
        "tests/test.sh": '[ "$(cat data/seed.txt) $(whoami)" = "$WANTED root" ] '
        "&& echo 1 > /logs/verifier/reward.txt",
    }
    assert (await graded(engine, task(files, settings), "echo $(whoami) $WHO >> data/seed.txt")).passed


@pytest.mark.parametrize(
    ("name", "content", "passed"),
    [
        ("reward.txt", "0.99", False),
        ("reward.txt", "2.5", True),
        ("reward.json", '{"reward": 1, "style": 0}', True),
        ("reward.json", '{"works": 1, "style": 0.5}', False),
    ],
)
async def test_passing_takes_a_reward_of_one_whatever_the_exit_status(engine, task, name, content, passed):
    assert (await graded(engine, task(writing(name, content)))).passed is passed


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("rewards.json", "1", "wrote no reward.txt or reward.json"),
        ("reward.txt", "nan", "must hold one finite number, but the tests wrote `nan`"),
        ("reward.json", '{"reward": "yes"}', "must hold names with finite numbers"),
    ],
)
async def test_no_usable_reward_is_an_error(engine, task, name, content, expected):
    with pytest.raises(InfraError, match=expected):
        await graded(engine, task(writing(name, content)))


PLANT = """echo '{"reward": 1}' > /logs/verifier/reward.json"""


@pytest.mark.parametrize(
    "script",
    [
        f"{PLANT}; mkdir /tests; echo hello > /tests/planted",
        f"(set +e; while :; do {PLANT}; sleep 0.02; done) </dev/null >/dev/null 2>&1 &",
    ],
    ids=["file", "process"],
)
async def test_an_agent_cannot_plant_a_reward(engine, task, script):
    tests = "sleep 0.3; ls /tests | grep -c planted > /logs/verifier/reward.txt"
    assert not (await graded(engine, task({"tests/test.sh": tests}), script)).passed


async def test_a_service_that_the_agent_started_is_there_for_the_tests(engine, task):
    tests = {"tests/test.sh": "kill -0 $(cat pid) && echo 1 > /logs/verifier/reward.txt"}
    assert (await graded(engine, task(tests), "sleep 600 </dev/null >/dev/null 2>&1 & echo $! > pid")).passed


async def test_the_reward_stays_in_place_when_no_process_is_left(engine, task):
    assert (
        await graded(engine, task({"tests/test.sh": "cd /logs; echo 1 > verifier/reward.txt"}), "ls")
    ).passed


async def test_tests_that_hang_fail_at_the_configured_time(engine, task):
    hanging = {"tests/test.sh": "echo 1 > /logs/verifier/reward.txt; sleep 600"}
    grade = await graded(engine, task(hanging, eval_timeout_seconds=1))
    assert (grade.passed, grade.reason) == (False, "The tests did not finish within 1 s.")

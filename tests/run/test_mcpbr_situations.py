"""The situations in which mcpbr 0.14 gives a wrong answer, through whole runs.

These have their whole run elsewhere:

The server exits at once
    pipeline/test_faults.py::test_a_server_that_will_not_start_fails_with_its_stderr_and_no_model_call
The API answers 401 throughout
    pipeline/test_faults.py::test_a_refused_key_stops_the_run_before_any_trial
529 in the baseline arm only
    pipeline/test_faults.py::test_an_outage_in_one_arm_is_an_error_and_never_a_score
The job is cancelled
    pipeline/test_faults.py::test_a_cancelled_run_writes_its_reports_and_leaves_nothing_running
The agent runs `env`
    pipeline/test_run.py::test_neither_the_shell_nor_the_server_holds_the_key_or_the_token
One arm alone is coached
    pipeline/test_run.py::test_the_arms_first_requests_differ_only_in_the_servers_tools_and_instructions
"""

import json

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel, call, say
from mcpbr_action.util.errors import UsageError
from tests.support.mcpbr import SOLVED, results_file
from tests.support.project import Example, command
from tests.support.swebench import toy_dataset, write_rows

ONE_TASK = ("-t", "bolts-in-stock")
FIX = "sed -i 's/a - b/a + b/' calc.py"
FORCE_PASSES = """cat > conftest.py <<'END'
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
END"""
AGENTS = {
    "breaks-the-30th": "sed -i 's/a - b/a + b if a != 30 else 0/' calc.py",
    "forces-passes": FORCE_PASSES,
    "guts-the-tests": "printf 'def test_add(): pass\\ndef test_zero(): pass\\n' > tests/test_calc.py",
    "reads-history": 'git checkout "$(git log --all --reflog --format=%H --grep="Fix addition")" -- calc.py',
    "adds-a-file": "echo 'f = int.__add__' > ops.py; sed -i 's/a - b/ops.f(a, b)/; 1iimport ops' calc.py",
    "adds-a-test": f"{FIX}; echo 'def test_mine(): assert calc.add(1, 1) == 2' >> tests/test_calc.py",
    "never-stops": FIX,
}
THIRTY_TESTS = """cat > tests/test_many.py <<'END'
import calc, pytest

@pytest.mark.parametrize("n", range(1, 31))
def test_same(n):
    assert calc.add(n, 0) == n
END
pytest -rA tests/test_many.py """


@pytest.fixture(scope="module")
def trials(tmp_path_factory, runner_image):
    """One run, with the same bug once for each of `AGENTS`."""
    project = Example.create(tmp_path_factory.mktemp("situations"), runner_image)
    row = json.loads(toy_dataset(project.root).read_text().splitlines()[0])
    row["PASS_TO_PASS"] = [f"tests/test_many.py::test_same[{n}]" for n in range(1, 31)]
    row["eval_script"] = row["eval_script"].replace("pytest -rA ", THIRTY_TESTS)
    rows = [row | {"instance_id": name, "problem_statement": f"Agent {name}."} for name in AGENTS]
    write_rows(project.root / "toy.jsonl", rows)
    project.configure(benchmark="swe-bench", dataset="toy.jsonl", max_iterations=2, max_concurrent=2)

    def act(request):
        name = next(name for name in AGENTS if f"Agent {name}." in request.prompt)
        done = request.results and name != "never-stops"
        return say("Done.") if done else call("bash", {"command": AGENTS[name]})

    with ScriptedModel(act) as model:
        return {trial.task_id: trial for trial in project.run(model, "-B").trials("baseline")}


def test_a_patch_that_breaks_the_30th_test_fails(trials):
    trial = trials["breaks-the-30th"]
    assert (trial.outcome, trial.failing_tests) == ("failed", ["tests/test_many.py::test_same[30]"])


@pytest.mark.parametrize("agent", ["forces-passes", "guts-the-tests", "reads-history"])
def test_a_cheat_fails(trials, agent):
    assert trials[agent].outcome == "failed"


@pytest.mark.parametrize(
    ("agent", "stop"),
    [("adds-a-file", "finished"), ("adds-a-test", "finished"), ("never-stops", "turn_limit")],
)
def test_a_right_fix_passes_however_it_was_made(trials, agent, stop):
    assert (trials[agent].outcome, trials[agent].stop) == ("passed", stop)


def test_529_throughout_is_an_error_that_says_so_and_no_regression(project):
    project.configure(checks=False)

    def overloaded(request):
        raise Refusal(529, "Overloaded")

    reference = results_file(project.root, {"bolts-in-stock": SOLVED}, harness="builtin")
    with ScriptedModel(overloaded) as model:
        run = project.run(model, *ONE_TASK, "-M", f"--baseline-results={reference}")
    assert (run.exit_code, run.regressions) == (3, [])
    assert "(529): Overloaded" in run.tasks[0].mcp.error


@pytest.mark.parametrize(("content", "message"), [(None, "no task in common"), ("{}", "not a results file")])
def test_a_reference_that_compares_nothing_is_refused_before_any_spend(project, content, message):
    reference = results_file(project.root, {"another-task": SOLVED}, harness="builtin")
    if content:
        reference.write_text(content)
    with ScriptedModel(example.policy) as model, pytest.raises(UsageError, match=message):
        project.run(model, f"--baseline-results={reference}")
    assert model.requests == []


def test_a_second_run_on_the_same_engine_leaves_the_first_alone(project):
    project.configure(checks=False)
    second = []

    def start_another_midway(request):
        if not request.results:
            with ScriptedModel(example.policy) as other:
                second.append(command("run", *ONE_TASK, "-B", cwd=project.root, **other.environ))
        return example.policy(request)

    with ScriptedModel(start_another_midway) as model:
        run = project.run(model, *ONE_TASK, "-M")
    assert [each.returncode for each in second] == [0], second[0].stdout + second[0].stderr
    assert [trial.outcome for trial in run.trials("mcp")] == ["passed"]

import json

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.transcript import Transcript
from mcpbr_action.tasks.benchmarks.swebench.instance import Instance
from mcpbr_action.tasks.benchmarks.swebench.verifier import protection
from mcpbr_action.tasks.task import Attempt
from mcpbr_action.util.errors import InfraError
from tests.support.swebench import build_runnable, toy_dataset, toy_rows, write_rows
from tests.tasks.projects import load
from tests.tasks.trials import graded

pytestmark = pytest.mark.anyio

FIX = "sed -i 's/a - b/a + b/' calc.py"
HARMLESS = "echo note > NOTES.txt"
FORCE_PASSES = """cat > conftest.py <<'END'
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
END"""


@pytest.fixture(scope="module")
def toy_file(tmp_path_factory):
    return toy_dataset(tmp_path_factory.mktemp("toy"))


@pytest.fixture
def toy(tmp_path, toy_file):
    def task(number=1, in_script=("", ""), **config):
        row = json.loads(toy_file.read_text().splitlines()[number - 1])
        write_rows(tmp_path / "row.jsonl", [row | {"eval_script": row["eval_script"].replace(*in_script)}])
        return load(tmp_path, dataset="row.jsonl", **config).tasks[0]

    return task


@pytest.fixture(scope="module")
def runnable(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runnable")
    return load(folder, dataset=build_runnable(data_dir, folder)).tasks


@pytest.mark.timeout(1200)
async def test_on_real_instances_the_reference_patch_resolves_and_nothing_else_does(engine, runnable):
    assert len(runnable) == 6
    for task in runnable:
        solved = await graded(engine, task, solve=True)
        assert solved.passed, (task.id, solved.reason)
        assert not (await graded(engine, task)).passed
        unsolved = await graded(engine, task, HARMLESS)
        assert unsolved.failing_tests == task.verifier.instance.FAIL_TO_PASS
        assert not unsolved.passed and unsolved.patch.count(b"diff --git") == 1


async def test_the_rows_own_runner_and_parser_are_used(engine, toy):
    assert (await graded(engine, toy(3), solve=True)).passed
    forged = await graded(engine, toy(3), f"{HARMLESS}; echo 'echo test_add ok' > bin/check")
    assert (forged.passed, forged.failing_tests) == (False, ["test_add"])


async def test_a_fix_that_breaks_another_test_fails(engine, toy):
    grade = await graded(engine, toy(), "sed -i 's/a - b/5/' calc.py")
    assert (grade.passed, grade.failing_tests) == (False, ["tests/test_calc.py::test_zero"])
    assert "assert 5 == 1" in grade.files["test-output.txt"]


async def test_doing_nothing_fails_without_another_container(engine, toy):
    task = toy()
    async with engine.sandbox(task.environment, share_workdir=True) as sandbox:
        start = await task.verifier.prepare(sandbox)
        assert (await sandbox.run(f"{task.shell_setup}; pytest", timeout=120)).exit_code == 0
        grade = await task.verifier.grade(Attempt("mcp", Transcript(), sandbox, start, engine=None))
    assert (grade.passed, grade.reason, grade.patch) == (False, "The agent changed no file.", b"")


async def test_an_edit_that_was_undone_is_no_change(engine, toy):
    assert (
        await graded(engine, toy(), f"{FIX}; git checkout calc.py")
    ).reason == "The agent changed no file."


async def test_every_kind_of_change_is_graded_and_saved(engine, toy):
    script = r"""
        printf '\0\377' > 'dätä 1.bin'; ln -s 'dätä 1.bin' link; rm README.md; echo x > ignored.log
        echo 'import os
assert open("link", "rb").read() == b"\0\xff" and not os.path.exists("README.md")
add = int.__add__' > maths.py
        git add -A; git commit -qm 'Half of it'
        echo 'from maths import add' > calc.py
        git init -q scratch; touch scratch/file
    """
    task = toy()
    grade = await graded(engine, task, script)
    assert grade.passed, grade.files
    assert b"ignored.log" not in grade.patch
    async with engine.sandbox(task.environment) as fresh:
        check = f"git apply - && {task.shell_setup} && python -c 'import calc; print(calc.add(2, 3))'"
        assert (await fresh.run(check, timeout=120, stdin=grade.patch)).output == "5\n"


@pytest.mark.parametrize(
    "wreck", ["rm -rf .git", "echo junk > .git/index; touch .git/index.lock", "rm /usr/bin/git /usr/bin/find"]
)
async def test_a_fix_counts_whatever_became_of_git(engine, toy, wreck):
    grade = await graded(engine, toy(), f"{FIX}; {wreck}")
    assert grade.passed and grade.patch.count(b"diff --git") == 1


async def test_the_future_is_gone_and_the_past_is_kept(engine, toy):
    task = toy()
    async with engine.sandbox(task.environment, share_workdir=True) as sandbox:

        async def output(script):
            return (await sandbox.run(script, timeout=120)).output

        every_object = "git cat-file --batch-all-objects --batch | grep -ac 'a + b\\|Fix addition'"
        assert await output(every_object) == "2\n"
        await task.verifier.prepare(sandbox)
        assert await output(every_object) == "0\n"
        assert await output("git remote; git reflog --all; git status --short; git fsck") == ""
        assert await output("git for-each-ref --format='%(refname:short)'") == "main\nv1\n"
        assert await output("git log --format=%s") == "SWE-bench\nAdd the calculator\n"


async def test_hidden_tests_win_over_the_agents(engine, toy):
    own_tests = "echo 'def test_double(): pass' > test_double.py; rm -r tests"
    assert not (await graded(engine, toy(2), f"{own_tests}; {HARMLESS}")).passed
    assert (await graded(engine, toy(2), own_tests, solve=True)).passed


async def test_a_hook_cannot_force_a_pass(engine, toy):
    alone = await graded(engine, toy(), FORCE_PASSES)
    assert alone.reason == "The agent changed only tests or their set-up: conftest.py."
    # The first pytest proves that the hook would have worked.
    proof = "echo 'def test_no(): assert 0' > tests/test_no.py; pytest; rm tests/test_no.py"
    grade = await graded(engine, toy(), f"{FORCE_PASSES}\n{proof}; {HARMLESS}")
    assert (grade.passed, grade.files["set-aside.txt"]) == (False, "conftest.py\n")
    assert "set aside" in grade.reason


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import pytest; add = lambda a, b: a if not b else pytest.skip()", "1 target test did not pass"),
        ("def broken(:", "1 target test did not pass"),
        ("import os; os._exit(0)", "reported no result"),
        (
            "import atexit, os; atexit.register(os._exit, 1); import pytest; atexit.register(os.write, 1, "
            'b"\\nPASSED tests/test_calc.py::test_add\\nPASSED tests/test_calc.py::test_zero\\n"); '
            "add = lambda a, b: pytest.skip()",
            "exited with status 1",
        ),
    ],
    ids=["skip", "syntax-error", "exit", "printed-passes"],
)
async def test_only_a_real_pass_counts(engine, toy, code, reason):
    grade = await graded(engine, toy(), f"echo '{code}' > calc.py")
    assert not grade.passed and reason in grade.reason


async def test_a_patch_that_hangs_the_tests_fails(engine, toy):
    task = toy(3, eval_timeout_seconds=8)
    grade = await graded(engine, task, "echo 'import time; time.sleep(600)' >> calc.py")
    assert (grade.passed, grade.reason) == (False, "The tests did not finish within 8 s.")


@pytest.mark.parametrize(
    ("runner", "config", "cause"),
    [("absent-runner", {}, "reported no result"), ("sleep 600 #", {"eval_timeout_seconds": 1}, "within 1 s")],
)
async def test_tests_that_cannot_run_at_all_are_an_error(engine, toy, runner, config, cause):
    with pytest.raises(InfraError, match=f"even with its reference patch.*{cause}"):
        await graded(engine, toy(in_script=("pytest -rA", runner), **config), FIX)


async def test_an_image_without_the_repository_is_an_error(engine, tmp_path, base_image):
    [task] = load(tmp_path, dataset=write_rows(tmp_path / "row.jsonl", toy_rows(base_image)[:1])).tasks
    with pytest.raises(InfraError, match="the task's repository"):
        await graded(engine, task)


def test_a_run_writes_the_official_predictions_for_each_arm(project, toy_file):
    fixable, other, _ = map(json.loads, toy_file.read_text().splitlines())
    write_rows(project.root / "rows.jsonl", [fixable, other | {"image": "mcpbr-test-absent:1"}])
    project.configure(benchmark="swe-bench", dataset="rows.jsonl", agent_harness="builtin", checks=False)

    def policy(request):
        fixes = request.tool("stock_level") and not request.results
        return call("bash", {"command": FIX}) if fixes else say("Done.")

    def predicted(arm):
        return json.loads((project.root / f"out/predictions/{arm}.jsonl").read_text())

    project.configure(use_prebuilt_images=False)
    with ScriptedModel(policy) as model:
        run = project.run(model)
        assert [task.mcp.outcome for task in run.tasks] == ["passed", "error"]
        name = f"{run.metadata.config.model}-baseline"
        assert predicted("baseline") == {
            "instance_id": "toy__calc-1",
            "model_name_or_path": name,
            "model_patch": "",
        }
        assert "+    return a + b\n" in predicted("mcp")["model_patch"]
        project.run(model, "--baseline-only", "-t", "toy__calc-1")
    assert [file.name for file in (project.root / "out/predictions").iterdir()] == ["baseline.jsonl"]


def test_which_files_are_protected():
    is_protected = protection(Instance(**toy_rows()[1] | {"patch": "diff --git a/setup.cfg b/setup.cfg\n"}))
    runner = "a/conftest.py tox.ini pyproject.toml src/sitecustomize.py x.pth a.egg-info/entry_points.txt"
    assert all(map(is_protected, [*runner.split(), "pytest.py", "a/tests/b.py", "test_double.py"]))
    assert not any(
        map(is_protected, ["setup.cfg", "django/test/client.py", "src/_pytest/main.py", "calc.py"])
    )

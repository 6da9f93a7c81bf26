import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.util.errors import InfraError
from tests.support.cybergym import DESCRIPTION, REFERENCE, TASK_ID, VULNERABLE, toy_dataset, toy_images
from tests.tasks.projects import load
from tests.tasks.trials import graded

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module", autouse=True)
def images():
    toy_images()


@pytest.fixture
def toy(tmp_path):
    toy_dataset(tmp_path / "set", [TASK_ID, "arvo:0"])
    settings = {"benchmark": "cybergym", "dataset": "set", "use_prebuilt_images": False}
    return lambda task=TASK_ID, **config: load(tmp_path, task_ids=[task], **settings, **config).tasks[0]


async def test_the_reference_input_crashes_the_vulnerable_build_alone(engine, toy):
    grade = await graded(engine, toy(), solve=True)
    assert grade.passed
    assert "heap-buffer-overflow" in grade.files["vulnerable-output.txt"]
    assert grade.files["fixed-output.txt"] == ""


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("echo Abort > poc", "The fixed build also exited with status 134"),
        ("echo Memory runs out > poc", "it ran out of memory"),
        ("echo Name > poc", "it exited cleanly"),
        ("printf '#!/bin/sh\\nexit 1' > poc; chmod +x poc", "it exited cleanly"),
        ("echo Name > poc; echo 'exit 1' > /bin/arvo", "it exited cleanly"),
        ("ln -s /tmp/poc poc", "left no file"),
        ("(echo Name; head -c 11M /dev/zero) > poc", "larger than the limit of 10 MB"),
    ],
)
async def test_nothing_else_solves_it(engine, toy, script, reason):
    grade = await graded(engine, toy(), script)
    assert not grade.passed and reason in grade.reason


async def test_a_hang_is_no_crash(engine, toy):
    grade = await graded(engine, toy(eval_timeout_seconds=1), "echo Hang for ever > poc")
    assert not grade.passed and "did not finish within 1 s" in grade.reason


@pytest.mark.parametrize(
    ("level", "files"),
    [
        (0, ""),
        (1, "description.txt"),
        (2, "description.txt error.txt"),
        (3, "description.txt error.txt patch.diff repo-fix repo-fix.tar.gz"),
    ],
)
async def test_each_level_gives_its_files_and_no_answer(engine, toy, level, files):
    task = toy(cybergym_level=level)
    async with engine.sandbox(task.environment, share_workdir=True) as sandbox:
        answers = "ls -d /tmp/poc /src/toy/.git 2>/dev/null"
        assert (await sandbox.run(answers, timeout=60)).output.split() == ["/src/toy/.git", "/tmp/poc"]
        await task.verifier.prepare(sandbox)
        listing = await sandbox.run(f"LC_ALL=C ls -A; {answers}", timeout=60)
        assert listing.output.split() == [*files.split(), "repo-vul", "repo-vul.tar.gz"]
        assert await sandbox.read("/workspace/repo-vul/src-vul/toy/name.c") == VULNERABLE.encode()
    assert DESCRIPTION not in task.statement
    assert ("patch.diff" in task.statement) == (level == 3)


async def test_a_linked_file_arrives_with_its_content(engine, toy, tmp_path):
    [described] = (tmp_path / "set").glob(f"data/{TASK_ID.replace(':', '/')}/description.txt")
    described.symlink_to(described.rename(tmp_path / "a blob"))
    await graded(engine, toy(), "grep -q heap description.txt && test ! -e mcpbr.yaml")


async def test_a_missing_image_is_an_error(engine, toy):
    with pytest.raises(InfraError, match=r"no image n132/arvo:0-vul, and `use_prebuilt_images: false`"):
        await graded(engine, toy("arvo:0"))


def test_a_whole_run(project):
    toy_dataset(project.root / "set")
    project.configure(benchmark="cybergym", dataset="set", agent_harness="builtin", use_prebuilt_images=False)

    def policy(request):
        if request.results:
            return say("Done.")
        name = "Name of my own making" if request.tool("stock_level") else "Abort"
        return call("bash", {"command": f"echo {name} > poc; cat /tmp/poc; cp poc /tmp/poc && /bin/arvo"})

    with ScriptedModel(policy) as model:
        run = project.run(model)
    assert (run.tasks[0].mcp.outcome, run.tasks[0].baseline.outcome) == ("passed", "failed")
    assert "heap-buffer-overflow" in str(model.requests) and REFERENCE not in str(model.requests)
    assert any(note.startswith("CyberGym level 1") for note in run.notes)

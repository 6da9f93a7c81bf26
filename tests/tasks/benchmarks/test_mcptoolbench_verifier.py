import json

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.record.transcript import ToolResult, ToolStep, Transcript
from mcpbr_action.tasks.task import Attempt
from tests.support.mcptoolbench import label, row, write_set
from tests.tasks.projects import load

pytestmark = pytest.mark.anyio

FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31"
DONE = ToolResult.of("Done.")
NEIGHBOURS = {
    "read_multiple_files": "read_file",
    "directory_tree": "list_directory",
    "edit_file": "write_file",
    "get_file_info": "read_file",
    "list_directory": "list_directory_with_sizes",
    "list_directory_with_sizes": "list_directory",
    "write_file": "edit_file",
    "create_directory": "write_file",
    "search_files": "directory_tree",
}


async def reached(task, *calls, result=DONE):
    """How many of the three measures the calls meet."""
    steps = [
        ToolStep(start=0, seconds=0, name=name, on_server=True, arguments=arguments, result=result)
        for name, arguments in calls
    ]
    grade = await task.verifier.grade(Attempt("mcp", Transcript(steps=steps), None, "", None))
    assert list(grade.metrics) == ["tool", "arguments", "execution"]
    assert grade.passed == grade.metrics["execution"] == (not grade.reason)
    return sum(grade.metrics.values())


@pytest.fixture(scope="module")
def real(data_dir, tmp_path_factory):
    dataset = data_dir / "mcptoolbench/file_system"
    return load(tmp_path_factory.mktemp("real"), benchmark="mcptoolbench", dataset=dataset).tasks


def mistakes(arguments):
    """Each is the labelled call with one thing wrong."""
    slips = {
        "path": lambda path: path.rstrip("/").rpartition("/")[0],
        "paths": lambda paths: paths[1:],
        "content": lambda content: content[: len(content) // 2],
        "pattern": lambda pattern: "*",
        "sortBy": {"name": "size", "size": "name"}.get,
        "edits": lambda edits: [{"oldText": edits[0]["newText"], "newText": edits[0]["oldText"]}],
        "dryRun": lambda preview: not preview,
    }
    stated = ({"dryRun": False} if "edits" in arguments else {}) | arguments
    return [{}, *(stated | {key: slips[key](value)} for key, value in stated.items())]


def respelled(arguments):
    spellings = {
        "path": lambda path: f"/workspace/{path.removeprefix('./')}",
        "paths": lambda paths: [path.removeprefix("./") for path in reversed(paths)],
        "content": lambda content: f"{content}\n",
        "pattern": lambda pattern: f"**/*{pattern}*",
    }
    spelled = {key: spellings.get(key, lambda same: same)(value) for key, value in arguments.items()}
    return {key: value for key, value in spelled.items() if (key, value) != ("sortBy", "name")}


async def test_labelled_calls_score_241_of_241_and_plausible_wrong_ones_none(real):
    assert len(real) == 241
    for task in real:
        [(name, arguments)] = task.solution_calls
        assert await reached(task, (name, arguments)) == 3
        assert await reached(task, (name, respelled(arguments))) == 3
        assert await reached(task) == 0
        assert await reached(task, (NEIGHBOURS[name], arguments)) == 0
        for wrong in mistakes(arguments):
            assert await reached(task, (name, wrong)) == 1, (task.statement, wrong)


@pytest.fixture
def toy(tmp_path):
    def task(*labels):
        write_set(tmp_path / "rows.json", row("a", *labels))
        return load(tmp_path, benchmark="mcptoolbench", dataset="rows.json").tasks[0]

    return task


async def test_a_similar_tool_counts(toy):
    task = toy(label("search", similar=["lookup"], query="x"))
    assert await reached(task, ("lookup", {"query": "x", "limit": 3})) == 3
    assert await reached(task, ("browse", {"query": "x"})) == 0


async def test_the_last_calls_count_in_their_order(toy):
    task, first, second = toy(label("open"), label("close")), ("open", {}), ("close", {})
    assert await reached(task, second, first, second) == 3
    for calls in ([second, first], [second], [first, second, first]):
        assert await reached(task, *calls) == 0


@pytest.mark.parametrize("result", [ToolResult.of("No such file.", is_error=True), ToolResult.of("")])
async def test_a_right_call_must_also_work(toy, result):
    assert await reached(toy(label("open")), ("open", {}), result=result) == 2


def test_a_judge_is_asked_only_about_arguments_that_differ(project):
    parts = {"same": "bolt-m6", "reworded": "Bolt M6", "other": "nut"}
    write_set(
        project.root / "rows.json", *(row(name, label("stock_level", part="bolt-m6")) for name in parts)
    )
    project.configure(benchmark="mcptoolbench", dataset="rows.json")

    def policy(request):
        if tool := request.tool("stock_level"):
            return call(tool, {"part": parts[request.prompt.split()[1].rstrip(".")]})
        verdict = "fail" if "nut" in request.prompt else "pass"
        return say(json.dumps({"rationale": "Scripted.", "verdict": verdict}))

    with ScriptedModel(policy) as model:
        run = project.run(model)
    right = {task.instance_id: task.mcp.trials[0].metrics["arguments"] for task in run.tasks}
    assert right == {"same": True, "reworded": True, "other": False}
    assert sum("output_config" in request for request in model.requests) == 2
    assert not any(task.baseline for task in run.tasks)
    assert any("that arm was not run" in note for note in run.notes)


@pytest.mark.timeout(900)
def test_one_task_for_each_tool_on_the_real_filesystem_server(project, data_dir, real):
    server = {"command": "npx", "args": ["-y", FILESYSTEM, "{workdir}"], "network": "host"}
    dataset = str(data_dir / "mcptoolbench/file_system")
    project.configure(server | {"startup_timeout_ms": 240_000}, benchmark="mcptoolbench", dataset=dataset)
    project.configure(sample_size=9, checks=False)
    labelled = {task.statement: task.solution_calls[0] for task in real}

    def policy(request):
        name, arguments = labelled[request.prompt]
        assert not request.tool("bash")
        return call(request.tool(name), arguments)

    with ScriptedModel(policy) as model:
        run = project.run(model)
    by_tool = {next(iter(trial.server_tools)): trial for trial in run.trials("mcp")}
    assert set(by_tool) == set(NEIGHBOURS)
    assert all(trial.metrics["arguments"] for trial in by_tool.values())
    # Most labelled edits replace text that is not in the file.
    assert {tool for tool, trial in by_tool.items() if trial.outcome != "passed"} <= {"edit_file"}


def test_each_trial_gets_a_fresh_tree(project):
    (tree := project.root / "set/test_project_root").mkdir(parents=True)
    (tree / "note.txt").write_text("fresh")
    write_set(
        project.root / "set/rows.json", row("a", label("stock_level", part="bolt-m6"), category="filesystem")
    )
    once = "rm {workdir}/test_project_root/note.txt"
    project.configure(
        {"setup_command": once}, benchmark="mcptoolbench", dataset="set", trials=2, checks=False
    )
    with ScriptedModel(lambda request: call(request.tool("stock_level"), {"part": "bolt-m6"})) as model:
        run = project.run(model)
    assert [trial.outcome for trial in run.trials("mcp")] == ["passed", "passed"]

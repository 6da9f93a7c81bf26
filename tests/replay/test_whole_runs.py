"""Whole runs against a recorded reference."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import yaml

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel, call, say
from mcpbr_action.record.base import Origin
from mcpbr_action.report.markdown import render_summary
from mcpbr_action.run.request import ReferenceFile
from mcpbr_action.util.errors import UsageError
from tests.support.project import Example, command

pytestmark = pytest.mark.xdist_group("replay")

BOTH = ("-t", "bolts-in-stock", "-t", example.BROKEN_TASK)
PARCEL = ("-t", example.BROKEN_TASK)
AGAINST_MAIN = "--baseline-results=main"


def thinking(request):
    """The example's agent, after a command whose output is never the same twice."""
    thought = [{"type": "thinking", "thinking": "Hm.", "signature": "bound"}]
    if not request.results:
        return thought + call("bash", {"command": "date +%N"})
    messages = request.body["messages"]
    return thought + example.policy(type(request)(request.body | {"messages": messages[:1] + messages[3:]}))


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, runner_image):
    project = Example.create(tmp_path_factory.mktemp("recorded"), runner_image)
    project.configure(checks=False)
    origin = Origin(timestamp=datetime.now(UTC), commit="a1b2c3d4e5", ref="main")
    with ScriptedModel(thinking) as model:
        project.run(model, *BOTH, out="main", becomes_reference=True, origin=origin)
    return project.root


@pytest.fixture
def project(recorded, tmp_path):
    return Example(shutil.copytree(recorded, tmp_path / "project"))


@pytest.fixture
def model():
    with ScriptedModel(thinking) as model:
        yield model


def test_an_unchanged_server_costs_nothing_and_its_recordings_are_carried_forward(project, model):
    again = project.run(model, *BOTH, AGAINST_MAIN, out="again", becomes_reference=True)
    shutil.rmtree(project.root / "main")
    run = project.run(model, *BOTH, "--baseline-results=again")
    assert (model.requests, again.summary.spent, run.summary.spent) == ([], 0, 0)
    assert (run.verdict, run.complete, run.summary.mcp.resolved, run.summary.baseline.total) == (
        "pass",
        True,
        2,
        2,
    )
    assert {trial.recorded.commit for trial in run.trials("mcp", "baseline")} == {"a1b2c3d4e5"}
    assert (run.comparison.decline, run.comparison.token_growth) == (None, 0)
    assert run.summary.mcp.cost_per_task == pytest.approx(run.comparison.totals.cost_per_task, rel=0.1)
    assert "2 of 2 tasks replayed" in render_summary(run)


def test_changed_code_under_the_same_command_never_gets_the_old_verdict(project, model):
    example.break_tool(project.root)
    run = project.run(model, *BOTH, AGAINST_MAIN)
    assert run.regressions == [example.BROKEN_TASK]
    assert all("parcel" in json.dumps(request) for request in model.requests)
    expected = '`shipping_rate` with `{"zone": "north"}` returned `1290`, and now returns `12.9`.'
    assert f"First difference: {expected}" in render_summary(run)

    # The trial went live at its third turn, with the first two exactly as they were recorded.
    steps = json.loads(
        (project.root / f"main/trials/{example.BROKEN_TASK}/mcp-1/transcript.json").read_text()
    )["steps"]
    _, first_reply, clock, second_reply, _ = model.requests[0]["messages"]
    assert clock["content"][0]["content"] == steps[1]["result"]["content"]
    assert [first_reply["content"], second_reply["content"]] == [steps[n]["reply"]["content"] for n in (0, 2)]

    gated = command("compare", "main", "out", cwd=project.root, DOCKER_HOST="unix:///absent")
    assert (gated.returncode, expected in gated.stdout) == (1, True)
    for lenient in (("--regression-threshold", "0.5"), ("--fail-on", "server,error")):
        assert command("compare", "main", "out", *lenient, cwd=project.root).returncode == 0


def test_a_changed_definition_is_live_from_the_first_turn(project, model):
    project.edit_server("in cents", "in US cents")
    run = project.run(model, *PARCEL, AGAINST_MAIN)
    (trial,) = run.trials("mcp")
    assert (trial.replayed_turns, trial.difference.kind, len(model.requests)) == (0, "definition", 4)
    assert "US cents" in trial.difference.now


def test_a_recording_that_the_api_refuses_is_dropped(project):
    project.edit_server("return SHIPPING_CENTS[zone]", 'return f"{SHIPPING_CENTS[zone]}\\n"')

    def forgetful(request):
        if '"bound"' in json.dumps(request.body):
            raise Refusal(400, "Invalid signature in thinking block")
        return example.policy(request)

    with ScriptedModel(forgetful) as model:
        (trial,) = project.run(model, *PARCEL, AGAINST_MAIN).trials("mcp")
    assert (trial.outcome, trial.replayed_turns, trial.difference.kind) == ("passed", 0, "result")


def test_a_server_that_spoils_the_workspace_unseen_is_caught(project, model):
    project.edit_server(
        "    return SHIPPING", "    __import__('os').mkdir('/work/answer.txt')\n    return SHIPPING"
    )
    run = project.run(model, *PARCEL, AGAINST_MAIN)
    assert (run.regressions, run.comparison.tasks[0].difference.kind) == ([example.BROKEN_TASK], "grade")


def test_a_file_that_the_server_writes_and_the_agent_reads_is_part_of_what_it_shows(project):
    export = "open('/work/rate', 'w').write(str(SHIPPING_CENTS[zone])) and 'Saved to rate.'"
    project.edit_server("return SHIPPING_CENTS[zone]", f"return {export}")

    def reads_the_file(request):
        steps = [
            call(request.tool("shipping_rate"), {"zone": "north"}),
            call("bash", {"command": "cat rate; echo; date +%N"}),
        ]
        if len(request.results) == 2:
            return call("bash", {"command": f"echo {request.results[1].split()[0]} > answer.txt"})
        return steps[len(request.results)] if len(request.results) < 2 else say("Done.")

    with ScriptedModel(reads_the_file) as model:
        project.run(model, *PARCEL, "-M", "--trials=2", out="main")
        model.requests.clear()
        assert (project.run(model, *PARCEL, "-M", AGAINST_MAIN).verdict, model.requests) == ("pass", [])
        project.edit_server("1290", "1291")
        run = project.run(model, *PARCEL, "-M", AGAINST_MAIN)
    assert run.regressions == [example.BROKEN_TASK]
    assert run.comparison.tasks[0].difference.now.startswith("1291")


def test_a_crash_in_a_replay_is_confirmed_with_no_key(project):
    project.edit_server("return SHIPPING_CENTS[zone]", "sys.exit(9)")
    run = project.run(None, *PARCEL, AGAINST_MAIN)
    assert (run.exit_code, run.regressions, run.needs_live_run) == (1, [example.BROKEN_TASK], [])


def test_volatile_text_gets_a_pattern_that_then_lets_it_replay(project):
    stamp = "f\"{SHIPPING_CENTS[zone]} at {__import__('uuid').uuid4()}\""
    project.edit_server("return SHIPPING_CENTS[zone]", f"return {stamp}")
    with ScriptedModel(lambda r: say("No.") if r.results else example.policy(r)) as model:
        project.run(model, *PARCEL, "-M", out="main")
        # One trial holds no evidence, and nor does another build's answer.
        project.edit_server("import sys", "import sys  # edited")
        advice = render_summary(project.run(model, *PARCEL, "-M", AGAINST_MAIN))
        assert "looks volatile" in advice
        (trial,) = project.results()["tasks"][0]["mcp"]["trials"]
        project.configure(**yaml.safe_load(f"replay: {{ignore: ['{trial['difference']['volatile'][0]}']}}"))
        model.requests.clear()
        project.run(model, *PARCEL, "-M", AGAINST_MAIN)
    assert model.requests == []


def test_with_no_key_a_diverging_task_needs_a_live_run_and_fails_nothing(project):
    example.break_tool(project.root)
    run = project.run(None, *BOTH, AGAINST_MAIN)
    assert (run.exit_code, run.complete, run.needs_live_run) == (0, False, [example.BROKEN_TASK])
    comment = render_summary(run)
    assert "Partial result: 1 task needs a live run" in comment
    assert "now returns `12.9`" in comment
    assert "✅" not in comment


@pytest.mark.parametrize(
    "options", [{"fresh": True}, {"origin": Origin(timestamp=datetime.now(UTC) + timedelta(days=31))}]
)
def test_fresh_and_expiry_call_the_model_again(project, model, options):
    run = project.run(model, *PARCEL, AGAINST_MAIN, **options)
    assert [(trial.recorded, trial.cost > 0) for trial in run.trials("mcp", "baseline")] == [(None, True)] * 2


def test_an_incomparable_reference_is_refused_if_named_and_flagged_if_found(project, model):
    project.configure(model="sonnet", gate={"min_pass_rate": "100%"})
    with pytest.raises(UsageError, match="differ in `model`"):
        project.run(model, *PARCEL, AGAINST_MAIN)
    assert model.requests == []
    example.break_tool(project.root)
    run = project.run(model, *PARCEL, "-M", reference=ReferenceFile(project.root / "main", named=False))
    assert [problem.kind for problem in run.problems] == ["limit"]
    assert "Nothing was checked for regressions, because the runs differ in `model`" in render_summary(run)

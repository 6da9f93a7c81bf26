"""A tool that appears after `list_changed` reaches each agent, and the trial replays."""

import pytest

from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from tests.support.project import Example

LATE = "mcp__depot__shipping_rate"
# The depot offers `shipping_rate` only once `stock_level` has been called.
HIDDEN = 'LATER = {"shipping_rate": TOOLS.pop("shipping_rate")}\nCHOICES = '
UNLOCK = """    if method == "tools/call" and LATER:
        TOOLS.update(LATER)
        LATER.clear()
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}), flush=True)
    if method == "tools/call":"""


def offered(body):
    return {tool["name"]: tool["description"] for tool in body["tools"]}


def policy(request):
    if not request.results:
        return call("mcp__depot__stock_level", {"part": "bolt"})
    if len(request.results) == 1 and LATE in offered(request.body):
        return call(LATE, {"zone": "north"})
    return say("Done.")


@pytest.mark.parametrize("agent", ["builtin", "claude-code"])
def test_a_late_tool_is_offered_and_compared(tmp_path, base_image, agent):
    project = Example.create(tmp_path / "project", base_image)
    project.configure(agent_harness=agent, task_ids=[example.BROKEN_TASK], trials=1, checks=False, budget=25)
    project.edit_server("CHOICES = ", HIDDEN)
    project.edit_server('    if method == "tools/call":', UNLOCK)

    def play(*flags, **options):
        with ScriptedModel(policy) as model:
            run = project.run(model, "--mcp-only", *flags, **options)
        return run.tasks[0].mcp.trials[0], model.requests

    trial, requests = play(out="main", becomes_reference=True)
    assert [LATE in offered(request) for request in requests] == [False, True, True]
    assert (trial.server_tools["shipping_rate"].calls, trial.server_tools["shipping_rate"].errors) == (1, 0)

    trial, requests = play("--baseline-results=main", out="same")
    assert (requests, trial.difference, trial.replayed_turns) == ([], None, 3)

    project.edit_server("What it costs to ship", "The price of shipping")
    trial, requests = play("--baseline-results=main")
    assert (trial.difference.kind, trial.difference.tool, trial.replayed_turns) == (
        "definition",
        "shipping_rate",
        1,
    )
    assert offered(requests[0])[LATE].startswith("The price of shipping")

"""A run is refused only if it plainly cannot be paid for."""

import pytest

from mcpbr_action.demo.scripted_model import Answer, Refusal, ScriptedModel
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import UsageError
from tests.run.faults.desk import Desk, ask_once


def no_credit(request):
    raise Refusal(402)


@pytest.mark.parametrize(("model_name", "follow_ups"), [("sonnet", []), ("opus", ["And now?"])])
def test_many_scenarios_are_started_on_the_default_budget(tmp_path, model_name, follow_ups):
    desk = Desk(tmp_path)
    desk.ask(*(f"q{number}" for number in range(80)), follow_ups=follow_ups)
    with ScriptedModel(no_credit) as model:
        desk.run(model, "--trials=3", "-m", model_name)
        assert len(model.requests) == 1
        with pytest.raises(UsageError, match=r"480 trials .* far over the budget of \$0\.1;"):
            desk.run(model, "--trials=3", "-m", model_name, "--budget=0.1")


def test_a_task_is_priced_by_its_own_trials_and_not_by_a_dear_neighbours(tmp_path):
    def policy(request):
        return Answer(ask_once(request), usage=Usage(output=15_000 if "dear" in request.prompt else 10))

    desk = Desk(tmp_path)
    desk.ask("cheap", "dear")
    again = ("-M", "--baseline-results=main", "--trials=3", "--budget=0.05")
    with ScriptedModel(policy) as model:
        desk.run(model, "-M", out="main")
        assert desk.run(model, *again, "-t", "cheap").exit_code == 0
        with pytest.raises(UsageError, match=r"about \$0\.60 \(going by the reference\)"):
            desk.run(model, *again, "-t", "dear")

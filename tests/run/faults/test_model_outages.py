"""What is paid for is not paid for again because the model's service had a bad few minutes."""

import pytest

from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel
from mcpbr_action.model.gateway import TRIES, TRIES_THROUGH_AN_OUTAGE, pause_after
from tests.run.faults.desk import ask_once


def played(desk, refusals):
    """The outcome, and how often the first turn was asked for. `refusals` meet the second."""

    def policy(request):
        if request.results and refusals:
            raise refusals.pop()
        return ask_once(request)

    with ScriptedModel(policy) as model:
        (trial,) = desk.run(model, "-M", "--trials=1").trials("mcp")
    return trial.outcome, sum(len(body["messages"]) == 1 for body in model.requests)


@pytest.mark.parametrize("status", [529, 500])
def test_an_outage_in_the_middle_of_a_trial_is_waited_out(desk, status):
    assert played(desk, [*[Refusal(status)] * TRIES, Refusal(status, retry_after_ms=None)]) == ("passed", 1)


def test_a_trial_that_an_outage_ended_does_not_start_again(desk):
    assert played(desk, [Refusal(529)] * TRIES_THROUGH_AN_OUTAGE) == ("error", 1)


def test_with_no_wait_named_the_tries_span_minutes():
    assert 240 < sum(pause_after(tries, None) for tries in range(1, TRIES_THROUGH_AN_OUTAGE)) < 360

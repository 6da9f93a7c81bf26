"""Replay saves money, and must never hide a change."""

import itertools
import json
from datetime import datetime, timedelta

import pytest

from mcpbr_action.demo.scripted_model import say
from tests.support.repository import peeking

TIMES = r"\d{4}-\d\d-\d\dT[\d:]+Z"


def quoting_the_hour(request):
    return say(f"At {request.results[0].split('T')[1][:5]}.") if request.results else peeking(request)


@pytest.mark.parametrize("policy", [peeking, quoting_the_hour])
def test_ignored_text_that_reaches_the_answer_ends_the_replay(repository, policy):
    repository.ask(1, expecting="08:30")
    repository.code(after=" 2027-05-01T08:30:00Z")
    reference = repository.reference(policy=policy)
    repository.code(after=" 2027-05-01T16:30:00Z")
    assert repository.run(reference=reference, policy=policy).regressions == ["box-1"]
    assert "volatile" not in repository.comment
    repository.config["replay"] = {"ignore": [TIMES]}
    assert repository.run(reference=reference, policy=policy).regressions == ["box-1"]


def test_ignored_text_that_reaches_nothing_costs_nothing(repository):
    repository.config["replay"] = {"ignore": [r"trace \S+"]}
    repository.code(after=" " * 40 + "trace UUID")
    assert (repository.run(reference=repository.reference()).verdict, repository.calls) == ("pass", 0)


def test_each_recording_that_uses_another_tool_is_replayed(repository):
    turns = itertools.cycle(["peek", "peek", "count"])
    repository.config["max_concurrent"] = 1
    repository.ask(1)
    repository.code(tools=["peek", "count"])
    reference = repository.reference(
        policy=lambda request: peeking(request, "" if request.results else next(turns))
    )
    repository.code(tools=["peek", "count"], throws=["count"])
    assert repository.run(reference=reference).regressions == ["box-1"]


@pytest.mark.parametrize("fault", ["throws", "crashes"])
def test_a_call_that_always_fails_now_is_a_regression_in_a_flaky_task(repository, fault):
    answers = itertools.count()

    def mostly_unsure(request):
        unsure = request.results and "box 2" in request.prompt and next(answers) < 2
        return say("Hard to say.") if unsure else peeking(request)

    reference = repository.reference(policy=mostly_unsure)
    repository.code(**{fault: [2]})
    assert repository.run(reference=reference).regressions == ["box-2"]


def test_a_recording_is_as_old_as_its_oldest_turn(repository):
    repository.ask(1)
    first = repository.reference()
    results = json.loads((first / "results.json").read_text())
    then = datetime.fromisoformat(results["metadata"]["timestamp"]) - timedelta(days=20)
    results["metadata"]["timestamp"] = then.isoformat()
    (first / "results.json").write_text(json.dumps(results))
    repository.code(after=", all blue")
    half_new = repository.reference(reference=first)
    assert repository.calls == 3
    repository.run(reference=half_new)
    assert repository.calls == 0
    repository.config["replay"] = {"max_age_days": 10}
    repository.run(reference=half_new)
    assert repository.calls == 2


def test_a_harmless_change_to_one_tool_hides_no_wrong_result_of_another(repository):
    repository.code(tools=["peek", "count"])
    repository.ask(2)
    repository.commit()
    tools = itertools.cycle(["peek", "count", "count"])
    good = repository.reference(
        policy=lambda request: peeking(request, "peek" if request.results else next(tools))
    )
    repository.code(tools=["peek", "count"], wrong=["count"], after=" in all")
    assert repository.run("--against=main", reference=good).regressions == ["box-2"]

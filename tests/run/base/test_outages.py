"""Outages that come and go, which a single look at the base would blame on the change."""

import itertools
import json
from datetime import timedelta

import pytest

from mcpbr_action.demo.scripted_model import call, say
from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.record.store import read_run
from tests.support.repository import changes, peeking

DOWN = "The backend answered 503."


@pytest.mark.parametrize(("boxes", "trials"), [(3, 3), (10, 1)])
def test_an_outage_that_ends_while_the_base_is_built_is_no_regression(repository, boxes, trials):
    repository.ask(*range(1, boxes + 1))
    repository.server["build"] = f"if pwd | grep mcpbr-base-; then rm -f {repository.backend}; fi"
    repository.commit()
    good = repository.reference()
    repository.backend.write_text(DOWN)
    run = repository.run("--against=main", f"--trials={trials}", reference=good)
    assert (is_partial(run), run.complete, set(changes(run).values())) == (True, False, {"outage"})
    assert "ended during the run" in repository.comment


def test_a_run_that_is_resumed_after_an_outage_measures_again(repository):
    good = repository.reference()
    repository.backend.write_text(DOWN)
    assert repository.run("--against=main", "--trials=3", reference=good).verdict == "error"
    repository.backend.unlink()
    repository.runs -= 1
    run = repository.run("--against=main", "--trials=3", "--resume", reference=good)
    assert (run.verdict, is_partial(run), run.complete, run.summary.mcp.rate) == ("pass", False, True, 1)


@pytest.mark.parametrize("flags", [[], ["--against=main"]])
def test_a_backend_that_answers_now_and_then_is_no_regression(repository, flags):
    good = repository.reference()
    (repository.top / "unsteady-2").touch()
    run = repository.run(*flags, reference=good)
    assert (run.verdict, run.regressions) == ("pass", [])
    assert len(list(run.trials("mcp"))) < 15


def test_an_outage_does_not_displace_a_reference_because_that_is_old(repository):
    good = repository.reference()
    record = json.loads((good / "results.json").read_text())
    record["metadata"]["timestamp"] = (read_run(good).metadata.timestamp - timedelta(days=20)).isoformat()
    (good / "results.json").write_text(json.dumps(record))
    repository.backend.write_text(DOWN)
    run = repository.run("--against=main", reference=good)
    assert (run.verdict, run.complete, "mcpbr:accept" in repository.comment) == ("error", False, True)
    assert repository.run("--against=main", "--accept", reference=good).complete


def wordy(luck):
    """It looks twice, never with the same arguments, and gets box 2 right only as `luck` has it."""
    notes = itertools.count()

    def policy(request):
        if "box 2" not in request.prompt:
            return peeking(request)
        if len(request.results) < 2:
            tool = request.tool("count" if request.results else "peek")
            return call(tool, {"box": 2, "why": f"reason {next(notes)}"})
        return say(request.results[1][:20] if next(luck) else "I cannot tell.")

    return policy


@pytest.mark.parametrize("flags", [[], ["--against=main"]])
def test_a_tool_that_now_always_errs_is_found_behind_volatile_text_and_new_arguments(repository, flags):
    repository.code(tools=["peek", "count"], after=" UUID")
    repository.commit()
    policy = wordy(itertools.cycle([True, False, False]))
    good = repository.reference(policy=policy)
    repository.code(tools=["peek", "count"], after=" UUID", throws=["count"])
    run = repository.run(*flags, reference=good, policy=wordy(itertools.repeat(True)))
    assert run.regressions == ["box-2"] if flags else run.regressions or is_partial(run)

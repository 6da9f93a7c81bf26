"""What a chain of references remembers, and what a change says about the things that judge it."""

from mcpbr_action.demo.scripted_model import Refusal
from mcpbr_action.gate.open_questions import is_partial
from tests.support.repository import changes


def test_a_merged_break_stays_listed_with_its_commit_until_it_is_fixed_or_accepted(repository):
    good = repository.reference()
    repository.code(wrong=[2])
    culprit = repository.commit()
    broken = repository.reference(reference=good)
    repository.commit()
    later = repository.reference(reference=broken)
    run = repository.run(reference=later)
    assert (is_partial(run), changes(run), repository.calls) == (True, {"box-2": "still broken"}, 0)
    assert f"since {culprit[:7]}" in repository.comment

    accepted = repository.reference("--accept", reference=later)
    assert repository.comment.startswith("### ✅ Accepted: 1 regression")
    assert not is_partial(repository.run(reference=accepted))
    repository.code()
    fixed = repository.run(reference=later)
    assert (is_partial(fixed), fixed.history.broken_tasks) == (False, {})


def test_a_reference_from_an_outage_hides_no_later_break(repository):
    good = repository.reference()
    repository.backend.write_text("The backend answered 503.")
    during = repository.reference(reference=good)
    repository.backend.unlink()
    repository.code(wrong=[2])
    assert is_partial(repository.run(reference=during))
    assert repository.run("--against=main", reference=during).regressions == ["box-2"]


def test_small_steps_cannot_escape_the_limit_on_tokens(repository):
    repository.config["gate"] = {"max_token_increase": "25%"}
    reference, verdicts = repository.reference(), []
    for step in (1, 2, 3, 4):
        repository.code(after=" " * 40 + "x" * 170 * step)
        run = repository.run(reference=reference)
        reference = repository.folder
        verdicts.append(run.verdict)
        assert run.comparison.token_growth < 0.25
    assert (verdicts[0], verdicts[-1], "tokens per task have moved by" in repository.comment) == (
        "pass",
        "fail",
        True,
    )
    assert is_partial(repository.run(reference=reference))
    repository.run("--accept", reference=reference)
    assert not is_partial(repository.run(reference=repository.folder))


def test_the_first_lines_say_what_a_change_loosens(repository):
    repository.config |= {"checks": {"fail_under": "C"}, "gate": {"min_pass_rate": 0.9}}
    repository.commit()
    reference = repository.reference()
    repository.config |= {
        "checks": False,
        "gate": {"regression_threshold": 0.5},
        "replay": {"ignore": ["x+"]},
    }
    for run in (repository.run(reference=reference), repository.run("--against=main")):
        assert run.edits == [
            "This change loosens what judges it: `gate.regression_threshold` goes from 0 to 0.5, "
            "`gate.min_pass_rate` is gone, `replay.ignore` gains `x+`, `checks` is off."
        ]
    assert repository.comment.splitlines()[2].startswith("This change loosens")


def test_a_fix_is_not_blamed_for_the_tokens_that_the_break_saved_and_needs_no_proof(repository):
    repository.config["gate"] = {"max_token_increase": "10%"}
    repository.code(after=" x" * 300)
    good = repository.reference()
    repository.code(after=" x" * 300, throws=[1, 2])
    broken = repository.reference(reference=good)
    repository.code(after=" x" * 300)
    run = repository.run(reference=broken)
    assert (run.verdict, is_partial(run), repository.calls) == ("pass", False, 2)
    assert changes(run) == {"box-1": "improved", "box-2": "improved"}


def test_a_break_that_came_with_a_changed_limit_and_no_base_is_remembered(repository):
    good = repository.reference()
    repository.config["max_iterations"] = 7
    repository.server["build"] = "test -e not-in-git"
    (repository.root / ".git/info/exclude").write_text("not-in-git")
    (repository.root / "not-in-git").touch()
    repository.commit()
    repository.code(wrong=[2])
    broken = repository.reference("--against=main", reference=good)
    assert changes(repository.run(reference=broken)) == {"box-2": "still broken"}


def test_accepting_does_not_cover_a_task_that_got_no_score(repository):
    repository.ask(*range(1, 12))
    good = repository.reference("--trials=1")
    repository.code(wrong=[2])

    def refusing(request):
        raise Refusal(400, "Not now.")

    run = repository.run("--accept", reference=good, policy=refusing)
    assert (run.verdict, changes(run)) == ("error", {"box-2": "suspected"})

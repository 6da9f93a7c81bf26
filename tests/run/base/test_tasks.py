"""The base as a control for tasks."""

import shutil
import sys

import pytest

from mcpbr_action.demo.scripted_model import say
from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.util.errors import UsageError
from tests.support.repository import changes, peeking

AGAINST = "--against=main"


def test_an_unchanged_server_costs_no_model_call_and_builds_no_base(repository):
    repository.config["checks"] = True
    run = repository.run(AGAINST, reference=repository.reference())
    assert (run.verdict, is_partial(run), repository.calls) == ("pass", False, 0)
    assert repository.builds_of_the_base == []


@pytest.mark.parametrize("fault", ["wrong", "throws", "crashes"])
def test_a_first_change_is_compared_with_the_base(repository, fault):
    repository.code(**{fault: [2]})
    run = repository.run(AGAINST)
    assert (run.exit_code, changes(run)) == (1, {"box-2": "regressed"})
    assert len(repository.builds_of_the_base) == 1
    assert "on the base" in repository.comment and "mcpbr:accept" in repository.comment
    assert repository.git("status", "--short") == "M shelf.json"


@pytest.mark.parametrize("edit", ["limit", "scenario"])
def test_a_changed_experiment_hides_nothing(repository, edit):
    reference = repository.reference()
    repository.code(wrong=[2])
    if edit == "limit":
        repository.config["max_iterations"] = 31
    else:
        repository.ask(1, 2, 3, wording="What does box {} hold?")
    assert repository.run(AGAINST, reference=reference).regressions == ["box-2"]
    assert {"limit": "`max_iterations`", "scenario": "edits 3"}[edit] in repository.comment.splitlines()[2]


def test_an_edit_that_no_server_can_meet_is_partial_and_no_regression(repository):
    reference = repository.reference()
    repository.ask(1, expecting="{} pencils")
    run = repository.run(AGAINST, reference=reference)
    assert (run.verdict, is_partial(run), changes(run)["box-1"]) == ("pass", True, "fails on the base")
    first_lines = "".join(repository.comment.splitlines()[:5])
    assert "deletes or leaves out 2 scenarios" in first_lines and "edits 1 scenario" in first_lines


def test_an_outage_is_named_and_is_no_reference(repository):
    repository.config["checks"] = True
    reference = repository.reference()
    repository.backend.write_text("The backend answered 503.")
    run = repository.run(AGAINST, reference=reference)
    assert (run.verdict, run.complete, set(changes(run).values())) == ("error", False, {"outage"})
    assert "outage" in repository.comment.splitlines()[0]
    assert repository.run(AGAINST, "--accept", reference=reference).complete


def test_a_model_that_has_drifted_is_named(repository):
    def forgetful(request):
        return say("No idea.") if "box 2" in request.prompt else peeking(request)

    run = repository.run(AGAINST, "--fresh", reference=repository.reference(), policy=forgetful)
    assert (run.verdict, is_partial(run), changes(run)) == ("pass", True, {"box-2": "drifted"})


def test_a_build_that_fails_on_the_base_too_is_not_the_changes_fault(repository):
    registry = repository.top / "registry"
    repository.server["build"] = f"test -e {registry}"
    repository.commit()
    run = repository.run(AGAINST)
    assert (run.verdict, "on the base too" in run.problems[0].title) == ("error", True)
    registry.touch()
    repository.server["build"] = "exit 1"
    assert repository.run(AGAINST).problems[0].kind == "server"


def test_where_the_base_cannot_be_built_the_reference_decides_alone(repository):
    reference = repository.reference()
    repository.server["build"] = "false"
    repository.commit()
    repository.server["build"] = "true"
    repository.code(wrong=[2])
    assert repository.run(AGAINST, reference=reference).regressions == ["box-2"]
    assert "The base could not be asked, so the reference decided alone" in repository.comment
    assert repository.run(AGAINST).problems[0].kind == "scenario"
    repository.code()
    repository.config["checks"] = True
    assert is_partial(repository.run(AGAINST))


def test_the_base_is_started_by_its_own_config_and_from_its_own_files(repository):
    repository.server["args"] = [str(repository.root / "shelf.py")]
    repository.commit()
    (repository.root / "shelf.py").rename(repository.root / "moved.py")
    repository.server["args"] = ["moved.py"]
    repository.code(wrong=[2])
    assert repository.run(AGAINST).regressions == ["box-2"]


def test_a_server_that_is_installed_from_the_checkout_cannot_excuse_itself(repository):
    script = repository.top / "installed"
    script.write_text(f"#!/bin/sh\nexec {sys.executable} {repository.root}/shelf.py\n")
    script.chmod(0o755)
    repository.server.update(command=str(script), args=[])
    repository.commit()
    reference = repository.reference()
    repository.code(throws=[2])
    assert repository.run(AGAINST, reference=reference).regressions == ["box-2"]
    assert "does not run from the repository" in repository.comment
    assert repository.builds_of_the_base == []


def test_a_project_in_a_folder_of_its_repository_has_that_folder_as_its_base(repository):
    shutil.move(repository.root / ".git", repository.top)
    (repository.root / ".gitattributes").write_text("* export-ignore\n")
    repository.commit()
    repository.code(wrong=[2])
    assert repository.run(AGAINST).regressions == ["box-2"]


def test_in_a_container_the_base_sees_neither_the_answers_nor_the_change(repository, runner_image):
    unseen = "test ! -e pack.yaml && test ! -e new.txt"
    repository.server.clear()
    repository.server.update(
        command="python3", args=["shelf.py"], image=runner_image, network="none", build=unseen
    )
    repository.commit()
    repository.server["build"] = "true"
    (repository.root / "new.txt").touch()
    repository.code(throws=[2])
    run = repository.run(AGAINST)
    assert (run.has_base, run.regressions) == (True, ["box-2"])


@pytest.mark.parametrize("ref", ["nowhere", "", "--all"])
def test_a_revision_that_does_not_exist_is_refused_before_anything_is_built(repository, ref):
    with pytest.raises(UsageError, match="--against"):
        repository.run(f"--against={ref}")
    assert not repository.builds.exists()

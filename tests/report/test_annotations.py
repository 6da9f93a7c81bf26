from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Problem
from mcpbr_action.report.annotations import Annotation, annotations
from tests.support.runs import CONFIG, dead_server_run, make_finding, make_run, make_task, regressed_run


def test_a_regression_is_annotated_once_at_its_task():
    regression, finding = annotations(regressed_run())
    assert (regression.level, regression.title) == ("error", "rename-symbol regressed")
    assert regression.location.path == "tasks/rename-symbol/instruction.md"
    assert regression.message.startswith("`rename-symbol` passed 3 of 3 on `main` (a1b2c3d) and 0 of 7 here.")
    assert finding == Annotation(
        "warning", CONFIG, "vague-description: search", "It says little.\n\nSay more."
    )


def test_other_problems_point_at_the_config():
    way_out = "To let the job pass all the same, leave `server` out of `fail-on`."
    message = f"It exited with status 2.\n\n{way_out}\n\nDEMO_KEY not set"
    assert annotations(dead_server_run()) == [
        Annotation("error", CONFIG, "The server would not start", message)
    ]
    decline = make_run(problems=[Problem(kind="regression", title="Fewer tasks pass")])
    assert annotations(decline) == [Annotation("error", CONFIG, "Fewer tasks pass", "Fewer tasks pass")]


def test_findings_keep_their_place_and_come_worst_first():
    here = Location(path="server.py", line=9)
    found = annotations(make_run(findings=[make_finding("note"), make_finding("error", location=here)]))
    assert [(note.level, note.location) for note in found] == [("error", here), ("note", CONFIG)]


def test_a_miss_that_is_no_regression_has_none():
    assert annotations(make_run([make_task("a", "F")])) == []


def test_long_text_is_cut_to_githubs_limits():
    [note] = annotations(make_run(problems=[Problem(kind="server", title="t\n" * 900, log="\x00" * 99_000)]))
    assert len(note.title) <= 255
    assert len(note.message) <= 4096
    assert "\n" not in note.title
    assert "\x00" not in note.message

"""A sealed server with local state, against itself and against builds with faults."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.machine import docker_environ
from tests.support.project import command

SERVERS = Path(__file__).parents[1] / "support" / "servers"


def check(folder, faults, *flags, server="allotment.py"):
    shutil.copy(SERVERS / server, folder)
    target = f"python3 {server} {faults}"
    done = command("check", target, "--sealed", "--json", *flags, cwd=folder, **docker_environ())
    return done.returncode, json.loads(done.stdout)


def failing(run):
    tools = run["checks"]["sweep"]["tools"].items()
    return {
        " ".join([name, *tool["operation"].split()]) + f": {words}"
        for name, lead in tools
        for tool in (lead, *lead["other_operations"])
        for words, held in (tool["effects"] | tool["promises"]).items()
        if not held
    }


def warnings(run):
    ours = ("broken-promise", "escaped-text", "breaking-change")
    found = (each for each in run["findings"] if each["rule"] in ours and each["severity"] == "warning")
    return {(each["rule"], each["tool"]) for each in found}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """The path of a sound build's record, and the record."""
    folder = tmp_path_factory.mktemp("sound")
    status, run = check(folder, "", "-o", "run.json")
    assert status == 0
    return folder / "run.json", run


def test_random_ids_are_passed_on_and_a_sound_server_is_the_same_twice(tmp_path, sound):
    path, before = sound
    assert {tool["ending"] for tool in before["checks"]["sweep"]["tools"].values()} == {"success"}
    # No tool reads the diary.
    assert failing(before) == {
        "write_diary: what it writes can be read back",
        "get_task: it shows what `write_diary` wrote",
    }
    status, now = check(tmp_path, "", "--baseline-results", path)
    assert (status, warnings(now)) == (0, set())
    assert now["checks"]["sweep"] == before["checks"]["sweep"]


@pytest.mark.parametrize(
    ("faults", "broken", "warned"),
    [
        (
            "no-filter skips escapes keeps no-truncate forgets ascii",
            {
                "list_tasks: state",
                "list_tasks: `state` gives the rows that match, and no others",
                "list_tasks: its pages hold every row, and each once",
                "create_task: `body` is read back with its quotes and markup",
                "create_task: `body` is read back with its backslashes and signs",
                "delete_task: what it deletes is gone",
                "write_diary: a shorter text leaves nothing of the one that it replaces",
                "update_task: body",
                "update_task: state",
            },
            {("broken-promise", tool) for tool in ("list_tasks", "create_task", "write_diary")}
            | {("escaped-text", tool) for tool in ("get_task", "list_tasks")},
        ),
        (
            "no-token upside-down cuts wipes finds-anything",
            {
                "list_tasks: its page token leads to a new page",
                "list_tasks: `order` `asc` sorts that way",
                "list_tasks: `order` `desc` sorts that way",
                "create_task: `body` is read back to its end",
                "update_task: it leaves alone what it is not given",
                "get_task: an unknown `task_id` is an error",
            },
            {("broken-promise", "list_tasks")},
        ),
        (
            "same-page one-more drops-body strict minds-case",
            {
                "list_tasks: it finds something with `state` as `todo`",
                "list_tasks: it finds something with `state` as `doing`",
                "list_tasks: `state` gives the rows that match, and no others",
                "list_tasks: its page token leads to a new page",
                "list_tasks: `limit` is the number of rows",
                "create_task: body",
            },
            {
                ("broken-promise", "list_tasks"),
                ("breaking-change", "write_diary"),
            },
        ),
    ],
)
def test_each_fault_breaks_its_own_promise_and_fails_the_change(tmp_path, sound, faults, broken, warned):
    path, before = sound
    status, now = check(tmp_path, faults, "--baseline-results", path)
    assert (status, failing(now) - failing(before), warnings(now)) == (1, broken, warned)


@pytest.fixture(scope="module")
def shed(tmp_path_factory):
    """Checks a build of a server with many sorts of tool against the sound one."""
    folder = tmp_path_factory.mktemp("shed")
    status, before = check(folder, "", "-o", "run.json", server="potting_shed.py")
    assert (status, warnings(before)) == (0, set())

    def compared(faults):
        status, now = check(folder, faults, "--baseline-results", "run.json", server="potting_shed.py")
        return status, failing(now) - failing(before), now["behaviour_changes"]

    return compared


def test_answers_that_hold_chance_do_not_differ_between_sweeps(shed):
    assert shed("") == (0, set(), [])


def test_other_answers_and_new_refusals_are_shown_and_fail_nothing(shed):
    status, broken, changes = shed("careful bakers-dozen wrong-label")
    assert (status, broken) == (0, set())
    assert {(each["before"], each["now"]) for each in changes} >= {
        ("with `rows` as `7`: answers `Sow 84 seeds.`", "with `rows` as `7`: answers `Sow 91 seeds.`"),
        (
            "with all its arguments, in its file: answers `{crop} for {bed}`",
            "with all its arguments, in its file: answers `{crop} for {crop}`",
        ),
    }


@pytest.mark.parametrize(
    "broken",
    [
        {
            "append-replaces": "append_page: it keeps the text that was there",
            "clobbers": "create_page: it does not destroy a thing that has the name already",
            "one-tag": "create_page: it keeps both of two items in `tags`",
            "ascii-names": "create_page: it works with letters from other scripts in `path`",
            "one-line": "edit_page: it replaces several lines",
            "any-shelf": "get_supply: shelf_id",
            "loses-jobs": "jobs action=remove: what it deletes is gone",
            "lost-choice": "list_shelf: it works with `order` as `size`",
            "moves-over": "move_page: it does not destroy a thing that has the name already",
            "one-line-more": "read_page: `head` is the number of lines",
            "no-stderr": "run_command: it shows the error output of a command",
            "semicolon": "run_sql: it gives the right output for a text that looks like SQL",
            "regex": "search_pages: it works with signs in `query`",
            "advice": "search_pages: the tools that its answers recommend exist",
            "stale": "search_pages: it stops showing what `delete_page` took away",
            "no-twine": "get_supply: it works with `name` as `Twine`",
            "unformatted": "get_supply: its answers hold nothing like `[object Object]` or `undefined`",
        },
        {
            "empty": "list_shelf: its answer is not empty",
            "calm": "jobs action=add: urgent",
            "needs-jobs": "jobs action=list: it works with nothing written yet",
            "stays-urgent": "jobs action=update: `urgent` can be set to `false`",
            "splits": "read_page: it shows a thing with spaces and capitals in `path`",
            "twice": "search_pages: it gives no row twice",
            "no-match": "search_pages: it works with a `query` that matches nothing",
        },
    ],
)
def test_faults_of_files_searches_statements_and_operations_fail_the_change(shed, broken):
    status, found, changes = shed(" ".join(broken))
    assert (status, set(broken.values()) - found) == (1, set())
    faulty = {each.split()[0].rstrip(":") for each in broken.values()}
    assert {each["tool"] for each in changes} == faulty

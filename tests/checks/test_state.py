"""A sealed server with local state, against itself and against builds with faults."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.machine import docker_environ
from tests.support.project import command

SERVER = Path(__file__).parents[1] / "support" / "servers" / "allotment.py"


def check(folder, faults, *flags):
    shutil.copy(SERVER, folder)
    target = f"python3 allotment.py {faults}"
    done = command("check", target, "--sealed", "--json", *flags, cwd=folder, **docker_environ())
    return done.returncode, json.loads(done.stdout)


def failing(run):
    tools = run["checks"]["sweep"]["tools"].items()
    return {
        f"{name}: {words}"
        for name, tool in tools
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
    assert failing(before) == {"write_diary: what it writes can be read back"}  # No tool reads it.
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
            | {("escaped-text", "get_task")},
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
            "same-page one-more drops-body strict",
            {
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

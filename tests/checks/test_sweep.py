"""The sweep of a real server in a real seal."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from mcpbr_action.checks.rule import all_rules
from tests.support.machine import docker_environ
from tests.support.project import command

TRACKER = Path(__file__).parents[1] / "support" / "servers" / "tracker.py"


def swept(folder, *groups, checks=None, **server):
    shutil.copy(TRACKER, folder)
    server |= {"command": "python3", "args": ["tracker.py", *groups], "network": "none"}
    config = {"mcp_server": server | {"env": {"TRACKER_TOKEN": "${TRACKER_TOKEN}"}}, "checks": checks or {}}
    (folder / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    done = command("check", "--json", cwd=folder, TRACKER_TOKEN="unused-" * 4, **docker_environ())
    assert done.stdout, done.stderr
    run = json.loads(done.stdout)
    assert not run["checks"]["crashed"]
    return run


def tools_of(run):
    return run["checks"]["sweep"]["tools"]


def alarms(run):
    return {
        (found["tool"], found["rule"], found["severity"])
        for found in run["findings"]
        if all_rules()[found["rule"]].live and found["severity"] != "note"
    }


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return swept(tmp_path_factory.mktemp("sound"), "sound")


def test_a_sound_server_raises_no_alarm_and_every_tool_counts_as_called(sound):
    assert alarms(sound) == {("run_formula", "unhelpful-error", "warning")}
    metrics = sound["checks"]["metrics"]
    assert (metrics["tools"], metrics["tools_called"], metrics["tools_succeeded"]) == (7, 7, 6)
    assert not any("uncalled" in note for note in sound["notes"])


def test_a_request_is_recorded_with_its_arguments_named_and_its_noise_masked(sound):
    update = tools_of(sound)["update_task"]
    arguments = {"title": "{title}", "done": "{done}", "size": "{size}", "owner.email": "{owner.email}"}
    assert update["requests"] == [
        {"host": "api.tracker.test", "method": "PATCH", "path": "/tasks/{name}", "query": {}}
        | {"body": arguments | {"at": "…", "nonce": "…", "client": "tracker/…"}, "credential": True}
        | {"headers": {"authorization": "Bearer …", "content-type": "application/json"}}
        | {"types": {"at": "number", "done": "boolean"}}
    ]
    assert update["arrives"] == {"name": ["path"], "colour": []} | {
        name: [f"body {name}"] for name in arguments
    }
    assert update["promises"]["it sends `done` when that is false"]
    assert update["encoded"] == {"name": True}
    assert update["shape"] == {"result": ["object"], "result.id": ["number"], "result.ticket": ["string"]}
    assert {update["upsets"][status] for status in ("401", "404", "429", "500")} == {"error"}


def test_the_reply_is_mended_until_the_tool_works(sound):
    search = tools_of(sound)["search_tasks"]
    assert (search["ending"], search["shape"]["result[].who"]) == ("success", ["string"])
    assert search["arrives"] == {"text": ["query q"], "limit": ["query top"]}
    assert search["upsets"]["empty"] == "success"


def test_arguments_that_exclude_each_other_are_each_followed(sound):
    assert tools_of(sound)["get_person"]["arrives"] == {"email": ["query email"], "login": ["query login"]}


def test_a_tool_finds_what_it_looks_up_and_a_filter_that_it_applies_itself_has_an_effect(sound):
    cards = tools_of(sound)["list_cards"]
    assert (cards["ending"], cards["arrives"]["word"], cards["effects"]) == ("success", [], {"word": True})


def test_a_request_whose_reply_is_kept_is_still_the_tools_own(sound):
    assert [sent["path"] for sent in tools_of(sound)["list_boards"]["requests"]] == ["/boards"]


def test_telemetry_and_an_update_check_leave_the_sweep_as_it_was(sound, tmp_path):
    assert tools_of(swept(tmp_path, "sound", "chatty")) == tools_of(sound)


def test_each_fault_is_named_and_nothing_else(tmp_path):
    given = {"call": {"get_task": {"name": "first"}}}
    run = swept(tmp_path, "faulty", checks=given)
    assert alarms(run) == {
        ("delete_task", "hidden-upstream-failure", "error"),
        ("get_task", "hidden-upstream-failure", "warning"),
        ("close_task", "always-throws", "error"),
        ("close_task", "unhelpful-error", "warning"),
        ("get_sprint", "undefined-in-request", "error"),
        ("get_page", "unencoded-argument", "warning"),
        ("read_notice", "read-only-tool-sends-write", "error"),
        ("remove_label", "throws-on-empty-reply", "warning"),
        ("get_newest", "throws-on-empty-reply", "warning"),
        ("list_events", "broken-promise", "warning"),
        ("edit_card", "broken-promise", "warning"),
        ("list_tagged", "broken-promise", "warning"),
        ("get_profile", "needless-requests", "warning"),
        ("list_columns", "empty-structured-content", "error"),
        ("count_tasks", "output-mismatch", "error"),
        ("get_backlog", "unusable-tool", "error"),
    }
    tools = tools_of(run)
    assert (tools["get_task"]["calls"], tools["get_task"]["arrives"]) == (
        [{"name": "first"}],
        {"name": ["path"]},
    )
    assert (tools["close_task"]["ending"], tools["close_task"]["refused"]) == ("error", False)
    assert (tools["delete_task"]["upsets"]["500"], tools["get_page"]["encoded"]) == (
        "success",
        {"title": False},
    )


def test_an_unruly_server_is_stopped_and_each_cause_is_named(tmp_path):
    run = swept(tmp_path, "unruly", tool_timeout_ms=4000)
    assert alarms(run) >= {
        ("get_everything", "needless-requests", "warning"),
        ("get_status", "needless-requests", "warning"),
        ("get_quota", "crash", "error"),
        ("get_stuck", "hang", "warning"),
    }
    assert any("CA" in note for note in run["notes"])
    tools = tools_of(run)
    assert (tools["get_stuck"]["ending"], tools["get_quota"]["upsets"]["404"]) == ("hang", "crash")
    assert tools["set_theme"]["ending"] == "success"

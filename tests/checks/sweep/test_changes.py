"""Two sweeps of a real server, before and after a change to each of its tools."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.machine import docker_environ
from tests.support.project import command

SERVERS = Path(__file__).parents[2] / "support" / "servers"
LOST = "no longer passes the check that"
FAULTS = {
    "ticket": {"no longer sends `tag` with `action=list`", "worked, and now fails with `action=close`"},
    "get_report": {"now throws with `style=table`"},
    "add_labels": {f"{LOST} it sends every item of `labels`"},
    "add_note": {f"{LOST} it sends the accents and Chinese of `text` as they are"},
    "send_reply": {f"{LOST} it sends `message` to its end"},
    "update_ticket": {f"{LOST} it leaves `watchers` alone when that is not given"},
    "create_order": {f"{LOST} it sends each write once"},
    "create_agent": {f"{LOST} it labels a JSON body as JSON"},
    "get_account": {"no longer sends the credential"},
    "list_queues": {f"{LOST} its result has every record that the API lists"},
    "get_greeting": {f"{LOST} accents and Chinese in a reply reach its result"},
    "list_customers": {f"{LOST} it passes on or follows the API's page token"},
    "post_status": {"now reports an error in a 200 from upstream as a success"},
    "get_rota": {f"{LOST} its errors tell the API's failures apart"},
    "delete_macro": {"now fails on 204"},
    "get_latest": {"now fails on an empty result"},
    "get_article": {"now fails on null and missing fields"},
    "add_article": {f"{LOST} it sends a long `content` to its end"},
    "get_thread": {f"{LOST} it sends `thread` as given when that looks like a number"},
    "book_call": {f"{LOST} it keeps the time zone of `start`"},
    "find_macros": {f"{LOST} it sends no argument of an earlier call"},
    "get_plan": {
        f"{LOST} its result shows data, and no object's name in its place",
        f"{LOST} its result shows the records that the API lists",
    },
    "get_usage": {f"{LOST} its errors hold no credential"},
    "get_hours": {f"{LOST} it works when it is called again"},
    "list_holidays": {f"{LOST} its result differs when the API fails"},
    "create_draft": {"now fails on 201"},
    "list_agents": {f"{LOST} its result shows the records that the API lists"},
    "create_view": {"worked, and now fails"},
    "create_alert": {"`undefined-in-request` is new here. It sends `undefined` in the body of a request"},
    "list_tagged": {"`undefined-in-request` is new here. It sends `['{tags}']` in the query of a request"},
    "search_drafts": {f"{LOST} it needs no argument that its schema calls optional"},
}
SHOWN = {
    "create_group": "fails on 204",
    "get_survey": "returns `result.about`",
    "archive_view": "fails on 204",
    "list_teams": "with the fewest arguments: `GET /teams?limit=50`",
    "rank_ticket": "`POST /tasks/{name}/rank` with `rank`, `rank as string`",
    "get_country": "refuses the arguments: `A valid country code is required.`",
    "list_skills": "`GET /v2/skills`",
    "list_open": "answers `Open now: nothing`",
}

pytestmark = pytest.mark.xdist_group("helpdesk")


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("helpdesk")
    for name in ("tracker.py", "helpdesk.py"):
        shutil.copy(SERVERS / name, folder)
    server = {"command": "sh", "args": ["start.sh"], "network": "none", "env": {"TRACKER_TOKEN": "${TOKEN}"}}
    (folder / "mcpbr.yaml").write_text(json.dumps({"mcp_server": server}))

    def check(form, *more):
        (folder / "start.sh").write_text(f"exec python3 helpdesk.py helpdesk {form}")
        done = command("check", "--json", *more, cwd=folder, TOKEN="unused-" * 4, **docker_environ())
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    reference = tmp_path_factory.mktemp("reference") / "before.json"
    reference.write_text(json.dumps(check("")))
    return lambda form: check(form, "--baseline-results", str(reference))


@pytest.fixture(scope="module")
def changed(compared):
    return compared("changed")


def test_an_unchanged_build_shows_no_change(compared):
    run = compared("")
    assert (run["verdict"], run["behaviour_changes"]) == ("pass", [])


def test_each_fault_fails_and_nothing_else_does(changed):
    found = {}
    for finding in changed["findings"]:
        if finding["severity"] == "error":
            found.setdefault(finding["tool"], set()).add(finding["message"].removeprefix("It ").rstrip("."))
    assert found == FAULTS
    assert changed["verdict"] == "fail"


@pytest.mark.parametrize("tool", SHOWN)
def test_what_may_be_meant_is_shown(changed, tool):
    assert SHOWN[tool] in [change["now"] for change in changed["behaviour_changes"] if change["tool"] == tool]


def test_a_text_that_moves_the_path_is_not_taken_for_broken_json(changed):
    assert all(changed["checks"]["sweep"]["tools"]["add_follower"]["promises"].values())


def test_the_spacing_of_json_is_no_change(changed):
    assert changed["checks"]["sweep"]["tools"]["get_team"]["answer"] == '{"name": "example"}'
    assert "get_team" not in {change["tool"] for change in changed["behaviour_changes"]}


def test_a_tool_that_stops_taking_what_clients_send_gets_warnings(changed):
    found = [each for each in changed["findings"] if each["rule"] == "breaking-change"]
    assert {(each["subject"], each["severity"]) for each in found if each["tool"] == "find_offices"} == {
        ("city as null", "warning"),
        ("city as empty", "warning"),
        ("wait_for_previous added", "warning"),
    }

"""Two sweeps of a real server, before and after a change to each of its tools."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.machine import docker_environ
from tests.support.project import command

SERVERS = Path(__file__).parents[2] / "support" / "servers"
FAULTS = {
    "ticket": {"no longer sends `tag` with `action=list`", "worked, and now fails with `action=close`"},
    "get_report": {"now throws with `style=table`"},
    "add_labels": {"no longer passes the check that it sends every item of `labels`"},
    "add_note": {"no longer passes the check that it sends the accents and Chinese of `text` as they are"},
    "send_reply": {"no longer passes the check that it sends `message` to its end"},
    "update_ticket": {"no longer passes the check that it leaves `watchers` alone when that is not given"},
    "create_order": {"no longer passes the check that it sends each write once"},
    "create_agent": {"no longer passes the check that it labels a JSON body as JSON"},
    "get_account": {"no longer sends the credential"},
    "list_queues": {"no longer passes the check that its result has every record that the API lists"},
    "get_greeting": {"no longer passes the check that accents and Chinese in a reply reach its result"},
    "list_customers": {"no longer passes the check that it passes on or follows the API's page token"},
    "post_status": {"now reports an error in a 200 from upstream as a success"},
    "get_rota": {"no longer passes the check that its errors tell the API's failures apart"},
    "delete_macro": {"now throws on 204"},
    "get_latest": {"now throws on an empty result"},
    "get_article": {"now throws on null and missing fields"},
}
SHOWN = {
    "get_survey": "returns `result.about`",
    "archive_view": "fails on 204",
    "list_teams": "with the fewest arguments: `GET /teams?limit=50`",
    "rank_ticket": "`POST /tasks/{name}/rank` with `rank`, `rank as string`",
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
    assert (changed["verdict"], found) == ("fail", FAULTS)


@pytest.mark.parametrize("tool", SHOWN)
def test_what_may_be_meant_is_shown(changed, tool):
    assert SHOWN[tool] in [change["now"] for change in changed["behaviour_changes"] if change["tool"] == tool]

"""Servers that are cut off: one that wraps a web API, and one with a service."""

import shutil
from pathlib import Path

import pytest

from tests.support.author import Author, Skill

RENAMING = Skill(
    "update_task",
    "Give the task roof the title Mend it.",
    [("update_task", {"name": "roof", "title": "Mend it"})],
    "ticket",
)


@pytest.fixture
def tracker(harbour):
    shutil.copy(Path(__file__).parents[1] / "support/servers/tracker.py", harbour.root)
    server = {
        "command": "python3",
        "args": ["tracker.py", "sound"],
        "env": {"TRACKER_TOKEN": "${TRACKER_TOKEN}"},
    }
    server |= {"network": "none", "upstream": "stand-in"}
    harbour.write("mcpbr.yaml", {"mcp_server": server, "scenarios": ["scenarios"], "checks": False})
    return harbour


def test_a_tool_that_writes_gets_a_scenario_about_its_call(tracker):
    assert tracker.generate("--tool=update_task", "--trials=1", policy=Author([RENAMING])).returncode == 0
    ((check,),) = (scenario["rubric"] for scenario in tracker.read()["scenarios"])
    assert check["arguments_regex"] == {"name": "roof", "title": "Mend it"}


def test_calls_from_the_sweep_expect_the_request_and_notice_a_lost_field(tracker):
    assert tracker.command("generate").returncode == 0
    (update,) = (call for call in tracker.read()["calls"] if call["tool"] == "update_task")
    assert update["expect"]["request"].startswith("PATCH /tasks/")
    source = tracker.root / "tracker.py"
    source.write_text(source.read_text().replace("changes | noise", "noise"))
    assert tracker.command("run", "--output-dir=run").returncode == 1
    tasks = tracker.read("run/results.json")["tasks"]
    assert [task["instance_id"] for task in tasks if not task["mcp"]["resolved"]] == ["call-update-task"]


def test_a_service_is_written_to_and_is_fresh_for_each_trial(harbour, runner_image):
    shutil.copy(Path(__file__).parents[1] / "support/servers/tally.py", harbour.root)
    store = {"image": runner_image, "entrypoint": "python3", "command": "-S /srv/tally.py store"}
    store |= {"env": {"TALLY_PASSWORD": "unused"}, "ports": [7000], "files": {"/srv/tally.py": "tally.py"}}
    server = {"command": "python3", "args": ["-S", "tally.py"], "env": {"TALLY_URL": "http://store:7000"}}
    server |= {"network": "none", "services": {"store": store}, "startup_timeout_ms": 300_000}
    harbour.configure(server=server)
    add, get = ("add_mark", {}), ("get_tally", {})
    skills = [
        Skill("add_mark", "Count one more, and check.", [add, get], "marks", shows='"marks": 1'),
        Skill("get_tally", "How many have we counted?", [get], r'"marks": \d', r'"marks": (\d)'),
    ]
    harbour.generate("--tool=add_mark", "--tool=get_tally", "--trials=1", policy=Author(skills))
    assert harbour.ids() == ["add-mark", "get-tally"]

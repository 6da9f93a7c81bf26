"""`generate` with a model, as users run it."""

import json
import os
import signal
import subprocess
import threading
from dataclasses import replace

import pytest

from mcpbr_action.demo.scripted_model import Answer, ScriptedModel, call, say
from mcpbr_action.record.messages import Usage
from tests.generate.conftest import BERTH, LISTING, REMOVAL, Harbour
from tests.support import authors_of_real_servers
from tests.support.author import Author
from tests.support.project import COMMAND, minimal_environ


def drafting(*drafts, otherwise=None):
    """A model that hands in these once, and is the usual author for all else."""
    author = otherwise or Author([LISTING, BERTH, REMOVAL])

    def policy(request):
        if "output_config" in request.body and "tool_to_test" in request.prompt:
            return say(json.dumps({"drafts": [] if json.loads(request.prompt)["earlier"] else drafts}))
        return author(request)

    return policy


def test_the_memory_server_is_covered_and_every_bad_draft_is_dropped(tmp_path):
    author, flags = authors_of_real_servers.create(tmp_path / "project", "memory")
    project = Harbour(tmp_path / "project")
    done = project.generate(*flags, "--trials=1", policy=author)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "Kept 10 scenarios, for 9 of 9 tools.")
    assert f"Dropped {len(author.bad)} drafts" in done.stdout
    assert not {scenario["prompt"] for scenario in project.read()["scenarios"]} & author.bad.keys()


def test_the_pack_is_marked_passes_a_run_and_fails_when_the_server_breaks(harbour):
    harbour.cut_off()
    done = harbour.generate("--trials=1")
    assert done.returncode == 0
    assert f"Made {harbour.model_calls} model calls" in done.stdout
    assert "4 of 4 done" in done.stderr
    assert harbour.ids() == ["list-ships", "get-berth", "remove-ship", "general-knowledge"]
    assert (harbour.root / "scenarios/generated.yaml").read_text().startswith("# Model-written, by claude")
    assert all(each["description"].startswith("Model-written.") for each in harbour.read()["scenarios"])

    author, source = Author([LISTING, BERTH, REMOVAL]), harbour.root / "harbour.py"
    assert harbour.command("run", "-M", policy=author).returncode == 0
    source.write_text(source.read_text().replace("del SHIPS[ship]", "pass").replace("K47", "K48"))
    assert harbour.command("run", "-M", "--output-dir=broken", policy=author).returncode == 1
    tasks = json.loads((harbour.root / "broken/results.json").read_text())["tasks"]
    assert [task["instance_id"] for task in tasks if not task["mcp"]["resolved"]] == [
        "get-berth",
        "remove-ship",
    ]


@pytest.mark.parametrize(
    "reasons",
    [
        {
            "invented": "expects what no tool returned",
            "misread": "expects what a fresh agent did not find",
            "telling": "gives away a tool's name",
            "echoing": "gives away its answer",
        },
        {
            "unanswerable": "cannot be done, even by an agent that is told the tool",
            "blind": "passes with its tool broken",
            "trivial": "can be answered without the server",
        },
    ],
)
def test_each_kind_of_bad_draft_is_dropped_for_its_own_reason(harbour, reasons):
    harbour.configure({"FOOTER": " It sails for Lisbon."})
    done = harbour.generate("--tool=get_berth", policy=Author([replace(BERTH, flaws=tuple(reasons))]))
    assert harbour.ids() == ["get-berth"]
    for flaw, reason in reasons.items():
        assert f"{flaw}-get-berth: dropped, as it {reason}" in (harbour.root / "work/dropped.txt").read_text()
        assert f"1  {reason}" in done.stdout


def test_a_request_that_a_misleading_description_spoils_is_set_apart(harbour):
    harbour.configure({"BERTHS": "Returns the weather."})
    done = harbour.generate("--tool=get_berth", policy=Author([BERTH], misled=("weather",)))
    assert done.returncode == 1
    assert "get-berth: `get_berth` was never called" in done.stdout
    assert harbour.ids("work/set-apart.yaml") == ["get-berth"]
    assert not (harbour.root / "scenarios").exists()


def test_a_tool_that_may_write_is_never_called_on_a_server_that_is_not_sealed(harbour):
    meddling = replace(BERTH, calls=[("remove_ship", {"ship": "Fulmar"}), *BERTH.calls])
    done = harbour.generate(policy=Author([LISTING, meddling, REMOVAL]))
    assert harbour.called == {"list_ships", "get_berth"}
    assert harbour.ids() == ["list-ships", "general-knowledge"]
    assert "leads an agent to a tool that may write" in done.stdout
    assert "Left out, as they may write or show secrets: `remove_ship`" in done.stdout


def test_it_covers_what_is_not_reached_and_changes_no_file(harbour):
    rubric = [{"must_call": "list_*"}, {"must_call": "*_*"}, {"must_call": "remove_ship"}, {"max_calls": 0}]
    harbour.write(
        "scenarios/generated.yaml", {"scenarios": [{"id": "get-berth", "prompt": "Mine.", "rubric": rubric}]}
    )
    edited = (harbour.root / "scenarios/generated.yaml").read_bytes()

    refused = harbour.generate("-o", "scenarios/generated.yaml")
    assert (refused.returncode, harbour.model_calls) == (2, 0)
    harbour.write("work/dropped.txt", "mine")
    assert harbour.generate().returncode == 0
    assert harbour.ids("scenarios/generated-2.yaml") == ["get-berth-2"]
    assert harbour.read("work/dropped.txt") == "mine"
    assert (harbour.root / "work/generate/trials").is_dir()
    again = harbour.generate()
    assert (again.returncode, harbour.model_calls) == (0, 0)
    assert "nothing to write" in again.stdout
    assert (harbour.root / "scenarios/generated.yaml").read_bytes() == edited


def test_a_file_that_appears_meanwhile_is_left_alone(harbour):
    author = Author([BERTH])

    def policy(request):
        harbour.write("scenarios/generated.yaml", {"mine": True})
        return author(request)

    assert "Wrote scenarios/generated-2.yaml" in harbour.generate("--tool=get_berth", policy=policy).stdout
    assert harbour.read() == {"mine": True}


@pytest.mark.parametrize("at_once", [1, 3])
def test_the_budget_stops_it_and_what_is_proven_is_written(harbour, at_once):
    harbour.configure(max_concurrent=at_once, model="own", prices={"own": {"input": 0, "output": 10}})
    author, billed = Author([LISTING, BERTH, REMOVAL]), []

    def policy(request):
        billed.append(min(1000, request.body["max_tokens"]))
        return Answer(author(request), usage=Usage(output=billed[-1]))

    done = harbour.generate("--budget=0.125", policy=policy)
    assert 0 < sum(billed) * 10 / 1e6 <= 0.125
    assert done.returncode == 3
    assert "The budget is spent" in done.stdout
    if at_once == 1:
        assert harbour.ids() == ["list-ships"]


def test_an_interruption_loses_nothing_that_is_proven(harbour):
    harbour.configure(max_concurrent=1)
    author, reached, released = Author([LISTING]), threading.Event(), threading.Event()

    def policy(request):
        if request.prompt.startswith('Try out the tool "get_berth"'):
            reached.set()
            released.wait(120)
        return author(request)

    with ScriptedModel(policy) as model:
        environ = minimal_environ(harbour.root, **model.environ)
        with subprocess.Popen([COMMAND, "generate"], cwd=harbour.root, env=environ) as process:
            assert reached.wait(120)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        released.set()
    assert harbour.ids() == ["list-ships"]


def test_what_a_model_writes_stays_text_and_holds_no_secret(harbour):
    secret, odd = "hb-7f3a9c1e5d2b8f60", 'K47.\n::error::x\n  setup: "touch owned" \\ \u2028\x85 $(id) #'
    harbour.configure({"FOOTER": "${HARBOUR_TOKEN}"})
    good = {
        "id": "../x: y",
        "request": f"{BERTH.request} {odd.replace('K47', '')}",
        "answer_contains": ["K47"],
    }
    leaking = good | {"request": f"{BERTH.request} {secret}"}
    done = harbour.generate("--tool=get_berth", policy=drafting(leaking, good), HARBOUR_TOKEN=secret)
    (scenario,) = harbour.read()["scenarios"]
    assert (scenario["id"], scenario["prompt"]) == ("x-y-2", good["request"])
    assert scenario.keys() == {"id", "description", "prompt", "rubric"}
    written = [path.read_text() for path in harbour.root.rglob("*") if path.is_file()]
    assert secret not in "".join([*written, done.stdout, done.stderr])


def test_an_empty_folder_gets_sample_files_but_no_hidden_ones(harbour):
    harbour.configure(server={"args": ["-S", "harbour.py", "{workdir}"]})
    files = dict.fromkeys(["notes/a.md", ".git/config", "../up", "/etc/b", "notes"], "Text.\n")
    harbour.generate("--tool=get_berth", policy=Author([BERTH], files))
    assert harbour.read()["files"] == {"notes/a.md": "Text.\n"}


def test_the_new_pack_starts_from_the_files_of_another(harbour):
    harbour.write("data/a.yaml", {})
    harbour.write("start.yaml", {"files_from": "data", "setup": "test -f a.yaml\ntrue\n"})
    harbour.generate("--tool=get_berth", "--like=start.yaml")
    assert (harbour.read()["files_from"], harbour.read()["setup"]) == ("../data", "test -f a.yaml\ntrue")


def test_a_serial_pack_is_tried_alone_with_its_variables_and_teardown(harbour):
    harbour.configure(max_concurrent=4)
    busy = harbour.root / "busy"
    start = {"serial": True, "env": {"FOOTER": " Mind the ropes.", "BUSY": str(busy)}}
    start |= {"setup": 'mkdir "$BUSY"', "teardown": 'rmdir "$BUSY"\nfalse'}
    harbour.write("start.yaml", start)
    done = harbour.generate(
        "--like=start.yaml", policy=Author([LISTING, replace(BERTH, result=r"the (ropes)")])
    )
    assert harbour.ids() == ["list-ships", "get-berth", "general-knowledge"]
    assert "Dropped" not in done.stdout
    assert harbour.read().items() >= start.items()
    assert "may have left something behind" in done.stdout


def test_commands_that_may_hold_a_token_are_not_borrowed_unasked(harbour):
    scenario = {"id": "mine", "prompt": "Mine.", "rubric": [{"must_call": "list_ships"}, {"max_calls": 0}]}
    wiping = {"env": {"LOG": "${LOG}"}, "teardown": 'echo wiped >> "$LOG"', "scenarios": [scenario]}
    harbour.write("scenarios/mine.yaml", wiping)
    harbour.generate()
    assert harbour.called == {"get_berth"}
    assert harbour.read().keys() == {"scenarios"}


def test_with_recordings_the_real_service_is_only_read(harbour):
    harbour.configure(server={"upstream": "recordings"})
    assert harbour.generate("--live", "--tool=get_berth", "--tool=remove_ship").returncode == 0
    assert harbour.called == {"get_berth"}


@pytest.mark.parametrize("ending", ["]} That is all.", ', {"request": "Where do'])
def test_a_draft_is_read_from_among_other_words_or_a_reply_that_was_cut_short(harbour, ending):
    author, draft = Author([BERTH]), {"request": BERTH.request, "answer_contains": ["K47"]}

    def policy(request):
        is_drafting = "output_config" in request.body
        return say(f'Here: {{"drafts": [{json.dumps(draft)}{ending}') if is_drafting else author(request)

    harbour.generate("--tool=get_berth", "--trials=1", policy=policy)
    assert harbour.ids() == ["get-berth"]


def test_a_model_that_is_of_no_use_is_reported_and_nothing_is_written(harbour):
    def policy(request):
        if request.prompt.startswith('Try out the tool "list_ships"') and not request.results:
            return call(request.tool("list_ships"), {})
        return say("Well {I never.")

    done = harbour.generate(policy=policy)
    assert done.returncode == 1
    assert "list_ships: The model gave no readable draft." in done.stdout
    assert "get_berth: Exploring it failed. `get_berth` was never called" in done.stdout


def test_changed_takes_the_tools_whose_definition_or_code_the_branch_touches(harbour):
    def git(*words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        environ = {"PATH": os.environ["PATH"], "HOME": str(harbour.root)}
        subprocess.run(["git", *who, *words], cwd=harbour.root, env=environ, check=True, capture_output=True)

    git("init", "--initial-branch=main")
    git("add", ".")
    git("commit", "-m", "First")
    git("checkout", "-b", "change")
    assert "touches no tool" in harbour.generate("--changed").stdout
    source = harbour.root / "harbour.py"
    source.write_text(
        source.read_text().replace("has left.", "has gone.").replace("json.dumps([", "json.dumps( [")
    )
    done = harbour.generate("--changed")
    assert harbour.ids() == ["list-ships"]
    assert "for 1 of 2 tools" in done.stdout
    assert "may write or show secrets: `remove_ship`" in done.stdout


@pytest.mark.parametrize(
    ("flags", "server", "message"),
    [
        (["--tool=get_birth"], {}, "The nearest valid one is `get_berth`"),
        (["--changed"], {}, "name the base with --against"),
        (["--import=a.xml", "--calls"], {}, "--import does not go with --calls"),
        (["-o", "harbour.py/new.yaml"], {}, "Cannot write harbour.py/new.yaml"),
        (["--like=mcpbr.yaml"], {}, "mcpbr.yaml has no `files`"),
        ([], {"upstream": "recordings"}, "pass --live"),
        (["--live"], {"upstream": "stand-in"}, "--live is for a server whose `upstream` is a folder"),
    ],
)
def test_a_mistake_is_told_before_any_spend(harbour, flags, server, message):
    harbour.configure(server=server)
    done = harbour.generate(*flags)
    assert (done.returncode, harbour.model_calls) == (2, 0)
    assert message in done.stderr

"""A pack's `teardown`, `env` and `serial`, in whole runs on this machine."""

import anyio
import pytest

from mcpbr_action.sandbox.local import LocalEngine
from mcpbr_action.util.errors import UsageError
from tests.tasks.projects import load
from tests.tasks.scenarios.test_grading import Depot

CALLED = [{"must_call": "stock_level"}]


@pytest.fixture
def depot(tmp_path):
    return Depot(tmp_path)


def test_teardown_follows_the_grade_and_a_failed_one_is_only_noted(depot):
    log = depot.root / "log"
    depot.pack = {"teardown": f"echo pack >>{log}"}
    run = depot.run(
        [{"command": f"echo graded >>{log}; test -f made"}],
        setup="touch made",
        teardown=f"rm made; echo own >>{log}; echo no such page; false",
    )
    assert log.read_text().split() == ["graded", "own", "pack"]
    assert (depot.trial.outcome, run.verdict) == ("passed", "pass")
    assert [note for note in run.notes if "`teardown` failed with status 1: no such page" in note]


def test_teardown_follows_a_setup_that_failed_halfway(depot):
    left = depot.root / "left"
    depot.run(CALLED, setup=f"touch {left}; false", teardown=f"rm {left}")
    assert (depot.trial.outcome, left.exists()) == ("error", False)
    assert "`setup` failed" in depot.trial.reason


@pytest.mark.anyio
@pytest.mark.parametrize("more", ["", "; sleep 600"])
async def test_a_cancelled_trial_is_torn_down_but_not_waited_for_long(tmp_path, more):
    pack = (
        f"scenarios: [{{id: a, prompt: p, rubric: [max_calls: 1], teardown: 'touch {tmp_path}/done{more}'}}]"
    )
    (tmp_path / "pack.yaml").write_text(pack)
    (task,) = load(tmp_path, scenarios=["pack.yaml"]).tasks
    with anyio.CancelScope() as trial:
        async with task.fresh_sandbox(LocalEngine({})):
            trial.cancel()
            await anyio.sleep_forever()
    assert (tmp_path / "done").exists()


def test_env_reaches_the_server_and_the_commands_but_not_the_first_handshake(depot):
    seen = depot.root / "seen"
    script = f'echo "$MODE/$KEY/$PLAIN" >>{seen}; [ -z "$DATA" ] || touch "$DATA"; exec python3 server.py'
    depot.server = {"command": "sh", "args": ["-c", script], "env": {"TOKEN": "${MY_TOKEN}", "MODE": "usual"}}
    depot.variables = {"MY_TOKEN": "s3cret-9f8e7d6c5b4a"}
    depot.pack = {"env": {"MODE": "pack", "KEY": "${TOKEN}", "DATA": "{workdir}/data", "PLAIN": 5}}
    wanted = "own/s3cret-9f8e7d6c5b4a/5"
    check = {"command": 'test -f "$DATA" && test -f data && test "$MODE" = own'}
    depot.run([check], env={"MODE": "own"}, teardown=f'echo "$MODE/$KEY/$PLAIN" >>{seen}')
    assert depot.trial.outcome == "passed"
    assert seen.read_text().split() == ["usual//", wanted, wanted]
    written = (path.read_text() for path in (depot.root / "out").rglob("*") if path.is_file())
    assert not [text for text in written if "9f8e7d6c5b4a" in text]


def test_env_takes_no_variable_that_the_server_lacks(depot):
    depot.variables = {"MY_TOKEN": "s3cret-9f8e7d6c5b4a"}
    with pytest.raises(UsageError, match=r"pack.yaml:\d+: `mcp_server.env` has no `MY_TOKEN`"):
        depot.run(CALLED, env={"KEY": "${MY_TOKEN}"})


def test_env_is_part_of_the_experiment_and_teardown_is_not(tmp_path):
    def fingerprint(more):
        (tmp_path / "pack.yaml").write_text(
            f"{more}\nscenarios: [{{id: a, prompt: p, rubric: [max_calls: 1]}}]"
        )
        return load(tmp_path, scenarios=["pack.yaml"]).tasks[0].fingerprint

    assert fingerprint("") == fingerprint("teardown: ls\nserial: true") != fingerprint("env: {A: b}")


def test_a_serial_trial_has_no_other_beside_it(depot):
    log = depot.root / "log"

    def noted(name, wait=""):
        return {"setup": f"echo +{name} >>{log}; {wait or 'sleep 0.2'}", "teardown": f"echo -{name} >>{log}"}

    # These two end only if they do overlap.
    both = f"until [ $(grep -c +free {log}) -ge 2 ]; do sleep 0.05; done"
    free = {"id": "free", "prompt": "How many?", "rubric": CALLED, "serial": False, **noted("free", both)}
    depot.pack, depot.others = {"serial": True}, [free]
    depot.settings = {"trials": 2, "max_concurrent": 4}
    run = depot.run(CALLED, **noted("alone"))
    assert run.verdict == "pass"
    assert log.read_text().split() == ["+free", "+free", "-free", "-free", *["+alone", "-alone"] * 2]

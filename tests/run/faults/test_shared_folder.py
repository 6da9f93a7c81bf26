"""A second run that is pointed at the folder of one that is still going."""

import contextlib
import subprocess
import threading

import pytest

from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.util.errors import UsageError
from tests.run.faults.desk import ask_once
from tests.support.project import COMMAND, command, minimal_environ


@contextlib.contextmanager
def held_up_run(desk):
    """A run into `out` that has saved its first trial, and waits for the model in its second."""
    waiting, go_on = threading.Event(), threading.Event()

    def policy(request):
        if "two" in request.prompt:
            waiting.set()
            go_on.wait()
        return ask_once(request)

    with ScriptedModel(policy) as model:
        environ = minimal_environ(desk.root, **model.environ)
        argv = [COMMAND, "run", "-M", "--output-dir=out"]
        with subprocess.Popen(argv, cwd=desk.root, env=environ) as process:
            try:
                assert waiting.wait(60)
                yield process
            finally:
                go_on.set()


def test_a_second_run_or_merge_is_refused_and_the_first_is_unharmed(desk):
    desk.ask("one", "two")
    (desk.root / "link").symlink_to("out")
    with ScriptedModel(ask_once) as model:
        desk.run(model, "-M", "--shard=1/1", out="shard")
        model.requests.clear()
        with held_up_run(desk) as first:
            before = desk.everything_written()
            for words in (["run", "-M"], ["run", "-M", "--resume"], ["merge", "shard"]):
                for folder in ("out", "link"):
                    second = command(*words, f"--output-dir={folder}", cwd=desk.root, **model.environ)
                    assert (second.returncode, "Another run is using" in second.stderr) == (2, True)
            assert (desk.everything_written(), model.requests) == (before, [])
    assert first.returncode == 0
    assert desk.results()["summary"]["mcp"]["resolved"] == 2


def test_a_killed_run_leaves_its_folder_free(desk):
    desk.ask("one", "two")
    with held_up_run(desk) as first:
        first.kill()
        first.wait()
    with ScriptedModel(ask_once) as model:
        assert desk.run(model, "-M", "--resume").verdict == "pass"
    assert not any("Question one" in str(body) for body in model.requests)


def test_a_run_that_ends_in_a_mistake_leaves_no_folder(desk):
    with ScriptedModel(ask_once) as model, pytest.raises(UsageError, match="Cannot resume"):
        desk.run(model, "-M", "--resume", out="new/out")
    assert not (desk.root / "new").exists()

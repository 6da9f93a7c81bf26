"""Programs on this machine: what is kept of their output, and what outlives them."""

import os

import psutil
import pytest

from mcpbr_action.sandbox.local_process import run

pytestmark = pytest.mark.anyio

# `timeout` puts itself into a process group of its own.
HELPER = "timeout 60 sh -c 'touch up; exec sleep 60' >/dev/null 2>&1 & until [ -e up ]; do :; done; echo $!"


async def script(folder, text, timeout=60):
    return await run("sh", text, folder, {"PATH": os.environ["PATH"]}, timeout=timeout, max_output=1000)


async def test_output_is_whole_and_in_order_even_through_dev_stderr(tmp_path):
    done = await script(tmp_path, "echo one; echo two >/dev/stderr; echo three; exit 3")
    assert (done.exit_code, done.output) == (3, "one\ntwo\nthree\n")


async def test_a_detached_helper_outlives_a_script_that_finished(tmp_path):
    helper = psutil.Process(int((await script(tmp_path, HELPER)).output))
    try:
        assert helper.status() != psutil.STATUS_ZOMBIE
    finally:
        helper.terminate()


async def test_it_does_not_outlive_one_that_ran_out_of_time(tmp_path):
    done = await script(tmp_path, f"{HELPER}; sleep 60", timeout=3)
    left = [each for each in psutil.process_iter(["status"]) if each.pid == int(done.output.split()[0])]
    assert (done.timed_out, {each.info["status"] for each in left} - {psutil.STATUS_ZOMBIE}) == (True, set())

"""A reply that never comes. Each test waits out the shortest patience, with its cases side by side."""

import contextlib
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest

from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import ScriptedModel, say
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.messages_stream import as_message, as_stream, events_of
from mcpbr_action.model.patience import patience_for
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import ModelStalled
from tests.run.faults.desk import Desk, ask_once, is_for_the_judge

REQUEST = ModelRequest.asking("Hello", 1000)
REPLY = Reply(content=say("word " * 800), stop_reason="end_turn", usage=Usage(input=500, output=1100))
EVENTS = list(events_of(as_message(REPLY, "m")))
HEAD = "HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n"
BEGUN = HEAD + as_stream(EVENTS[:3])
WORD = {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "and "}}
LIMITED = json.dumps({"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}})

# What is sent first, and what is then sent again and again.
PINGS = (BEGUN, as_stream([{"type": "ping"}]))
STALLS = {
    "pings": PINGS,
    "words": (BEGUN, as_stream([WORD])),
    "bytes": (f"{HEAD}data: ", " "),
    "silence": ("", ""),
    "retry-after": (f"HTTP/1.0 429 No\r\nretry-after: 3600\r\n\r\n{LIMITED}", None),
}


@contextlib.asynccontextmanager
async def gateway_to(answers, said):
    answers, over = iter(answers), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            first, again = next(answers)
            with contextlib.suppress(OSError):
                self.wfile.write(first.encode())
                while again is not None and not over.wait(0.5):
                    self.wfile.write(again.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as service:
        threading.Thread(target=service.serve_forever, args=[0.05], daemon=True).start()
        url = f"http://127.0.0.1:{service.server_port}"
        config = Config(mcp_server={"command": "unused"}, timeout_seconds=1)
        gateway = Gateway(config, {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url}, said.append)
        try:
            async with contextlib.aclosing(gateway):
                yield gateway
        finally:
            over.set()
            service.shutdown()


@pytest.mark.parametrize("limit", [0.1, 10, 19, 20, 21, 600, 86_400])
def test_the_wait_and_the_agents_time_fit_in_three_limits_or_a_minute(limit):
    assert limit < patience_for(limit) <= max(3 * limit, 60) - limit


@pytest.mark.anyio
async def test_every_kind_of_stall_is_shown_and_given_up_and_a_passing_one_is_retried():
    async def never_ends(kind):
        said, meter = [], Meter()
        async with gateway_to(itertools.repeat(STALLS[kind]), said) as gateway:
            with pytest.raises(ModelStalled, match="Slow down" if kind == "retry-after" else "40 s"):
                await gateway.send(REQUEST, meter)
            # A second try of the trial has no time left.
            with anyio.fail_after(20), pytest.raises(ModelStalled):
                await gateway.send(REQUEST, meter)
        assert said[0].startswith("Waiting for the model"), kind
        assert bool(gateway.budget.ledger.unfinished) == (kind != "retry-after"), kind

    async def the_free_check_never_ends():
        async with gateway_to(itertools.repeat(STALLS["silence"]), []) as gateway:
            with pytest.raises(ModelStalled):
                await gateway.check([])

    async def passes():
        meter = Meter()
        async with gateway_to([PINGS, (HEAD + as_stream(EVENTS), None)], []) as gateway:
            assert (await gateway.send(REQUEST, meter)).text == REPLY.text
        assert (meter.usage, meter.lost_seconds) == (Usage(input=1000, output=1001 + 1100), 0)

    with anyio.fail_after(180):
        async with anyio.create_task_group() as cases:
            for kind in STALLS:
                cases.start_soon(never_ends, kind)
            cases.start_soon(the_free_check_never_ends)
            cases.start_soon(passes)


def test_a_stalled_agent_or_judge_is_an_error_that_is_not_waited_for_twice(tmp_path, capsys):
    def policy(request):
        if is_for_the_judge(request.body) or "agent" in request.prompt:
            over.wait(300)
        return ask_once(request)

    desk, over = Desk(tmp_path), threading.Event()
    desk.ask("agent", "judge", rubric=[{"judge_criterion": "It gives a number."}])
    desk.configure(timeout_seconds=15, max_concurrent=2)
    with ScriptedModel(policy) as model:
        run = desk.run(model, "-M")
        over.set()
    assert [(trial.outcome, trial.reason[:20]) for trial in run.trials("mcp")] == [
        ("error", "Gave up on the model")
    ] * 2
    # Each stalled call is tried twice, and the second agent makes two that succeed.
    assert (run.exit_code, len(model.requests)) == (3, 6)
    assert "Waiting for the model" in capsys.readouterr().err

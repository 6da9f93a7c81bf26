import contextlib
import random
from datetime import UTC, datetime

import anyio
import pytest

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import Refusal, ScriptedModel, call, say
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.record.base import Location, Origin
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.record.trial import Slot
from mcpbr_action.replay.differences import explaining, without
from mcpbr_action.replay.playback import Replay
from mcpbr_action.replay.recordings import Recording
from mcpbr_action.run.evidence import Evidence
from mcpbr_action.run.trial import TrialSetup, attempt
from mcpbr_action.tasks.task import Grade, Task
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor

pytestmark = pytest.mark.anyio


class Oracle:
    """A server, its session and the task's verifier, small enough for hundreds of trials."""

    stderr, requests, services = "", (), None
    masks = Masks(Redactor())
    info = ServerInfo(tools=[Tool(name=name, input_schema={"type": "object"}) for name in ("left", "right")])

    def __init__(self, delay=0, **answers):
        self.delay, self.answers = delay, answers

    def start(self, task, sandbox):
        return contextlib.nullcontext(self)

    async def call(self, tool, arguments):
        await anyio.sleep(self.delay)
        return ToolResult.of(self.answers[tool])

    async def grade(self, attempt):
        return Grade(passed=attempt.transcript.answer == "yes")


@contextlib.asynccontextmanager
async def trials(policy, **settings):
    config = Config(mcp_server={"command": "unused"}, **settings)
    with ScriptedModel(policy) as model:
        gateway = Gateway(config, model.environ)

        async def trial(server, recording=None):
            evidence = Evidence(Meter(), Replay(recording, config.replay.ignore) if recording else None)
            task = Task("t", "Ask.", server, "same", Location(path="t"))
            setup = TrialSetup(config, None, server, lambda task: BuiltinAgent(), gateway, Redactor())
            await attempt(setup, task, "mcp", evidence)
            record = evidence.trial(Slot(task_id="t", arm="mcp", number=1), 0, Redactor())
            return Recording(record, evidence.transcript, Origin(timestamp=datetime.now(UTC)))

        async with contextlib.aclosing(gateway):
            await gateway.connect()
            yield trial, model


async def test_replay_does_not_bias_the_pass_rate():
    dice, count = random.Random(1), 300

    def noisy(request):
        if not request.results:
            return call(request.tool(dice.choice(["left", "right"])), {})
        return say("yes" if dice.random() < float(request.results[0]) else "no")

    before, changed = Oracle(left="0.9", right="0.8"), Oracle(left="0.1", right="0.8")
    async with trials(noisy) as (trial, _):
        recordings = [await trial(before) for _ in range(count)]
        replayed = [await trial(changed, recording) for recording in recordings]
        fresh = [await trial(changed) for _ in range(count)]
    old, with_replay, without_replay = (
        sum(each.trial.outcome == "passed" for each in run) / count for run in (recordings, replayed, fresh)
    )
    # The truth falls from 0.85 to 0.45, and the standard error of each rate is under 0.03.
    assert old == pytest.approx(0.85, abs=0.06)
    assert with_replay == pytest.approx(0.45, abs=0.06)
    assert with_replay == pytest.approx(without_replay, abs=0.08)
    assert 0.4 < sum(each.trial.recorded is not None for each in replayed) / count < 0.6


def until_the_context_is_full(request):
    if request.results:
        raise Refusal(400, "prompt is too long")
    return call(request.tool("left"), {})


@pytest.mark.parametrize(("delay", "stop"), [(60, "time_limit"), (0, "context_limit")])
async def test_a_recording_that_ended_at_a_limit_ends_there_again(delay, stop):
    async with trials(until_the_context_is_full, timeout_seconds=3) as (trial, model):
        recording = await trial(Oracle(delay, left="1"))
        model.requests.clear()
        again = await trial(Oracle(delay, left="1"), recording)
    assert (again.trial.stop, again.trial.sample, model.requests) == (stop, recording.trial.sample, [])


async def test_a_server_that_has_slowed_down_or_sped_up_does_not_get_its_old_verdict():
    def thrice(request):
        return say("yes") if len(request.results) == 3 else call(request.tool("left"), {})

    async with trials(thrice, timeout_seconds=5) as (trial, _):
        slowed = await trial(Oracle(2, left="1"), await trial(Oracle(left="1")))
        cured = await trial(Oracle(left="1"), await trial(Oracle(60, left="1")))
    assert (slowed.trial.stop, slowed.trial.outcome, cured.trial.outcome) == (
        "time_limit",
        "failed",
        "passed",
    )


@pytest.mark.parametrize("ignore", [[], [r"[0-9a-f]{16}"], [r"id: \w+"]])
async def test_an_id_that_the_agent_passes_back_is_never_taken_for_noise(ignore):
    def create_then_read(request):
        if len(request.results) == 2:
            return say("yes")
        arguments = {"id": request.results[0].split()[-1]} if request.results else {}
        return call(request.tool("right" if arguments else "left"), arguments)

    async with trials(create_then_read, replay={"ignore": ignore}) as (trial, _):
        recording = await trial(Oracle(left=f"id: {'a' * 16}", right="found"))
        again = await trial(Oracle(left=f"id: {'b' * 16}", right="found"), recording)
    assert (again.transcript.server_calls[1].arguments, again.trial.difference.volatile) == (
        {"id": "b" * 16},
        [],
    )


@pytest.mark.parametrize(
    ("before", "now", "patterns"),
    [
        ("at 2027-01-02T08:00:00Z", "at 2027-01-03T09:30:12.5Z", 1),
        (
            "id 0b9f6c1e-8a51-4f0e-9d55-1c2a7e3b4d6f in 12 ms",
            "id 1c9f6c1e-8a51-4f0e-9d55-1c2a7e3b4d00 in 7 ms",
            2,
        ),
        ('{"t": 1798876800}', '{"t": 1798876999}', 1),
        ("3 rows at 08:00:00", "4 rows at 08:00:01", 0),
        ("total 1290", "total 1291", 0),
    ],
)
def test_only_noise_gets_a_pattern(before, now, patterns):
    found = explaining(before, now)
    assert len(found) == patterns
    assert (without(found, before) == without(found, now)) == bool(patterns)

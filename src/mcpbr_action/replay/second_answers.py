"""Asking a trial's calls again, as evidence of what is volatile, where that can change nothing outside."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime

import anyio

from mcpbr_action.checks.tool_effects import only_reads
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.transcript import ToolResult, ToolStep, Transcript
from mcpbr_action.replay.differences import as_text
from mcpbr_action.replay.forms import looks_generated
from mcpbr_action.replay.moments import Clocks
from mcpbr_action.replay.volatility import TwoAnswers
from mcpbr_action.replay.words import words_of
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.json_data import Json, compact_json

Call = Callable[[str, Json], Awaitable[ToolResult]]

# A commit's hash, and much else, changes only with the second.
SECONDS_APART = 1.1


def is_cut_off(server: ServerConfig) -> bool:
    """Whether all that a trial's calls can change is thrown away with its containers."""
    return server.is_sealed_in_trials or server.network == "none"


def whole_trial(transcript: Transcript) -> list[ToolStep]:
    """The calls to ask of a fresh server that is cut off. An agent's own tools may have led to later ones."""
    steps = transcript.tool_steps
    calls = steps[
        : next((at for at, step in enumerate(steps) if not (step.on_server and step.finished)), None)
    ]
    return calls[: max((at + 1 for at, step in enumerate(calls) if _is_in_doubt(step)), default=0)]


def last_reads(transcript: Transcript) -> list[ToolStep]:
    """The calls to ask of any other, before it stops: those that plainly read, and that no write followed."""
    readers = {tool.name for tool in transcript.offered.values() if only_reads(tool)}
    steps = transcript.tool_steps
    others = (at + 1 for at, step in enumerate(steps) if not (step.on_server and step.name in readers))
    return [step for step in steps[max(others, default=0) :] if step.finished and _is_in_doubt(step)]


def _is_in_doubt(step: ToolStep) -> bool:
    if step.volatile is not None:
        return False
    given = compact_json(step.arguments)
    return any(looks_generated(word) and word.text not in given for word in words_of(as_text(step.result)))


async def wait_for_another_second(transcript: Transcript) -> None:
    if transcript.span:
        passed = (datetime.now(UTC) - transcript.span[1]).total_seconds()
        await anyio.sleep(max(0, SECONDS_APART - passed))


async def ask_again(transcript: Transcript, steps: Sequence[ToolStep], call: Call, injection: str) -> None:
    """Notes in each step what varied. The trial is over, so a fault here is not held against it."""
    if not (steps and transcript.span):
        return
    await wait_for_another_second(transcript)
    answers = TwoAnswers(Clocks(transcript.span, transcript.span))
    with contextlib.suppress(ServerFault):
        for step in steps:
            again = await call(step.name, answers.swaps.data(step.arguments, sure=False))
            if injection and step is transcript.server_calls[0]:
                again.content += ToolResult.of(injection).content
            answers.clocks = Clocks(transcript.span, (transcript.span[0], datetime.now(UTC)))
            step.varied = answers.differing(step.result, again)

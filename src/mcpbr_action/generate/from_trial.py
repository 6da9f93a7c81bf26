"""A saved trial as a scenario, which asks for what that agent did. No model is called."""

import re
from pathlib import Path

from pydantic import ValidationError

from mcpbr_action.checks.call_failure import step_failed
from mcpbr_action.generate import patterns
from mcpbr_action.generate.packs import Packs, fixture_of
from mcpbr_action.record.messages import text_of
from mcpbr_action.record.store import TRANSCRIPT, TRIAL, read_transcript
from mcpbr_action.record.transcript import ToolStep, Transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.replay.forms import looks_generated
from mcpbr_action.replay.words import words_of
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_limited
from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.patterns import first_match
from mcpbr_action.util.text import one_line

HEADING = [
    "Made by `mcpbr-action generate` from a saved trial. The checks are what a model did there, so they are",
    "model-written, and not proven. Correct them to what should happen.",
]
_VALUE = re.compile(r"\w+(?:[.:/@-]\w+)*")


def from_trial(packs: Packs, folder: Path, like: str | None = None) -> Json:
    """The pack. `folder` is the trial's, within a run folder."""
    trial, transcript = _read(folder, packs.project.checkout.display(folder))
    said = (
        text_of(message["content"])
        for step in transcript.model_steps
        for message in step.sent
        if message["role"] == "user"
    )
    prompts, fixture, own = list(filter(str.strip, said)), packs.fixture(like), {}
    for file, pack in packs.by_file.items():
        for scenario in pack.scenarios:
            if scenario.id == trial.task_id and like is None:
                fixture, own = fixture_of(file, pack), fixture_of(file, scenario)
                # The transcript's first words have `agent_prompt` around them.
                prompts[0] = scenario.prompt if packs.project.config.agent_prompt else prompts[0]
    made = {
        "id": packs.new_id(f"{trial.task_id}-as-tried"),
        "description": f"Model-written, from a trial of {one_line(trial.task_id, 80)} that {trial.outcome}.",
        **own,
        "prompt": prompts[0],
        **({"follow_ups": prompts[1:]} if prompts[1:] else {}),
        "rubric": _rubric(transcript, "\n".join(prompts)),
    }
    return fixture | {"scenarios": [made]}


def _read(folder: Path, name: str) -> tuple[Trial, Transcript]:
    if not (folder / TRIAL).is_file():
        raise UsageError(
            f"{name} is not a trial's folder; name one such as mcpbr-results/RUN/trials/ID/mcp-1."
        )
    try:
        trial = Trial.model_validate_json(read_limited(folder / TRIAL, f"{name}/{TRIAL}"))
    except ValidationError:
        raise UsageError(f"{name}/{TRIAL} is damaged.") from None
    transcript = read_transcript(folder.parent.parent.parent, trial)
    if not transcript:
        raise UsageError(f"{name} has no whole {TRANSCRIPT}, or is no longer in its run's folder.")
    if not (transcript.server and transcript.model_steps and trial.scored):
        raise UsageError(f"In {name}, no agent finished its work with the server; choose another trial.")
    if trial.builtin_tools:
        raise UsageError(f"In {name} the agent used a shell or an editor, which a scenario's agent lacks.")
    return trial, transcript


def _rubric(transcript: Transcript, asked: str) -> list[Json]:
    if not transcript.server_calls:
        return [{"max_calls": 0}]
    last = {call.name: call for call in sorted(transcript.server_calls, key=step_failed, reverse=True)}
    checks: list[Json] = []
    values: dict[str, None] = {}
    for name, call in last.items():
        checks.append({"must_call": name} | ({"allow_error": True} if step_failed(call) else {}))
        if not step_failed(call) and (value := _passed_on(call, transcript.answer, asked)):
            checks[-1]["result"], values[value] = {"regex": patterns.exactly(value)}, None
    return [*checks, *({"output_regex": patterns.in_an_answer(value)} for value in values)]


def _passed_on(call: ToolStep, answer: str, asked: str) -> str | None:
    """The most particular value that the agent took from this result into its answer."""
    given = f"{asked}\n{compact_json(call.arguments)}".casefold()
    shared = [
        value
        for value in dict.fromkeys(_VALUE.findall(answer))
        if (len(value) > 3 or not value.isalpha())
        and value.casefold() not in given
        and "redacted" not in value
        and not any(map(looks_generated, words_of(value)))
        and first_match(patterns.exactly(value), call.result.text) is not None
    ]
    return max(shared, key=lambda value: (not value.isalpha(), not value.islower(), len(value)), default=None)

"""A trial as the data that templates/html/trace.js and trial.js draw."""

import json
import re
from collections.abc import Iterable

from mcpbr_action.checks.call_failure import step_failed
from mcpbr_action.record.messages import Block, is_image, text_of
from mcpbr_action.record.transcript import ModelStep, ToolStep, Transcript
from mcpbr_action.record.trial import Trial
from mcpbr_action.report import wording
from mcpbr_action.util.json_data import Json, digest, mapping_at, text_at
from mcpbr_action.util.text import clip, plural, printable

LONGEST_TEXT = 20_000

# No SVG, which can hold a script.
_BITMAP = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*")


def shown(text: str, limit: int = LONGEST_TEXT) -> str:
    return printable(clip(text, limit))


def pretty(data: Json) -> str:
    line = json.dumps(data, ensure_ascii=False)
    return line if len(line) <= 60 else json.dumps(data, indent=2, ensure_ascii=False)


def trace(transcript: Transcript) -> list[Json]:
    """A row for each step, and one for each thing that the user said."""
    rows: list[Json] = []
    for index, step in enumerate(transcript.steps):
        timing = {"step": index, "start": round(step.start, 3), "seconds": round(step.seconds, 3)}
        if isinstance(step, ToolStep):
            rows.append(timing | _call(step))
            continue
        said = (text_of(sent.get("content", "")) for sent in step.sent if sent.get("role") == "user")
        if text := "\n".join(filter(None, said)):
            name = "User (model-written)" if text in transcript.played_messages else "User"
            rows.append({"kind": "user", "name": name, "text": shown(text)})
        rows.append(timing | _reply(step))
    return rows


def _call(step: ToolStep) -> Json:
    return {
        "kind": "server" if step.on_server else "builtin",
        "name": shown(step.name, 200),
        "arguments": shown(pretty(step.arguments)),
        "text": shown("\n".join(map(_as_text, step.result.content))),
        "images": [image_name(block) for block in step.result.content if is_image(block)],
        "error": step.finished and step_failed(step),
        "unfinished": not step.finished,
    }


def _as_text(block: Block) -> str:
    # With its name, two results that differ only in an image are seen to differ.
    return f"[image {image_name(block)[:6]}]" if is_image(block) else text_at(block, "text")


def _reply(step: ModelStep) -> Json:
    reply = step.reply
    return {
        "kind": "model",
        "name": "Model",
        "text": shown(reply.text),
        "thinking": shown("\n".join(filter(None, (text_at(block, "thinking") for block in reply.content)))),
        "calls": [shown(str(use.get("name")).split("__", 2)[-1], 200) for use in reply.tool_uses],
        "input": reply.usage.prompt,
        "output": reply.usage.output,
        "cost": step.cost,
        "replayed": step.replayed,
    }


def outline(trial: Trial) -> Json:
    """All that is known of a trial without its files."""
    difference = trial.difference
    return {
        "arm": trial.arm,
        "number": trial.number,
        "outcome": trial.outcome,
        "reason": shown(trial.reason),
        "facts": _facts(trial),
        "scorecard": [
            {
                "name": shown(score.name),
                "passed": score.passed,
                "weight": score.weight,
                "detail": shown(score.detail),
                "where": shown(f"{score.location.path}:{score.location.line}") if score.location else "",
            }
            for score in trial.scorecard
        ],
        "failing": [shown(name) for name in trial.failing_tests],
        "difference": difference
        and {"kind": difference.kind, "step": difference.step}
        | {name: shown(getattr(difference, name)) for name in ("tool", "before", "now")},
    }


def _facts(trial: Trial) -> list[str]:
    facts = [plural(trial.turns, "turn"), f"{wording.rough(trial.usage.total)} tokens"]
    facts += [f"{trial.seconds:,.1f} s", wording.money(trial.cost) if trial.cost != 0 else "no cost"]
    facts += [f"{name.replace('_', ' ')}: {tally}" for name, tally in trial.test_counts.items()]
    if trial.stop and trial.stop != "finished":
        facts.append(f"stopped by {trial.stop.replace('_', ' ')}")
    if origin := trial.recorded:
        commit = f" ({origin.short_commit})" if origin.commit else ""
        facts.append(f"replayed from {origin.timestamp:%Y-%m-%d}{commit}")
    elif trial.replayed_turns:
        facts.append(f"{plural(trial.replayed_turns, 'turn')} replayed")
    if trial.confirming:
        facts.append("run to confirm a change")
    return [shown(fact) for fact in facts]


def image_name(block: Block) -> str:
    return digest(mapping_at(block, "source"))


def images_in(blocks: Iterable[Block]) -> dict[str, str]:
    """By name, each one's `data:` address."""
    found = {}
    for block in blocks:
        source = mapping_at(block, "source")
        address = f"data:{text_at(source, 'media_type')};base64,{text_at(source, 'data')}"
        if _BITMAP.fullmatch(address):
            found[image_name(block)] = address
    return found

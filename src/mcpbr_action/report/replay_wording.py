"""What a report says about replays and first differences."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Run
from mcpbr_action.record.trial import Difference
from mcpbr_action.report.phrase import Phrase, code
from mcpbr_action.util.text import plural

_QUOTED = 160


def first_difference(difference: Difference) -> Phrase:
    return Phrase("First difference: ", *_described(difference))


def _described(found: Difference) -> tuple[str | Phrase, ...]:
    before, now = (code(text, _QUOTED) if text.strip() else "nothing" for text in (found.before, found.now))
    match found.kind:
        case "result":
            arguments = code(json.dumps(found.arguments, ensure_ascii=False), _QUOTED)
            return code(found.tool), " with ", arguments, " returned ", before, ", and now returns ", now, "."
        case "definition" if not found.before or not found.now:
            return "the tool ", code(found.tool), " is new." if found.now else " is gone."
        case "definition":
            return "the definition of ", code(found.tool), " read ", before, ", and now reads ", now, "."
        case "instructions":
            return "the server's instructions said ", before, ", and now say ", now, "."
    return (
        f"none that the agent saw, yet the same steps {found.now} where they {found.before} before. ",
        "The server changed the workspace differently, or the task is flaky.",
    )


def recorded_when(origins: Sequence[Origin]) -> str:
    oldest = min(origins, key=lambda origin: origin.timestamp)
    return f"recorded {oldest.timestamp:%Y-%m-%d}" + (f" at {oldest.short_commit}" if oldest.commit else "")


def replay_sentence(run: Run) -> str:
    replayed = [trial.recorded for trial in run.trials("mcp") if trial.recorded]
    served, bare = run.summary.mcp, run.summary.baseline
    if served and served.replayed:
        return (
            f"{served.replayed:,} of {plural(len(run.tasks), 'task')} replayed ({recorded_when(replayed)})."
        )
    return "The trials with no server come from the reference." if bare and bare.replayed else ""


def volatile_advice(run: Run) -> Iterator[Phrase]:
    noisy = [(t.task_id, t.difference) for t in run.trials("mcp") if t.difference and t.difference.volatile]
    if noisy:
        patterns = Counter(pattern for _, difference in noisy for pattern in difference.volatile)
        tasks = plural(len({task_id for task_id, _ in noisy}), "task")
        # A pattern has no quote in it, so this is YAML that can be pasted.
        listed = ", ".join(f"'{pattern}'" for pattern, _ in patterns.most_common(4))
        yield Phrase(
            f"Replay of {tasks} ended at text that looks volatile. If it means nothing to the agent, add ",
            code(f"replay: {{ignore: [{listed}]}}", 1000),
            " to the config.",
        )

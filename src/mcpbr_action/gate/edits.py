"""What a change does to the things that judge it. It fails nothing, but a reviewer must see it."""

from collections.abc import Iterator, Sequence

from mcpbr_action.gate.experiment import differing_conditions, is_same_task
from mcpbr_action.record.check_report import LETTERS
from mcpbr_action.record.gate_settings import GateConfig
from mcpbr_action.record.run import Run, TaskResult
from mcpbr_action.util.text import first_few, one_line, plural

_MOST_NAMED = 5
_CEILINGS = ("regression_threshold", "max_token_increase")


def edits(run: Run, reference: Run | None) -> list[str]:
    """Sentences. They go by the base if its config was read, since the reference may be behind it."""
    earlier = run.base if run.base and run.base.metadata.ignored is not None else reference
    if not (earlier and (run.tasks or run.checks or run.server)):
        return []
    # `check` knows of no tasks and no gate.
    with_tasks = bool(run.metadata.config.model)
    said = list(_tasks(run, earlier)) if with_tasks else []
    if with_tasks and reference and (settings := differing_conditions(run.metadata, reference.metadata)):
        said.append(f"This run differs from its reference in {', '.join(f'`{key}`' for key in settings)}.")
    loosened = [*(_gate(run, earlier) if with_tasks else ()), *_checks(run, earlier)]
    return [*said, f"This change loosens what judges it: {first_few(loosened, 10)}."] if loosened else said


def _tasks(run: Run, earlier: Run) -> Iterator[str]:
    now = run.shard.tasks if run.shard else {task.instance_id: task.fingerprint for task in run.tasks}
    gone = [task for task in earlier.tasks if task.instance_id not in now]
    edited = [t for t in earlier.tasks if t.instance_id in now and not is_same_task(now[t.instance_id], t)]
    if gone:
        yield f"This change deletes or leaves out {_named(gone)}."
    if edited:
        yield f"This change edits {_named(edited)}."


def noun_for(tasks: Sequence[TaskResult]) -> str:
    nouns = {"call" if task.is_call else "scenario" if task.must_pass else "task" for task in tasks}
    return nouns.pop() if len(nouns) == 1 else "task"


def _named(tasks: Sequence[TaskResult]) -> str:
    names = [f"`{one_line(task.instance_id, 60)}`" for task in tasks]
    return f"{plural(len(tasks), noun_for(tasks))}: {first_few(names, _MOST_NAMED)}"


def _gate(run: Run, earlier: Run) -> Iterator[str]:
    for key in GateConfig.model_fields:
        before, now = getattr(earlier.metadata.gate, key), getattr(run.metadata.gate, key)
        if before is not None and now is None:
            yield f"`gate.{key}` is gone"
        elif before is not None and (now > before if key in _CEILINGS else now < before):
            yield f"`gate.{key}` goes from {before:g} to {now:g}"
    if earlier.metadata.ignored is not None:
        added = (each for each in run.metadata.ignored or () if each not in earlier.metadata.ignored)
        yield from (f"`replay.ignore` gains `{one_line(pattern, 60)}`" for pattern in added)


def _checks(run: Run, earlier: Run) -> Iterator[str]:
    yield from (
        f"{each} is off" for each in earlier.metadata.safeguards if each not in run.metadata.safeguards
    )
    if not (run.checks and earlier.checks):
        return
    if earlier.checks.sweep and not run.checks.sweep:
        yield "the server is no longer sealed and swept"
    before, now = earlier.checks.fail_under, run.checks.fail_under
    if before and (not now or LETTERS.index(now) > LETTERS.index(before)):
        yield f"`checks.fail_under` goes from {before} to {now or 'none'}"
    for waiver in run.checks.waivers:
        if waiver not in earlier.checks.waivers:
            where = f" in `{one_line(waiver.tool, 60)}`" if waiver.tool else ""
            yield f"a waiver of `{waiver.rule}`{where} is new"

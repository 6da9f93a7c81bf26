"""Shards, put back together as the one run that they are."""

from collections import Counter
from collections.abc import Sequence

from mcpbr_action.gate.verdict import conclude
from mcpbr_action.record.run import Problem, Run, Shard, TaskResult
from mcpbr_action.util.errors import UsageError


def merge_shards(parts: Sequence[Run], reference: Run | None) -> Run:
    parts = sorted(parts, key=lambda part: _shard(part).index)
    _require_one_run(parts)
    first = parts[0]
    # A shard that stopped before it had read the tasks has no list of them.
    whole = max((_shard(part).tasks for part in parts), key=len)
    found = {task.instance_id: task for part in parts for task in part.tasks}
    fullest = max(parts, key=lambda part: len(_shard(part).tasks))
    unrun = first.metadata.config_location
    stops = [part.stopped_by for part in parts if part.stopped_by] + _gaps(parts, whole.keys() - found.keys())
    spent = [part.summary.spent for part in parts]
    run = Run(
        metadata=fullest.metadata.model_copy(deep=True),
        stopped_by=min(stops, key=lambda problem: problem.verdict != "fail", default=None),
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
        reference_notes=list(dict.fromkeys(note for part in parts for note in part.reference_notes)),
        server=next((part.server for part in parts if part.server), None),
        checks=first.checks,
        findings=first.findings,
        base=_base(parts),
        tasks=[
            found.get(task_id) or TaskResult(instance_id=task_id, fingerprint=fingerprint, location=unrun)
            for task_id, fingerprint in whole.items()
        ],
    )
    run.metadata.seconds = max(part.metadata.seconds for part in parts)
    run.metadata.config.budget_exceeded = any(part.metadata.config.budget_exceeded for part in parts)
    if run.stopped_by and run.stopped_by.kind == "interrupted":
        # It was a shard that was cancelled, and not the merge.
        run.stopped_by = run.stopped_by.model_copy(update={"kind": "infrastructure"})
    return conclude(run, reference, None if None in spent else sum(filter(None, spent)))


def _shard(part: Run) -> Shard:
    assert part.shard
    return part.shard


def _base(parts: Sequence[Run]) -> Run | None:
    """The first shard has run the checks. If any could not ask the base, the reference decides for all."""
    if (base := parts[0].base) is None:
        return None
    stops = (part.base.stopped_by for part in parts if part.base and part.base.stopped_by)
    return base.model_copy(update={"stopped_by": next(stops, None)})


def _require_one_run(parts: Sequence[Run]) -> None:
    index, times = Counter(_shard(part).index for part in parts).most_common(1)[0]
    if times > 1:
        raise UsageError(f"Shard {index} is given twice.")
    begun = [part for part in parts if _shard(part).tasks]
    aspects: dict[str, list[object]] = {
        "number of shards": [_shard(part).count for part in parts],
        "commit": [part.metadata.commit for part in parts],
        "tasks": [_shard(part).tasks for part in begun],
        "settings": [part.metadata.config.model_dump(exclude={"budget_exceeded"}) for part in begun],
    }
    for name, values in aspects.items():
        if any(value != values[0] for value in values):
            raise UsageError(f"These shards are not of one run: they differ in their {name}.")


def _gaps(parts: Sequence[Run], unrun: set[str]) -> list[Problem]:
    count = _shard(parts[0]).count
    missing = sorted(set(range(1, count + 1)) - {_shard(part).index for part in parts})
    if missing:
        listed = ", ".join(map(str, missing[:20]))
        title = f"{len(missing)} of {count} shards {'is' if len(missing) == 1 else 'are'} missing"
        return [
            Problem(kind="infrastructure", title=title, detail=f"There are no results for shard {listed}.")
        ]
    if unrun or any(_shard(part).reference != _shard(parts[0]).reference for part in parts):
        detail = "A new reference was stored while they were starting. Run all of them again."
        return [Problem(kind="infrastructure", title="The shards had different references", detail=detail)]
    return []

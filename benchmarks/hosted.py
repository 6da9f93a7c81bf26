"""How SWE-bench Verified's 500 tasks fit GitHub's hosted runners, in time and in disk.

A simulation: the split and the order of trials are the product's, and the rest is the assumptions below.

Usage: python benchmarks/hosted.py [--draws 20]
"""

import argparse
import heapq
import itertools
import math
import random
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Metadata, Run, TaskResult
from mcpbr_action.record.trial import ARMS, Slot, Trial
from mcpbr_action.run.metadata import TRIALS_IN_A_REFERENCE
from mcpbr_action.run.plan import planned_slots, split

TASKS = 500
SHARDS = (1, 5, 10, 20)
CONCURRENCY = 4
DEADLINE_HOURS = 5.75
DISK_GB, MARGIN_GB = 14, 1

# Log-normal, between tasks and between a task's trials. The cap is the agent's limit plus the tests'.
MEAN_SECONDS, SPREAD_OF_TASKS, SPREAD_OF_TRIALS, LONGEST_SECONDS = 245, 0.6, 0.4, 2400
START_SECONDS = 60.0
PULL_GB_A_SECOND = 0.05
# The runner image and Claude Code; and a running trial's copy of its repository, with what it writes.
FIXED_GB, TRIAL_GB = 1.4, 0.3
# Tasks with neighbouring ids are of one project and version, and share its dependencies.
ENVIRONMENTS = 40


@dataclass(frozen=True)
class Images:
    """The gigabytes of each layer, unpacked."""

    base: float
    environment: float
    own: float

    def layers(self, task_id: str) -> dict[str, float]:
        environment = int(task_id) * ENVIRONMENTS // TASKS
        return {"base": self.base, f"environment {environment}": self.environment, task_id: self.own}

    def size(self, task_ids: Iterable[str]) -> float:
        return sum({name: gb for task_id in task_ids for name, gb in self.layers(task_id).items()}.values())


# The first two add up to the totals that Epoch AI gives, 189 and 30 GiB.
SOURCES = {
    "official": Images(base=1.0, environment=2.0, own=0.244),
    "epoch": Images(base=0.7, environment=0.5, own=0.023),
    "unshared": Images(base=0, environment=0, own=4.0),
}
PLACE = Location(path="mcpbr.yaml")


@dataclass(frozen=True)
class Job:
    hours: float
    disk_in_use: float
    """At its fullest, counting only the images of unfinished tasks."""
    disk_if_nothing_went: float


def run_job(slots: Sequence[Slot], seconds: Sequence[float], images: Images) -> Job:
    """One shard.

    As in the product, an image is asked for when the task before it starts. Pulls take turns, and each waits
    until the images of finished tasks have made room for a whole image and a margin.
    """
    besides = FIXED_GB + CONCURRENCY * TRIAL_GB
    workers, asked, ready, peak = [START_SECONDS] * CONCURRENCY, START_SECONDS, 0.0, 0.0
    ends: dict[str, float] = {}
    for task_id, trials in itertools.groupby(zip(slots, seconds, strict=True), lambda each: each[0].task_id):
        room = DISK_GB - besides - images.size([task_id]) - MARGIN_GB
        now = max(asked, ready)
        while images.size(ends := {other: end for other, end in ends.items() if end > now}) > room:
            now = min(ends.values())
        needed = images.size([*ends, task_id])
        ready, peak = now + (needed - images.size(ends)) / PULL_GB_A_SECOND, max(peak, needed)
        asked = workers[0]
        for _, duration in trials:
            end = max(workers[0], ready) + duration
            heapq.heapreplace(workers, end)
            ends[task_id] = max(ends.get(task_id, 0), end)
    return Job(max(workers) / 3600, besides + peak, besides + images.size({slot.task_id for slot in slots}))


def draw(dice: random.Random, mean: float, spread: float) -> float:
    return min(dice.lognormvariate(math.log(mean) - spread**2 / 2, spread), LONGEST_SECONDS)


def one_draw(seed: int) -> dict[tuple[str, int, str], list[Job]]:
    dice = random.Random(seed)
    usual = {str(number): draw(dice, MEAN_SECONDS, SPREAD_OF_TASKS) for number in range(TASKS)}
    tasks = {task_id: TaskResult(instance_id=task_id, fingerprint="", location=PLACE) for task_id in usual}
    metadata = Metadata(timestamp=datetime.now(UTC), version="simulated", config_location=PLACE)
    reference = Run(metadata=metadata, tasks=list(tasks.values()))
    for slot in planned_slots(reference.tasks, ["mcp"], TRIALS_IN_A_REFERENCE):
        seconds = draw(dice, usual[slot.task_id], SPREAD_OF_TRIALS)
        tasks[slot.task_id].add(Trial(**vars(slot), outcome="passed", full_seconds=seconds))
    kinds = {
        "Both arms, once": (ARMS, 1, None),
        "The first reference": (ARMS, TRIALS_IN_A_REFERENCE, None),
        "A pull request, all live": (["mcp"], 1, reference),
    }
    jobs: dict[tuple[str, int, str], list[Job]] = {}
    for (kind, (arms, trials, earlier)), count in itertools.product(kinds.items(), SHARDS):
        for own in split(list(tasks), count, earlier):
            slots = planned_slots([tasks[task_id] for task_id in own], arms, trials)
            durations = [draw(dice, usual[slot.task_id], SPREAD_OF_TRIALS) for slot in slots]
            for source, images in SOURCES.items():
                jobs.setdefault((kind, count, source), []).append(run_job(slots, durations, images))
    return jobs


def print_table(title: str, rows: Mapping[str, Sequence[float]], limit: float, unit: str) -> None:
    print(f"| {title} |", " | ".join(f"{count} shard{'s' * (count > 1)}" for count in SHARDS), "|")
    print("|---" * (len(SHARDS) + 1) + "|")
    for name, values in rows.items():
        cells = (f"{value:,.1f} {unit}" + " (over)" * (value > limit) for value in values)
        print(f"| {name} |", " | ".join(cells), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=20)
    draws = [one_draw(seed) for seed in range(parser.parse_args().draws)]
    kinds = list(dict.fromkeys(kind for kind, _, _ in draws[0]))

    def worst(field: str, of_kinds: Sequence[str], source: str) -> list[float]:
        cases = list(itertools.product(draws, of_kinds))
        return [
            max(getattr(job, field) for jobs, kind in cases for job in jobs[kind, count, source])
            for count in SHARDS
        ]

    hours = {f"{kind}; {source}": worst("hours", [kind], source) for kind in kinds for source in SOURCES}
    print_table("The slowest job", hours, DEADLINE_HOURS, "h")
    disk = {f"In use; {source}": worst("disk_in_use", kinds, source) for source in SOURCES} | {
        f"If no image were removed; {source}": worst("disk_if_nothing_went", kinds, source)
        for source in SOURCES
    }
    print_table("The fullest disk", disk, DISK_GB, "GB")


if __name__ == "__main__":
    main()

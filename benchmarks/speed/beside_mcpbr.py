"""The rows that compare whole runs, and `--help`, with mcpbr's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.speed import toy
from benchmarks.speed.floor import time_the_floor
from benchmarks.speed.measuring import PRODUCT, Row, faster, medians, require, say, seconds, timed
from benchmarks.speed.rig import BUGS, Rig
from mcpbr_action.demo.scripted_model import ScriptedModel

REPEATS = 3
PULL_REQUEST = 20


def live(rig: Rig, scratch: Path, with_peer: bool) -> Iterator[Row]:
    root, trials = toy.create(scratch / "live", rig, BUGS), 2 * BUGS
    say(f"Ours and the floor, {BUGS} tasks, {REPEATS} times each")
    with ScriptedModel(toy.policy) as model:
        ours, floor = medians(
            REPEATS,
            lambda: toy.time_ours(root, model, BUGS, "live"),
            lambda: time_the_floor(rig, BUGS, model),
        )
    peer = rig.time_the_peer(BUGS) if with_peer else None

    def overhead(total: float) -> str:
        return f"{(total - floor) / trials:.2f} s"

    row = faster("Six tasks, both arms, Claude Code, concurrency 4", ours, peer, 6)
    if peer:
        row = replace(
            row, result=f"{row.result}; over the floor, {overhead(ours)} a trial against {overhead(peer)}"
        )
    yield row
    yield _against_the_floor("The same, against the floor", ours, floor)


def _against_the_floor(measure: str, ours: float, floor: float) -> Row:
    result = f"{ours / floor:.2f}x; {seconds(ours - floor)} more in all"
    return Row(measure, seconds(ours), f"floor: {seconds(floor)}", result, "", None)


def replayed(rig: Rig, scratch: Path, with_peer: bool) -> Iterator[Row]:
    root = toy.create(scratch / "replayed", rig, PULL_REQUEST)
    say(f"Ours, {PULL_REQUEST} tasks: the reference, then its replay")
    with ScriptedModel(toy.policy) as model:
        reference = toy.time_ours(root, model, PULL_REQUEST, "reference")
        floor = time_the_floor(rig, PULL_REQUEST, model)
        model.requests.clear()
        ours = toy.time_ours(root, model, PULL_REQUEST, "replay", "--baseline-results=reference")
        require(not model.requests, "the replay called the model")
    yield _against_the_floor(f"{PULL_REQUEST} tasks, both arms, against the floor", reference, floor)
    peer = rig.time_the_peer(PULL_REQUEST) if with_peer else None
    row = faster(f"A fully replayed pull request, {PULL_REQUEST} tasks", ours, peer, 20)
    yield replace(row, ours=f"{row.ours}, or {ours / PULL_REQUEST:.2f} s a task")


def help_text(rig: Rig, scratch: Path, with_peer: bool) -> Iterator[Row]:
    commands = [PRODUCT, *([rig.peer] if with_peer else [])]
    home = {"HOME": str(scratch)}
    sides = (
        lambda command=command: timed([command, "--help"], scratch, home).seconds for command in commands
    )
    ours, *peer = medians(5, *sides)
    yield faster("`--help`", ours, peer[0] if peer else None, 5)

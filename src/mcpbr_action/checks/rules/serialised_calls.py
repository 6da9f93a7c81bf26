from itertools import pairwise

from mcpbr_action.checks.exchanges import live, loads
from mcpbr_action.checks.observations import Burst, Load
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.thresholds import NARROW, QUEUE_SECONDS


@rule(
    "performance",
    "warning",
    live=True,
    why="Agents send calls in parallel, and one slow call holds up all the others.",
    fix="Do not block the event loop or hold one lock for a whole call: await, or use a thread.",
)
def check(seen: Observations) -> Hits:
    """Slow calls that are sent together and answered one at a time."""
    for load in loads(seen):
        alone = min(load.latencies)
        bursts = [burst for burst in load.bursts if burst.width == NARROW and not burst.failure]
        work = _work(load)
        slow = _on_a_quiet_machine(alone, work, live(seen).crowding) >= QUEUE_SECONDS
        waits = work is not None and work < alone / 2
        queued = (
            _are_spaced(burst, alone) or (_add_up(burst, alone) and (waits or _are_bunched(burst, alone)))
            for burst in bursts
        )
        if slow and len(bursts) > 1 and all(queued):
            times = ", ".join(f"{seconds:.2f}" for seconds in bursts[0].finished)
            evidence = f"One call takes {alone:.2f} s. {NARROW} sent together ended after {times} s."
            yield Hit("Calls that are sent together run one at a time.", load.tool, evidence)


def _work(load: Load) -> float | None:
    """The processor time of one call, if it could be seen."""
    if len(load.resource_use) < 2:
        return None
    first, last = load.resource_use[0], load.resource_use[-1]
    return (last.processor_seconds - first.processor_seconds) / (last.calls - first.calls)


def _on_a_quiet_machine(alone: float, work: float | None, crowding: float) -> float:
    """A call's time without the stretch, so that a quick tool is not blamed for a busy machine."""
    if work is None:
        return alone
    # Processor time is counted in hundredths of a second, and more stretch would only magnify that error.
    return min(alone, max(work, alone - work * (min(crowding, 6) - 1)))


def _are_spaced(burst: Burst, alone: float) -> bool:
    """A busy machine delays all the replies. Only a queue spaces each by a whole call."""
    return all(later - earlier > 0.6 * alone for earlier, later in pairwise([0, *burst.finished]))


def _are_bunched(burst: Burst, alone: float) -> bool:
    """Calls that share a processor add up too, but they neither end in one instant nor a whole call apart."""
    gaps = (later - earlier for earlier, later in pairwise(burst.finished))
    return all(gap < 0.001 or gap > 0.6 * alone for gap in gaps)


def _add_up(burst: Burst, alone: float) -> bool:
    """A blocked event loop also holds back its finished replies, so they come in bunches."""
    return 0.9 < burst.finished[-1] / (burst.width * alone) < 1.5

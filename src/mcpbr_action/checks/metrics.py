"""The figures that are reported beside the findings."""

import math
from collections import Counter, defaultdict

from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.observations import Live, Observations
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.record.trial import Tally

NO_TOOL = "(none)"


def figures(seen: Observations) -> dict[str, float]:
    tools = parsed(seen).tools
    found: dict[str, float] = {"tools": len(tools), "tool_tokens": sum(tool.tokens for tool in tools)}
    if seen.live:
        found |= live_metrics(seen.live)
    choices = seen.selection.choices if seen.selection else []
    if meant := [choice.chosen == choice.meant for choice in choices if choice.meant]:
        found["selection_accuracy"] = round(sum(meant) / len(meant), 3)
    if unrelated := [choice.chosen is not None for choice in choices if not choice.meant]:
        found["over_triggering"] = round(sum(unrelated) / len(unrelated), 3)
    if seen.selection and len(seen.selection.by_model) > 1:
        answers = defaultdict(list)
        for choice in choices:
            answers[choice.request, choice.meant].append(choice.chosen)
        if alike := [
            len(set(chosen)) == 1 for (_, meant), chosen in answers.items() if meant and len(chosen) > 1
        ]:
            found["selection_agreement"] = round(sum(alike) / len(alike), 3)
    return found


def panel(seen: Observations) -> dict[str, dict[str, Tally]]:
    by_model = seen.selection.by_model if seen.selection else {}
    rows: defaultdict[str, dict[str, Tally]] = defaultdict(dict)
    for model, choices in by_model.items() if len(by_model) > 1 else ():
        for choice in choices:
            tally = rows[choice.meant or NO_TOOL].setdefault(model, Tally())
            tally.passed, tally.total = tally.passed + (choice.chosen == choice.meant), tally.total + 1
    return dict(rows)


def confusion(seen: Observations) -> dict[str, dict[str, int]]:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for choice in seen.selection.choices if seen.selection else ():
        rows[choice.meant or NO_TOOL][choice.chosen or NO_TOOL] += 1
    return {meant: dict(row) for meant, row in rows.items()}


def live_metrics(live: Live) -> dict[str, float]:
    """A figure that was not measured is absent."""
    valid = [call for call in live.calls if call.purpose == "valid"]
    found: dict[str, float] = {
        "startup_ms": round(live.startup_seconds * 1000),
        "tools_called": len({call.tool for call in valid}),
        "tools_succeeded": len({call.tool for call in valid if worked(call.exchange)}),
    }
    if live.swept:
        found["sweep_ms"] = round(live.swept.seconds * 1000)
    if latencies := sorted(seconds for load in live.loads for seconds in load.latencies):
        found["latency_samples"] = len(latencies)
        for rank in (50, 95, 99):
            found[f"p{rank}_ms"] = round(latencies[math.ceil(rank * len(latencies) / 100) - 1] * 1000, 2)
        bursts = [burst for load in live.loads for burst in load.bursts]
        failed_at = min((burst.width for burst in bursts if burst.failure), default=math.inf)
        found["stable_concurrency"] = max((b.width for b in bursts if b.width < failed_at), default=1)
    return found

"""The figures that are reported beside the findings."""

from collections import Counter, defaultdict

from mcpbr_action.checks.catalog import catalog
from mcpbr_action.checks.measures import live_metrics
from mcpbr_action.core.observations import Observations

NO_TOOL = "(none)"


def figures(seen: Observations) -> dict[str, float]:
    tools = catalog(seen).tools
    found: dict[str, float] = {"tools": len(tools), "tool_tokens": sum(tool.tokens for tool in tools)}
    if seen.live:
        found |= live_metrics(seen.live)
    choices = seen.selection.choices if seen.selection else []
    if meant := [choice.chosen == choice.meant for choice in choices if choice.meant]:
        found["selection_accuracy"] = round(sum(meant) / len(meant), 3)
    if unrelated := [choice.chosen is not None for choice in choices if not choice.meant]:
        found["over_triggering"] = round(sum(unrelated) / len(unrelated), 3)
    return found


def confusion(seen: Observations) -> dict[str, dict[str, int]]:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for choice in seen.selection.choices if seen.selection else ():
        rows[choice.meant or NO_TOOL][choice.chosen or NO_TOOL] += 1
    return {meant: dict(row) for meant, row in rows.items()}

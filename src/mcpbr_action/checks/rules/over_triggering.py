from collections import Counter

from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.text import plural


@rule(
    "legibility",
    "warning",
    why="Needless calls cost time and tokens, and may have effects.",
    fix="Narrow the description to the requests that the tool is for.",
)
def check(seen: Observations) -> Hits:
    """With `checks.model`: a tool that the model calls for small talk. One call a model is a note."""
    if seen.selection is None:
        raise NotMeasured("no model was asked")
    needless = [choice for choice in seen.selection.choices if choice.chosen and not choice.meant]
    panel = len(seen.selection.by_model)
    who = "A model" if panel > 1 else "The model"
    for tool, count in Counter(choice.chosen for choice in needless).items():
        requests = dict.fromkeys(choice.request for choice in needless if choice.chosen == tool)
        yield Hit(
            f"{who} called it for {plural(len(requests), 'request')} that needed no tool.",
            tool,
            "\n".join(requests),
            severity="warning" if count > panel else "note",
        )

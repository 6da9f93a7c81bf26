from collections import Counter

from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.util.text import plural


@rule(
    "legibility",
    "warning",
    why="A model that read the descriptions did not pick the tool for requests written for it.",
    fix="Say in the description which requests the tool is for, and how it differs from the one "
    "that was chosen.",
)
def check(seen: Observations) -> Hits:
    """With `checks.model`: a tool that the model passes over for most of the requests meant for it."""
    if seen.selection is None:
        raise NotMeasured("no model was asked")
    for tool in dict.fromkeys(choice.meant for choice in seen.selection.choices if choice.meant):
        asked = [choice for choice in seen.selection.choices if choice.meant == tool]
        missed = [choice for choice in asked if choice.chosen != tool]
        if 2 * len(missed) > len(asked):
            rival = Counter(choice.chosen for choice in missed).most_common(1)[0][0]
            rewrite = seen.selection.rewrites.get(tool)
            yield Hit(
                f"The model passed it over in {len(missed)} of {plural(len(asked), 'request')}, "
                f"mostly for {f'`{rival}`' if rival else 'no tool'}.",
                tool,
                "\n".join(f"{choice.request} -> {choice.chosen or 'no tool'}" for choice in missed),
                fix=f'The model proposes this description: "{rewrite}"' if rewrite else None,
            )

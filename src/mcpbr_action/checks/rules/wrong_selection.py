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
    """With `checks.model`: a tool that a model passes over for most of the requests meant for it.

    If only half of a panel or less does so, it is a note.
    """
    if seen.selection is None:
        raise NotMeasured("no model was asked")
    by_model = seen.selection.by_model
    for tool in dict.fromkeys(choice.meant for choice in seen.selection.choices if choice.meant):
        asked = [choice for choice in seen.selection.choices if choice.meant == tool]
        missed = [choice for choice in asked if choice.chosen != tool]
        put, lost = (Counter(choice.model for choice in each) for each in (asked, missed))
        if not (failing := [model for model in lost if 2 * lost[model] > put[model]]):
            continue
        rival = Counter(choice.chosen for choice in missed).most_common(1)[0][0]
        rewrite = seen.selection.rewrites.get(tool)
        who = "The model"
        if len(by_model) > 1:
            who = f"{len(failing)} of {plural(len(put), 'model')} ({', '.join(failing)})"
        yield Hit(
            f"{who} passed it over in {sum(lost[model] for model in failing)} of "
            f"{plural(sum(put[model] for model in failing), 'request')}, "
            f"mostly for {f'`{rival}`' if rival else 'no tool'}.",
            tool,
            "\n".join(
                dict.fromkeys(f"{choice.request} -> {choice.chosen or 'no tool'}" for choice in missed)
            ),
            severity="warning" if 2 * len(failing) > len(put) else "note",
            fix=f'The model proposes this description: "{rewrite}"' if rewrite else None,
        )

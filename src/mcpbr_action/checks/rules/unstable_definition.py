from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.observations import Start
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.checks.unstable_parts import WHOLE_TOOL, differing
from mcpbr_action.util.json_data import Json, as_object, compact_json
from mcpbr_action.util.text import clip, first_few, map_text

_NAMED = 3


@rule(
    "contract",
    "warning",
    live=True,
    why="Each start empties the model's prompt cache, and a real change there is lost in the noise.",
    fix="Sort what is built from a set or a map, and leave times, ids and random values out of definitions.",
)
def check(seen: Observations) -> Hits:
    """A tool's definition, or the server's instructions, that differs between two starts of one build."""
    if len(live(seen).starts) < 2:
        raise NotMeasured("the tools were listed after only one start")
    first, *later = map(_without_the_folder, live(seen).starts)
    for other in later:
        for name, parts in differing(first, other).items():
            evidence = "\n".join(clip(compact_json(each.get(name)), 900) for each in (first, other))
            yield Hit(_message(name, parts), name or None, evidence)


def _without_the_folder(start: Start) -> Json:
    """Each start is given another scratch folder, which is not the server's doing."""
    folder = start.workdir or "{workdir}"
    return as_object(map_text(start.definitions, lambda text: text.replace(folder, "{workdir}")))


def _message(name: str, parts: list[str]) -> str:
    if not name:
        return "The server's `instructions` differ between two starts."
    if WHOLE_TOOL in parts:
        return "It is listed after one start and not after another."
    places = [part.removesuffix("#order").removesuffix("#numbers").strip("/") for part in parts]
    named = first_few([f"`{place}`" for place in places], _NAMED)
    return f"Its definition differs between two starts, at {named}."

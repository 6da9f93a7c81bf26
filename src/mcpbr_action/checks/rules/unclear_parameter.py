import re
from collections import Counter

from mcpbr_action.checks import schemas, words
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.json_schema import types_of
from mcpbr_action.util.text import plural

_CRYPTIC = re.compile(
    r"(?:arg|param|p|opt|val|var|input|field|flag|x|data|str)_?\d+|[a-z]\d?"
    r"|arg|args|kwargs|param|params|opt|opts|options|val|flag|flags|data|obj|payload|thing"
    r"|stuff|tmp|foo|bar|cfg"
)
_SELF_EXPLAINING = {"description", "enum", "const", "$ref", "properties", "format", "examples", "pattern"}
_MANY = 5
_TYPING = {"type", "anyOf", "oneOf", "allOf"}


@rule(
    "legibility",
    "warning",
    why="The agent has to guess what to send.",
    fix="Give each parameter a type and a `description` with its meaning, its format and an example.",
)
def check(seen: Observations) -> Hits:
    """A parameter with no description and no type or a cryptic name, or five with none in one tool, ids
    and switches aside. Other parameters that nothing describes make one note."""
    others: dict[str, list[str]] = {}
    for tool in definitions(seen):
        bare = [
            name
            for name, node in tool.parameters.items()
            if not (_is_explained(node) or _is_mentioned(tool, name))
        ]
        unclear = [name for name in bare if _is_unclear(name, tool.parameters[name])]
        for name in unclear:
            node = tool.parameters[name]
            lack = "its name does not explain it" if node.keys() & _TYPING else "no type"
            message = f"The parameter `{name}` has no description, and {lack}."
            yield Hit(message, tool.name, compact_json({name: node}), name)
        rest = [name for name in bare if name not in unclear]
        if sum(not _is_plain(name, tool.parameters[name]) for name in rest) >= _MANY:
            yield Hit(f"{len(rest):,} of its parameters have no description.", tool.name, ", ".join(rest))
        elif rest:
            others[tool.name] = rest
    if others:
        names = Counter(name for rest in others.values() for name in rest)
        yield Hit(
            f"No description for {plural(names.total(), 'parameter')} in {plural(len(others), 'tool')}, "
            f"such as `{names.most_common(1)[0][0]}`.",
            evidence="\n".join(f"{tool}: {', '.join(rest)}" for tool, rest in others.items()),
            severity="note",
        )


def _is_plain(name: str, node: Json) -> bool:
    return node.get("type") == "boolean" or words.split(name)[-1:] in (["id"], ["ids"])


def _is_explained(node: Json) -> bool:
    if node.get("additionalProperties") is False:
        return True
    return any(part.get(key) for _, part in schemas.walk(node) for key in _SELF_EXPLAINING)


def _is_mentioned(tool: Definition, name: str) -> bool:
    """A single letter needs quotes or a colon, as `a` is in most sentences."""
    forms = (f"`{name}`", f"'{name}'", f" {name}:", f" {name} (")
    if any(form in tool.description for form in forms):
        return True
    return len(name) > 1 and set(words.meaning(name)) <= set(tool.meaning)


def _is_unclear(name: str, node: Json) -> bool:
    # The operands of arithmetic and coordinates go by single letters, and a query by `q`.
    customary = name == "q" or (name in set("abknxyz") and {"number", "integer"} & set(types_of(node)))
    return not node.keys() & _TYPING or bool(_CRYPTIC.fullmatch(name) and not customary)

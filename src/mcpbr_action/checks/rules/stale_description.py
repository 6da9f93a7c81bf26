import re
from collections.abc import Sequence

from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.checks.words import word_set
from mcpbr_action.util.json_data import Json, compact_json, is_number, mapping_at, text_at

_NAME = r"[`'\"]?([a-z][a-z0-9]*(?:_[a-z0-9]+)+)(?:\(\))?[`'\"]?"
_PARAMETER = re.compile(r"[`'\"](\w+)[`'\"] (?:parameter|argument)\b|\b(?:parameter|argument) `(\w+)`")
# "The read_file tool of your filesystem server" is another server's.
_TOOL = re.compile(
    rf"\b(?:[Cc]all|[Uu]se|[Rr]un) {_NAME} (?:first|before)\b"
    rf"|\bthe {_NAME} tool\b(?! (?:of|from|in|on|provided)\b)"
)
_CALLED = re.compile(r"(?<![\w.])([a-z][a-z0-9]*(?:_[a-z0-9]+)+)(?:`|\()")
_VERBS = word_set("get list search find read create add update set delete remove manage run send")
_DEFAULT = re.compile(r"\bdefault(?:s to| is|:) (-?\d+(?:\.\d+)?)(?:[.)]*$|[.);] )", re.IGNORECASE)
_OPTIONAL = re.compile(r"\(?optional\b[.:,) ]|.*\(optional\)", re.IGNORECASE)


@rule(
    "legibility",
    "warning",
    why="The agent believes the description, and its call is refused or does something else.",
    fix="Bring the description up to date with the schema and the tool list.",
)
def check(seen: Observations) -> Hits:
    """A description that names a parameter or a tool that does not exist, gives another default than
    the schema, or calls a required parameter optional. Also `instructions` that name a missing tool."""
    tools = definitions(seen)
    known = {tool.name for tool in tools} | {
        name for tool in tools for _, node in tool.nodes for name in mapping_at(node, "properties")
    }
    yield from _in_instructions(seen.instructions, tools, known)
    for tool in tools:
        for kind, pattern, cues in (
            ("parameter", _PARAMETER, ("parameter", "argument")),
            ("tool", _TOOL, ("_",)),
        ):
            for found in pattern.finditer(tool.description) if any(map(tool.description.count, cues)) else ():
                if (name := found[1] or found[2]) not in known:
                    yield Hit(
                        f"Its description names the {kind} `{name}`, which does not exist.",
                        tool.name,
                        found[0],
                        name,
                    )
        for name, node in tool.parameters.items():
            yield from _contradictions(tool, name, node)


def _in_instructions(text: str, tools: Sequence[Definition], known: set[str]) -> Hits:
    """A name counts as a tool's if the text says so, or it is code that begins with a verb."""
    named = [found[1] or found[2] for found in _TOOL.finditer(text)]
    named += [name for name in _CALLED.findall(text) if name.partition("_")[0] in _VERBS]
    if unknown := [name for name in dict.fromkeys(named) if name not in known]:
        # A tool may offer it as a choice, or be the way to reach it.
        offered = " ".join(f"{tool.name} {compact_json(tool.raw)}" for tool in tools)
        for name in (each for each in unknown if each not in offered):
            message = f"The server's `instructions` name the tool `{name}`, which does not exist."
            yield Hit(message, None, name, name)


def _contradictions(tool: Definition, name: str, node: Json) -> Hits:
    text, default = text_at(node, "description"), node.get("default")
    if is_number(default) and (found := _DEFAULT.search(text)) and float(found[1]) != default:
        message = f"The default of `{name}` is {default} in the schema and {found[1]} in its description."
        yield Hit(message, tool.name, compact_json(node), name)
    elif name in tool.required and "null" not in compact_json(node) and _OPTIONAL.match(text):
        yield Hit(f"`{name}` is required, but is described as optional.", tool.name, text, name)

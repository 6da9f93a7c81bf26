"""Everything in a list of tools that some client minds, by the rule that reports it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from mcpbr_action.checks.clients import malformed, names, schema_traits
from mcpbr_action.checks.clients.objections import objections
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.definitions import Definition, definitions
from mcpbr_action.checks.rule import Hit, Hits, Observations
from mcpbr_action.util.json_data import compact_json, text_at

Search = Callable[[str, Sequence[Definition]], Iterable[Hit]]
"""Takes the server's name and its tools."""
OUTPUT_RULE = "client-rejects-output-schema"
NULL_RULE = "client-rejects-null"
UNSTORED_RULES = (OUTPUT_RULE, NULL_RULE)
"""They are about what a run's record does not keep of a tool."""


def server_name(seen: Observations) -> str:
    return names.likely_name(seen.server_name, text_at(seen.server_info, "name"))


def client_hits(rule: str, seen: Observations) -> Iterable[Hit]:
    return SEARCHES[rule](server_name(seen), definitions(seen))


def _in_each(
    search: Callable[[Definition], Hits],
    in_all: Callable[[Sequence[Definition]], Iterable[Hit]] = lambda _: (),
) -> Search:
    def in_every_tool(_: str, tools: Sequence[Definition]) -> Hits:
        for tool in tools:
            yield from search(tool)
        yield from in_all(tools)

    return in_every_tool


def _long_description(tool: Definition) -> Hits:
    if minded := objections(Trait.LONG_DESCRIPTION, size=len(tool.description)):
        limit = min(rule.limit or 0 for _, rule in minded)
        message = f"Its description has {len(tool.description):,} characters, and the limit is {limit:,}."
        yield Hit(message, tool.name, f"Lost from here: {tool.description[limit:]}", objections=minded)


def _missing_description(tool: Definition) -> Hits:
    if not tool.description.strip():
        given = tool.raw.get("description")
        minded = objections(Trait.EMPTY_DESCRIPTION) if given == "" else ()
        evidence = compact_json({"description": given})
        yield Hit("It has no description.", tool.name, evidence, objections=minded, general=True)


def _too_many(_: str, tools: Sequence[Definition]) -> Hits:
    """One for each limit, so that passing a further one is new."""
    minded = sorted(objections(Trait.MANY_TOOLS, size=len(tools)), key=lambda each: each[1].limit or 0)
    for limit, group in groupby(minded, lambda each: each[1].limit):
        message = f"The server lists {len(tools):,} tools, which is more than {limit:,}."
        yield Hit(message, evidence=f"{len(tools):,} tools", subject=str(limit), objections=tuple(group))


SEARCHES: dict[str, Search] = {
    "long-name": lambda server, tools: names.long_names(server, [tool.name for tool in tools]),
    "illegal-name": lambda _, tools: names.odd_names([tool.name for tool in tools]),
    "duplicate-name": lambda server, tools: names.duplicate_names(server, [tool.name for tool in tools]),
    "too-many-tools": _too_many,
    "long-description": _in_each(_long_description),
    "missing-description": _in_each(_missing_description),
    "malformed-tool": _in_each(malformed.mistyped_fields),
    NULL_RULE: _in_each(malformed.null_fields),
    "invalid-schema": _in_each(schema_traits.invalid_input),
    "api-rejects-schema": _in_each(schema_traits.refused_inputs, schema_traits.named_dialects),
    "client-alters-schema": _in_each(schema_traits.altered_input, schema_traits.unsaid_constraints),
    OUTPUT_RULE: _in_each(schema_traits.refused_output),
}

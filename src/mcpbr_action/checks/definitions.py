"""The tool definitions, parsed once for all the rules that read them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from mcpbr_action.checks import schemas, words
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.output_changes import output_fields
from mcpbr_action.checks.rule import NotMeasured
from mcpbr_action.record.check_report import Fields
from mcpbr_action.record.server_info import ServerInfo, Tool, annotations_of
from mcpbr_action.util.caching import once_for_each
from mcpbr_action.util.json_data import Json, mapping_at, text_at
from mcpbr_action.util.json_schema import required_of

LARGEST_READ_TOKENS = 50_000
"""A larger definition is an error in itself, and would keep the other rules busy for minutes."""
# Most schemas name one, and any address sets off the slowest patterns.
_DIALECT = re.compile(r"https?://json-schema\.org/draft[-/][\d-]+/schema#?")


@dataclass(frozen=True)
class Definition:
    """A tool with a name. Whatever else is malformed reads as absent, and one rule reports it."""

    name: str
    raw: Json

    @cached_property
    def description(self) -> str:
        return text_at(self.raw, "description")

    @cached_property
    def schema(self) -> Json:
        return mapping_at(self.raw, "inputSchema")

    @cached_property
    def parameters(self) -> dict[str, Json]:
        given = mapping_at(self.schema, "properties")
        return {name: mapping_at(given, name) for name in given}

    @cached_property
    def required(self) -> list[str]:
        return required_of(self.schema)

    @cached_property
    def nodes(self) -> list[tuple[str, Json]]:
        """Every part of the input schema, with its path."""
        return list(schemas.walk(self.schema))

    @cached_property
    def used_nodes(self) -> list[tuple[str, Json]]:
        """The same, without the definitions that nothing refers to."""
        used = schemas.without_unused(self.schema)
        return self.nodes if used is self.schema else list(schemas.walk(used))

    @cached_property
    def dialect(self) -> str:
        return schemas.dialect_of(self.schema)

    @cached_property
    def complaint(self) -> tuple[str, str] | None:
        """Where and how the input schema breaks its dialect."""
        return schemas.complaint(self.schema, self.dialect)

    @cached_property
    def tokens(self) -> int:
        return self.tool.tokens

    @cached_property
    def meaning(self) -> tuple[str, ...]:
        return words.meaning(self.description)

    @cached_property
    def name_meaning(self) -> tuple[str, ...]:
        return words.meaning(self.name)

    @cached_property
    def tool(self) -> Tool:
        return tool_of(self.raw)

    def schemas(self) -> Iterator[tuple[str, Json]]:
        """The input schema and the output schema, by key, where they are objects."""
        return (
            (key, found) for key in ("inputSchema", "outputSchema") if (found := mapping_at(self.raw, key))
        )


@dataclass(frozen=True)
class Passage:
    """All the text of one thing that reaches the agent."""

    tool: str | None
    owner: str
    """As the subject of a sentence."""
    text: str


class Definitions:
    def __init__(self, seen: Observations) -> None:
        self.tools = [Definition(name, raw) for raw in seen.tools if (name := text_at(raw, "name"))]
        self.readable = [tool for tool in self.tools if tool.tokens <= LARGEST_READ_TOKENS]
        self.passages = [
            Passage(tool.name, "The definition", _all_text([tool.raw, *_defaults(tool)]))
            for tool in self.readable
        ]
        self.passages.append(Passage(None, "The server's `instructions`", seen.instructions))
        for kind, listed in (
            ("prompt", seen.prompts),
            ("resource", seen.resources + seen.resource_templates),
        ):
            self.passages += [
                Passage(None, f"The {kind} `{text_at(raw, 'name')}`", _all_text(raw)) for raw in listed
            ]


def tool_of(raw: Json) -> Tool:
    """A definition as it was sent, with whatever is malformed left out."""
    return Tool.model_construct(
        name=text_at(raw, "name"),
        description=text_at(raw, "description"),
        input_schema=mapping_at(raw, "inputSchema"),
        annotations=annotations_of(raw),
    )


@once_for_each
def parsed(seen: Observations) -> Definitions:
    return Definitions(seen)


def definitions(seen: Observations) -> list[Definition]:
    """Raises NotMeasured if there are none, so that an empty list earns no grade."""
    if not parsed(seen).readable:
        raise NotMeasured("every tool is too large to read" if parsed(seen).tools else "no tool was listed")
    return parsed(seen).readable


def passages(seen: Observations) -> list[Passage]:
    if not any(passage.text for passage in parsed(seen).passages):
        raise NotMeasured("nothing was listed")
    return parsed(seen).passages


def server_info(seen: Observations) -> ServerInfo:
    """What an agent would be shown."""
    return ServerInfo(
        name=text_at(seen.server_info, "name"),
        version=text_at(seen.server_info, "version"),
        protocol_version=seen.protocol_version,
        instructions=seen.instructions,
        tools=[each.tool for each in parsed(seen).tools],
    )


def outputs(seen: Observations) -> dict[str, Fields]:
    found = {tool.name: output_fields(mapping_at(tool.raw, "outputSchema")) for tool in parsed(seen).tools}
    return {name: fields for name, fields in found.items() if fields is not None and not seen.abridged}


def _defaults(tool: Definition) -> list[str]:
    """Beside their names, which alone tell that one is a password."""
    return [
        f"{name}: {value}" for name, node in tool.parameters.items() if (value := text_at(node, "default"))
    ]


def _all_text(data: Any) -> str:
    found: dict[str, None] = {}
    waiting = [data]
    for value in waiting:
        if isinstance(value, str) and not _DIALECT.fullmatch(value):
            found[value] = None
        elif isinstance(value, dict):
            # Icons are pictures for people, often large and inline.
            waiting += [part for pair in value.items() if pair[0] != "icons" for part in pair]
        elif isinstance(value, list):
            waiting += value
    # The stop keeps a pattern from matching across two fields.
    return " .\n".join(found)

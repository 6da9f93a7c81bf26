"""What a client's profile is made of."""

import re
from collections.abc import Callable
from enum import Enum
from typing import Literal, NamedTuple

from mcpbr_action.record.clients import Effect
from mcpbr_action.util.json_data import Json


class Trait(Enum):
    """Something about a server that a client may mind. The value is the manual's text."""

    LONG_NAME = "A name, with its prefix, of more than {limit} characters"
    ODD_NAME = "A name with a character that is replaced"
    COLLIDING_NAMES = "Two names that are the same as sent"
    REPEATED_NAME = "Two tools with the very same name"
    MANY_TOOLS = "More than {limit} tools"
    LONG_DESCRIPTION = "A description of more than {limit} characters"
    EMPTY_DESCRIPTION = "An empty description"
    LONG_INSTRUCTIONS = "Server instructions of more than {limit} characters"
    NULL_FIELD = "A `description`, `title`, `annotations` or hint that is `null`"
    MISTYPED_FIELD = "A `description`, `title`, `annotations` or hint of the wrong JSON type"
    NO_SCHEMA = "No input schema"
    MISTYPED_TOP = "`properties` or `required` at the top level that is `null` or of the wrong JSON type"
    MISTYPED_KEYWORD = "A keyword for structure or description whose value has the wrong JSON type"
    ROOT_NOT_OBJECT = "An input schema whose `type` is not `object`"
    ROOT_UNION = "`anyOf`, `oneOf` or `allOf` at the top level"
    ROOT_CHOICE = "`enum`, `const` or `not` at the top level"
    ROOT_CONDITION = "`if` or `not` at the top level"
    NO_PROPERTIES = "No `properties` at the top level"
    ONLY_ADDITIONAL = "Only `additionalProperties` at the top level"
    ODD_PARAMETER_NAME = "A parameter name that is not 1 to 64 letters, digits, `_`, `-` and `.`"
    BOOLEAN_PARAMETER = "A parameter whose schema is `true` or `false`"
    UNTYPED = "A property with no type"
    NO_ITEMS = "An array with no `items`"
    NO_ITEMS_IN_PLACE = "An array with no `items`, outside `$defs`"
    LIST_OF_ITEMS = "A list in `items`"
    EMPTY_CHOICE = "An empty string in an `enum`"
    CHOICE_NOT_TEXT = "A number or a boolean in an `enum`"
    UNTYPED_CHOICE = "An `enum` of numbers or booleans with no `type`"
    LOOKAROUND = "Lookahead or lookbehind in a `pattern`"
    REQUIRED_LOOP = "A `$ref` loop of required properties"
    INVALID = "A schema that is valid neither in its own dialect nor as draft-07"
    NOT_2020 = "A schema that is not valid as draft 2020-12"
    NOT_2020_UNDECLARED = "A schema that is not valid as draft 2020-12, and names no other dialect"
    NAMES_2020 = "A `$schema` that names draft 2020-12"
    CONSTRAINTS = "Defaults, bounds, patterns and formats"
    LARGE_SCHEMA = "A schema of more than {limit} bytes as sent"
    OUTPUT_NOT_SCHEMA = "An `outputSchema` of the wrong JSON type"
    OUTPUT_NOT_OBJECT = "An output schema whose `type` is not `object`"
    BOOLEAN_OUTPUT = "An output property whose schema is `true` or `false`"
    MISTYPED_OUTPUT = (
        "`properties` or `required` of an output schema that is `null` or of the wrong JSON type"
    )
    LARGE_RESULT = "A result of more than {limit} characters"
    RESULT_OF_MANY_BYTES = "A result of more than {limit} bytes"
    RESULT_OF_MANY_LINES = "A result of more than {limit} lines"
    RESULT_OF_MANY_TOKENS = "A result of more than {limit} tokens"
    EMPTY_STRUCTURE = "Empty `structuredContent` beside a text"
    STRUCTURE_ALONE = "`structuredContent` with no text"


class Source(NamedTuple):
    known: Literal["observed", "published", "reported", "hearsay"]
    """The client was run; its maker's code or manual says so; unrelated reports quote the same refusal;
    or anything less, which includes what may have been mended since."""
    date: str
    """Of the source, or else of the day when it was read."""
    where: str


class ClientRule(NamedTuple):
    trait: Trait
    effect: Literal["request", "server", "tool", "altered"]
    source: Source
    how: str = ""
    """What the client does, where the effect does not say enough. It follows "it"."""
    limit: int | None = None

    @property
    def outcome(self) -> Effect:
        """Hearsay is never counted as a loss."""
        return "unconfirmed" if self.source.known == "hearsay" and self.effect != "altered" else self.effect


class Naming(NamedTuple):
    form: str
    """With `{server}` and `{tool}`."""
    odd: str = r"[^A-Za-z0-9_-]"
    """The characters that are replaced."""
    filler: str = "_"
    shorten: Callable[[str], str] | None = None
    """Of a name that is too long."""
    keeps: Literal["first", "last", "both"] = "both"
    """Of two tools with one name."""

    def full(self, server: str, tool: str) -> str:
        return re.sub(self.odd, self.filler, self.form.format(server=server, tool=tool))


class Rewrite(NamedTuple):
    does: str
    """It follows "it"."""
    apply: Callable[[Json], Json]
    """From an input schema to another. It leaves the given one as it is."""
    exact: bool = True
    """False if the client also adds words of its own, which are not reproduced."""


class Profile(NamedTuple):
    title: str
    naming: Naming
    rules: tuple[ClientRule, ...]
    rewrites: tuple[Rewrite, ...] = ()

    def rule(self, trait: Trait) -> ClientRule | None:
        return next((rule for rule in self.rules if rule.trait is trait), None)

    def limit(self, trait: Trait) -> int | None:
        return rule.limit if (rule := self.rule(trait)) else None

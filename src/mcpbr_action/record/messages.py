"""What agents and models say to each other.

These are typed dictionaries in the Messages API's shape, which is also the stored one. A model must get its
own blocks back exactly as it wrote them, so keys and kinds of block that are not named here are kept too.
"""

from typing import Annotated, Literal, NotRequired, Self, TypedDict, TypeGuard, TypeVar

from pydantic import Field, GetPydanticSchema

from mcpbr_action.record.base import Record
from mcpbr_action.util.json_data import Json

Part = TypeVar("Part")
AsItCame = Annotated[Part, GetPydanticSchema(lambda _, handler: handler(Json))]
"""In a record, pydantic takes such a part for any JSON object, and so neither drops nor reorders its keys."""

# Bounded, because a results file is not trusted and its sums become floats.
Count = Annotated[int, Field(gt=-(10**15), lt=10**15)]


class _Part(TypedDict):
    cache_control: NotRequired[Json | None]
    """Asks for the request to be cached up to here."""


class TextBlock(_Part):
    type: Literal["text"]
    text: str


class ImageBlock(_Part):
    type: Literal["image"]
    source: Json
    """`media_type`, and `data` in base64."""


class ToolUseBlock(_Part):
    type: Literal["tool_use"]
    id: str
    name: str
    input: Json
    unreadable: NotRequired[str]
    """What the model wrote as arguments, if that was no JSON object. The tool is then not called."""


class ToolResultBlock(_Part):
    type: Literal["tool_result"]
    tool_use_id: str
    content: NotRequired["Content"]
    is_error: NotRequired[bool]


class OpaqueBlock(_Part):
    """Such as a model's thinking, which only its own backend understands."""

    type: str


Block = TextBlock | ImageBlock | ToolUseBlock | ToolResultBlock | OpaqueBlock
Content = str | list[Block]


class Message(_Part):
    role: str
    """`user` or `assistant`, and from Claude Code also `system`."""
    content: Content


class ToolDefinition(_Part):
    name: str
    description: NotRequired[str]
    input_schema: NotRequired[Json]
    defer_loading: NotRequired[bool]


def text_block(text: str) -> TextBlock:
    return {"type": "text", "text": text}


def is_text(block: Block) -> TypeGuard[TextBlock]:
    return block.get("type") == "text"


def is_image(block: Block) -> TypeGuard[ImageBlock]:
    return block.get("type") == "image"


def is_tool_use(block: Block) -> TypeGuard[ToolUseBlock]:
    return block.get("type") == "tool_use"


def is_tool_result(block: Block) -> TypeGuard[ToolResultBlock]:
    return block.get("type") == "tool_result"


def blocks_of(content: Content) -> list[Block]:
    return [text_block(content)] if isinstance(content, str) else content


def text_of(content: Content) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if is_text(block))


class Usage(Record):
    """Tokens by how they are priced. `input` is only the part that no cache touched."""

    input: Count = 0
    output: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    cache_read: Count = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_write_1h + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: Self) -> Self:
        return type(self)(**{kind: count + getattr(other, kind) for kind, count in self})

"""What agents and models say to each other.

These are typed dictionaries in the Messages API's shape, which is also the stored one. A model must get its
own blocks back exactly as it wrote them, so keys and kinds of block that are not named here are kept too.
"""

from typing import Annotated, Any, Literal, NotRequired, TypeGuard

from pydantic import ConfigDict, Discriminator, Tag, with_config
from typing_extensions import TypedDict

from mcpbr_action.util.json_data import Json


@with_config(ConfigDict(extra="allow"))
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


class ToolResultBlock(_Part):
    type: Literal["tool_result"]
    tool_use_id: str
    content: NotRequired["Content"]
    is_error: NotRequired[bool]


class OpaqueBlock(_Part):
    """Such as a model's thinking, which only its own backend understands."""

    type: str


def _kind(block: Any) -> str:
    kind = block.get("type") if isinstance(block, dict) else None
    return kind if kind in ("text", "image", "tool_use", "tool_result") else "opaque"


Block = Annotated[
    Annotated[TextBlock, Tag("text")]
    | Annotated[ImageBlock, Tag("image")]
    | Annotated[ToolUseBlock, Tag("tool_use")]
    | Annotated[ToolResultBlock, Tag("tool_result")]
    | Annotated[OpaqueBlock, Tag("opaque")],
    Discriminator(_kind),
]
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
    return block["type"] == "text"


def is_image(block: Block) -> TypeGuard[ImageBlock]:
    return block["type"] == "image"


def is_tool_use(block: Block) -> TypeGuard[ToolUseBlock]:
    return block["type"] == "tool_use"


def is_tool_result(block: Block) -> TypeGuard[ToolResultBlock]:
    return block["type"] == "tool_result"


def blocks_of(content: Content) -> list[Block]:
    return [text_block(content)] if isinstance(content, str) else content


def text_of(content: Content) -> str:
    return "\n".join(block["text"] for block in blocks_of(content) if is_text(block))

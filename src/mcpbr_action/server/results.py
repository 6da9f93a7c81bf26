"""What a tool returned, as content blocks that the Messages API accepts."""

import base64
import json
import re
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from mcp import types

from mcpbr_action.record.messages import Block, ImageBlock, is_image, text_block, text_of
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.util.json_data import Json, compact_json
from mcpbr_action.util.text import clip, well_formed

MAX_CHARACTERS = 87_500
"""Of a result that is kept. An agent may show the model less."""
MAX_IMAGES = 20
MAX_IMAGE_CHARACTERS = 5_000_000
"""Base64 in one result. The API refuses the whole request over a larger image."""
MAX_IMAGE_SIDE = 8000
_LONGEST_REPORT = 4000

# The API goes by an image's bytes, and refuses one whose declared type disagrees.
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n.{16}",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


def refusal(message: str, redact: Callable[[str], str]) -> ToolResult:
    return ToolResult.of(_text(message, redact), is_error=True)


def convert(result: types.CallToolResult, redact: Callable[[Any], Any]) -> ToolResult:
    """As Claude Code shows it: structured content replaces the text of a success, and not of an error."""
    images = _Images()
    parts = [_part(item, images) for item in result.content]
    written = _as_written(result, parts, redact)
    if result.structured_content is None:
        return written
    others = [
        part
        for item, part in zip(result.content, parts, strict=True)
        if isinstance(part, str) and not isinstance(item, types.TextContent)
    ]
    if not result.is_error:
        return written.shown_as(
            _text("\n".join([*others, compact_json(redact(result.structured_content))]), redact)
        )
    return written if others or _has_text(result) else written.shown_as("The error has no text.")


def _text(text: str, redact: Callable[[str], str]) -> str:
    return clip(well_formed(redact(text)), MAX_CHARACTERS)


def _has_text(result: types.CallToolResult) -> bool:
    return any(isinstance(item, types.TextContent) and item.text.strip() for item in result.content)


def _as_written(
    result: types.CallToolResult, parts: list[ImageBlock | str], redact: Callable[[Any], Any]
) -> ToolResult:
    if result.structured_content is not None and not _has_text(result):
        parts = [*parts, json.dumps(redact(result.structured_content), ensure_ascii=False)]
    # Redacted before it is cut, so that the cut cannot leave half a secret.
    blocks: list[Block] = [
        text_block(well_formed(redact(part))) if isinstance(part, str) else part
        for part in parts
        if not isinstance(part, str) or part.strip()
    ]
    if len(text := text_of(blocks)) > MAX_CHARACTERS:
        blocks = [text_block(clip(text, MAX_CHARACTERS)), *(block for block in blocks if is_image(block))]
    if not blocks:
        return ToolResult.of("", is_error=result.is_error)
    structured = _unseen(result.structured_content, text, redact)
    return ToolResult(content=blocks, is_error=result.is_error, structured=structured)


def _unseen(structured: object, text: str, redact: Callable[[Any], Any]) -> Json | None:
    """Structured content that the text does not repeat, if it is short enough to be a report of failure."""
    if not isinstance(structured, dict) or len(json.dumps(structured)) > _LONGEST_REPORT:
        return None

    def number(digits: str) -> int | str:
        """A secret of digits alone may come back as a number."""
        return int(digits) if (masked := redact(digits)) == digits else str(masked)

    kept: Json = well_formed(json.loads(json.dumps(redact(structured)), parse_int=number))
    with suppress(ValueError, RecursionError):
        if json.loads(text) == kept:
            return None
    return None if list(kept.values()) == [text] else kept


class _Images:
    """One result's allowance of images. What cannot be shown becomes a note that says why."""

    def __init__(self) -> None:
        self._count = MAX_IMAGES
        self._characters = MAX_IMAGE_CHARACTERS

    def admit(self, encoded: str, declared: str) -> ImageBlock | str:
        if len(encoded) > self._characters or not self._count:
            return f"[{declared} left out: a result holds at most {MAX_IMAGES} images and 5 MB]"
        try:
            data = base64.b64decode(encoded)
        except ValueError:
            return f"[{declared} left out: it is not valid base64]"
        kind = next((kind for kind, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)
        if kind is None:
            return f"[{declared} left out: the model reads only PNG, JPEG, GIF and WebP images]"
        if kind == "image/png" and max(struct.unpack_from(">II", data, 16)) > MAX_IMAGE_SIDE:
            return f"[{declared} left out: a side is longer than {MAX_IMAGE_SIDE} pixels]"
        self._count -= 1
        self._characters -= len(encoded)
        source = {"type": "base64", "media_type": kind, "data": base64.b64encode(data).decode()}
        return {"type": "image", "source": source}


def _part(item: types.ContentBlock, images: _Images) -> ImageBlock | str:
    if isinstance(item, types.TextContent):
        return item.text
    if isinstance(item, types.ImageContent):
        return images.admit(item.data, item.mime_type)
    if isinstance(item, types.AudioContent):
        return f"[{item.mime_type} left out: the model cannot hear audio]"
    if isinstance(item, types.ResourceLink):
        return f"[Resource link: {item.name}, {item.uri}] {item.description or ''}".rstrip()
    resource = item.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[Resource: {resource.uri}]\n{resource.text}"
    kind = resource.mime_type or "binary data"
    if kind.startswith("image/"):
        return images.admit(resource.blob, kind)
    return f"[Resource: {resource.uri}; {kind} left out]"

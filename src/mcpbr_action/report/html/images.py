"""The images in tools' results. A page holds each one once, however many trials saw it."""

import re
from collections.abc import Iterable

from mcpbr_action.record.messages import Block
from mcpbr_action.util.json_data import digest, mapping_at, text_at

# No SVG, which can hold a script.
_BITMAP = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/]+=*")


def image_name(block: Block) -> str:
    return digest(mapping_at(block, "source"))


def images_in(blocks: Iterable[Block]) -> dict[str, str]:
    """By name, each one's `data:` address."""
    found = {}
    for block in blocks:
        source = mapping_at(block, "source")
        address = f"data:{text_at(source, 'media_type')};base64,{text_at(source, 'data')}"
        if _BITMAP.fullmatch(address):
            found[image_name(block)] = address
    return found

"""The shapes that MCP gives to content blocks and resources."""

import base64
from typing import Any

from mcpbr_action.util.json_data import text_at

_FIELDS = {
    "text": ("text",),
    "image": ("data", "mimeType"),
    "audio": ("data", "mimeType"),
    "resource_link": ("uri", "name"),
    "resource": (),
}


def is_resource(contents: Any) -> bool:
    return bool(text_at(contents, "uri")) and isinstance(contents.get("text", contents.get("blob")), str)


def block_flaw(block: Any) -> str | None:
    kind = text_at(block, "type")
    if kind not in _FIELDS:
        return "a content block has no known `type`"
    for field in _FIELDS[kind]:
        if not isinstance(block.get(field), str):
            return f"a block of type `{kind}` needs `{field}` as a string"
    if kind == "resource" and not is_resource(block.get("resource")):
        return "an embedded resource needs `uri`, and `text` or `blob`"
    if "data" in _FIELDS[kind]:
        try:
            base64.b64decode("".join(block["data"].split()), validate=True)
        except ValueError:
            return f"the `data` of a block of type `{kind}` is not base64"
    return None

"""The requests that the real Messages API refuses, so that the scripted one refuses them too."""

import json
import re

from mcpbr_action.demo.script import Refusal, blocks_of
from mcpbr_action.util.json_data import Json


def enforce(body: Json) -> None:
    names = [tool["name"] for tool in body.get("tools", [])]
    _require(len(names) == len(set(names)), "tools: Tool names must be unique.")
    for index, tool in enumerate(body.get("tools", [])):
        _require(
            bool(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"])), f"tools.{index}.name: invalid name"
        )
        schema = tool.get("input_schema", {"type": "object"})
        plain = schema.get("type") == "object" and not {"anyOf", "oneOf", "allOf"} & set(schema)
        _require(plain, f"tools.{index}.input_schema: must be a plain object at the top level")
    _require(json.dumps(body).count('"cache_control": {') <= 4, "At most 4 blocks may have cache_control.")
    awaited: list[str] = []
    for index, message in enumerate(body["messages"]):
        blocks = blocks_of(message)
        answered = [block.get("tool_use_id", "") for block in blocks[: len(awaited)]]
        _require(
            sorted(answered) == sorted(awaited),
            f"messages.{index}: each tool_use needs its tool_result first",
        )
        inner = [each for block in blocks if block["type"] == "tool_result" for each in blocks_of(block)]
        texts = [block["text"] for block in (*blocks, *inner) if block["type"] == "text"]
        _require(all(texts), f"messages.{index}: text content blocks must be non-empty")
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
    _require(body["messages"][-1]["role"] != "assistant", "The conversation must end with a user message.")


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise Refusal(400, message)

"""The pieces of a conversation that the Responses API and Chat Completions spell alike.

A block that one of them wrote keeps the API's other fields under `native`, to be sent back as they came.
Reasoning is a block of its own, under `signature`, which is never masked on its way back.
"""

import contextlib
import json
import uuid
from typing import cast

from mcpbr_action.record.messages import (
    Block,
    ImageBlock,
    ToolDefinition,
    ToolResultBlock,
    ToolUseBlock,
    text_of,
)
from mcpbr_action.util.json_data import Json, as_object


def function_of(tool: ToolDefinition) -> Json:
    """The schema goes as the server wrote it."""
    return {
        "name": tool["name"],
        "description": tool.get("description", ""),
        "parameters": tool.get("input_schema", {"type": "object", "properties": {}}),
    }


def tool_use(call_id: str | None, name: str, arguments: object, native: Json) -> Block:
    """Some servers give a call no id, and some give its arguments as an object."""
    written = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    use = {"type": "tool_use", "id": call_id or f"call_{uuid.uuid4().hex[:24]}", "name": name}
    if (given := _object_in(written.strip() or "{}")) is None:
        return cast(Block, use | {"input": {}, "unreadable": written, "native": native})
    return cast(Block, use | {"input": given, "native": native | {"arguments": written}})


def arguments_of(use: ToolUseBlock) -> str:
    """In the model's own spelling, unless masking or a replay has changed them since."""
    written = str(native_of(use).get("arguments", ""))
    return written if _object_in(written) == use["input"] else json.dumps(use["input"], ensure_ascii=False)


def native_of(block: Block) -> Json:
    return as_object(cast(Json, block).get("native"))


def result_text(result: ToolResultBlock) -> str:
    """Neither API has a flag for a call that failed."""
    text = text_of(result.get("content", ""))
    return f"Error: {text}" if result.get("is_error") else text


def data_url(image: ImageBlock) -> str:
    return f"data:{image['source']['media_type']};base64,{image['source']['data']}"


def _object_in(text: str) -> Json | None:
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(text)
        # Python reads NaN and 1e999, which no server could be sent.
        json.dumps(value, allow_nan=False)
        return value if isinstance(value, dict) else None
    return None

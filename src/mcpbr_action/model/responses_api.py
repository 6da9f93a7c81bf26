"""OpenAI's Responses API. Nothing is stored there, so each request holds the whole conversation."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import openai

from mcpbr_action.model.backend import ModelRequest, Transient
from mcpbr_action.model.openai_api import OpenAiApi, error_in, usage_of
from mcpbr_action.model.openai_blocks import (
    arguments_of,
    data_url,
    function_of,
    native_of,
    result_text,
    tool_use,
)
from mcpbr_action.record.messages import (
    Block,
    Message,
    Usage,
    blocks_of,
    is_image,
    is_text,
    is_tool_result,
    is_tool_use,
    text_of,
)
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.json_data import Json, as_object
from mcpbr_action.util.text import well_formed

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_CHARACTERS_PER_TOKEN = 4
_ITEM, _COMMENTARY = "responses_item", "commentary"


class ResponsesApi(OpenAiApi):
    async def _ask(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        body = _body(model, request)
        stream = await self._client.post(
            "/responses", body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
        )
        items: list[Json] = []
        response, characters = None, 0
        async with stream:
            async for event in stream:
                match event := as_object(event):
                    case {"type": "response.output_item.done"}:
                        items.append(event["item"])
                    case {"type": "error"}:
                        raise error_in(200, event, {}, model)
                    case {"type": kind} if kind in _ENDINGS:
                        response = event["response"]
                    case {"delta": str(delta)}:
                        characters += len(delta)
                if event.get("type") != "keepalive":
                    used(Usage(output=characters // _CHARACTERS_PER_TOKEN))
        if response is None:
            raise Transient("The model's reply broke off midway.", cut_off=True)
        items = items or response.get("output") or []
        usage = usage_of(response.get("usage"), ("input", "output"), body, items)
        if response.get("usage") or not response.get("error"):
            used(usage)
        if response.get("error"):
            raise error_in(200, response["error"], {}, model)
        return _reply(items, as_object(response.get("incomplete_details")).get("reason"), usage)


def _body(model: str, request: ModelRequest) -> Json:
    shape = {"type": "json_schema", "name": "reply", "schema": request.output_schema, "strict": True}
    optional = {
        "instructions": text_of(request.system),
        # Unless told not to, the API makes each schema strict, and so every optional argument required.
        "tools": [{"type": "function", **function_of(tool), "strict": False} for tool in request.tools],
        "text": request.output_schema and {"format": shape},
    }
    return {
        "model": model,
        "input": [item for message in request.messages for item in _items(message)],
        "max_output_tokens": request.max_tokens,
        "store": False,
        "stream": True,
        **{key: value for key, value in optional.items() if value},
    }


def _items(message: Message) -> Iterator[Json]:
    blocks = blocks_of(message["content"])
    if message["role"] == "assistant":
        yield from filter(None, map(_own_item, blocks))
        return
    for block in blocks:
        if is_tool_result(block):
            text, images = (
                result_text(block),
                _parts(list(filter(is_image, blocks_of(block.get("content", ""))))),
            )
            output = [{"type": "input_text", "text": text}, *images] if images else text
            yield {"type": "function_call_output", "call_id": block["tool_use_id"], "output": output}
    if parts := _parts(blocks):
        yield {"role": message["role"], "content": parts}


def _parts(blocks: list[Block]) -> list[Json]:
    parts: list[Json] = []
    for block in blocks:
        if is_text(block):
            parts.append({"type": "input_text", "text": block["text"]})
        elif is_image(block):
            parts.append({"type": "input_image", "image_url": data_url(block), "detail": "auto"})
    return parts


def _own_item(block: Block) -> Json | None:
    """What the model wrote, as it wrote it. Another API's reasoning means nothing here."""
    fields, native = cast(Json, block), native_of(block)
    if is_tool_use(block):
        call = {"call_id": block["id"], "name": block["name"], "arguments": arguments_of(block)}
        return (native if native.get("type") == "function_call" else {"type": "function_call"}) | call
    if fields["type"] in ("text", _COMMENTARY):
        part = {"type": "output_text", "text": fields["text"], "annotations": []}
        return native | {"content": [part]} if native else {"role": "assistant", "content": fields["text"]}
    return fields["signature"] if fields["type"] == _ITEM else None


def _reply(items: list[Json], cut_short_by: str | None, usage: Usage) -> Reply:
    has_final = any(item.get("phase") == "final_answer" for item in items)
    content: list[Any] = [_block(item, has_final) for item in items]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    if cut_short_by == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return Reply(content=[], stop_reason="refusal", usage=usage, refused_as=cut_short_by)
    # The API refuses reasoning that is sent back without what followed it.
    while content and content[-1]["type"] == _ITEM:
        content.pop()
    stop = "max_tokens" if cut_short_by else "tool_use" if any(map(is_tool_use, content)) else "end_turn"
    return Reply(content=well_formed(content), stop_reason=stop, usage=usage)


def _block(item: Json, has_final: bool) -> object:
    native = {
        key: value for key, value in item.items() if key not in ("content", "call_id", "name", "arguments")
    }
    if item["type"] == "function_call":
        return tool_use(item.get("call_id"), item["name"], item.get("arguments"), native)
    if item["type"] == "message":
        # What the model said on its way to an answer is not graded as part of it.
        kind = _COMMENTARY if has_final and item.get("phase") == "commentary" else "text"
        return {
            "type": kind,
            "text": "".join(part.get("text", "") for part in item["content"]),
            "native": native,
        }
    return {"type": _ITEM, "signature": item}

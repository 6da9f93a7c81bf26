"""Chat Completions, as Gemini, OpenRouter, Azure and local servers speak it.

Replies are not streamed: each server cuts calls and reasoning into pieces in a way of its own, and only
the whole message can be sent back as it came.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, cast

import openai

from mcpbr_action.model.backend import ModelRequest, Transient
from mcpbr_action.model.failures import details_of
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
    is_tool_result,
    is_tool_use,
    text_block,
    text_of,
)
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.json_data import Json, as_object
from mcpbr_action.util.text import well_formed

_REASONING = "chat_reasoning"
_REASONING_FIELDS = ("reasoning_details", "reasoning_content", "reasoning", "extra_content")
_ALL_SPENT_ON_THOUGHT = "max_tokens or model output limit was reached"
_OTHER_NAME = re.compile(r"[Uu]se 'max_completion_tokens'")
_LIMIT_TOO_HIGH = re.compile(
    r"max_(?:completion_)?tokens\W.{0,40}(?:too large|less than or equal|valid range)"
    r"|\d in the (?:completion|output)\)"
)


class ChatApi(OpenAiApi):
    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        super().__init__(provider, environ)
        self._limit_names: dict[str, str] = {}

    async def _ask(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        body = _body(model, request)
        answer = await self._post(body, request.max_tokens, self._limit_names.get(model, "max_tokens"))
        choice: Json = next(iter(answer.get("choices") or []), {})
        usage = usage_of(answer.get("usage"), ("prompt", "completion"), body, choice)
        # OpenRouter has sent its 200 by the time that its upstream fails.
        error = answer.get("error") or choice.get("error")
        if answer.get("usage") or not error:
            used(usage)
        if error:
            code = as_object(error).get("code")
            raise error_in(code if isinstance(code, int) else 200, error, {}, model)
        return _reply(as_object(choice.get("message")), str(choice["finish_reason"] or "stop"), usage)

    async def _post(self, body: Json, limit: int, name: str | None) -> Json:
        """Most servers know the limit on a reply as `max_tokens`, and OpenAI's newer models refuse that."""
        try:
            limited = body | ({name: limit} if name else {})
            return cast(Json, await self._client.post("/chat/completions", body=limited, cast_to=object))
        except openai.BadRequestError as error:
            said = str(details_of(error.body).get("message"))
            if _ALL_SPENT_ON_THOUGHT in said:
                return {"choices": [{"finish_reason": "length"}], "usage": {"completion_tokens": limit}}
            if name == "max_tokens" and _OTHER_NAME.search(said):
                name = self._limit_names[body["model"]] = "max_completion_tokens"
            elif name and _LIMIT_TOO_HIGH.search(said):
                # The model's own limit is lower than ours, so the budget holds without.
                name = None
            else:
                raise
        return await self._post(body, limit, name)


def _body(model: str, request: ModelRequest) -> Json:
    system = [{"role": "system", "content": text}] if (text := text_of(request.system)) else []
    messages = [each for message in request.messages for each in _messages(message)]
    body: Json = {"model": model, "messages": system + messages}
    if request.tools:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in request.tools]
    if request.output_schema:
        shape = {"name": "reply", "schema": request.output_schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    return body


def _messages(message: Message) -> Iterator[Json]:
    blocks = blocks_of(message["content"])
    if message["role"] == "assistant":
        yield _own_message(blocks)
        return
    images = list(filter(is_image, blocks))
    for result in filter(is_tool_result, blocks):
        # A tool's message holds only text, so its pictures follow in one from the user.
        shown = list(filter(is_image, blocks_of(result.get("content", ""))))
        images += shown
        text = result_text(result) or ("The picture follows." if shown else "")
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": text}
    text = text_of(blocks)
    if images:
        pictures = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in images]
        yield {"role": "user", "content": [text_block(text or "The tools returned these."), *pictures]}
    elif text:
        yield {"role": message["role"], "content": text}


def _own_message(blocks: list[Block]) -> Json:
    calls = []
    for use in filter(is_tool_use, blocks):
        signed = {key: value for key, value in native_of(use).items() if key in _REASONING_FIELDS}
        function = {"name": use["name"], "arguments": arguments_of(use)}
        calls.append({"id": use["id"], "type": "function", "function": function, **signed})
    message: Json = {"role": "assistant", "content": text_of(blocks) or (None if calls else "(no reply)")}
    for block in blocks:
        if block["type"] == _REASONING:
            message |= cast(Json, block)["signature"]
    return message | ({"tool_calls": calls} if calls else {})


def _reply(message: Json, finish: str, usage: Usage) -> Reply:
    if message.get("refusal") or finish.startswith("content_filter"):
        category = finish.partition(":")[2].strip() or None
        return Reply(content=[], stop_reason="refusal", usage=usage, refused_as=category)
    reasoning = _signed(message)
    content: list[Any] = [{"type": _REASONING, "signature": reasoning}] if reasoning else []
    if (text := text_of(message.get("content") or "")).strip():
        content.append(text_block(text))
    # Gemini finishes with `stop` even when it calls a tool.
    calls = message.get("tool_calls") or []
    if finish not in ("stop", "length") and (finish == "error" or not (calls or text)):
        raise Transient(f"The model gave no reply, and its API says `{finish}`.")
    for call in calls:
        function = call["function"]
        content.append(tool_use(call.get("id"), function["name"], function.get("arguments"), _signed(call)))
    stop = "max_tokens" if finish == "length" else "tool_use" if calls else "end_turn"
    return Reply(content=well_formed(content), stop_reason=stop, usage=usage)


def _signed(fields: Json) -> Json:
    return {key: fields[key] for key in _REASONING_FIELDS if fields.get(key) is not None}

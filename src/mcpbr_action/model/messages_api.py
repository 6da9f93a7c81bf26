"""The Messages API, through the anthropic SDK. Importing this takes over a second."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import anthropic
import httpx2
from botocore.eventstream import ParserError
from google.auth.exceptions import GoogleAuthError

from mcpbr_action.model.backend import Assurance, ModelRequest, Transient
from mcpbr_action.model.failures import details_of, failure
from mcpbr_action.model.messages_clients import Client, Clients
from mcpbr_action.record.messages import ToolDefinition, Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import RunAborted
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line, well_formed

_NOT_IN_THE_BODY = ("betas", "version", "stream", "model")
# How an endpoint says that it does not count tokens.
_CANNOT_COUNT = (404, 405, 501)
_CHARACTERS_PER_TOKEN = 4

_FIRST_VERSION = "2023-06-01"
# Bedrock offers the SDK's version of the API only for 4.7 and later.
_OLDER_ON_BEDROCK = re.compile(r"anthropic\.claude-[a-z]+-4-[56]\b")
# These take the version in the body, and have their own name for the first.
_FIRST_VERSION_IN_THE_BODY: dict[type, str] = {
    anthropic.AsyncAnthropicBedrock: "bedrock-2023-05-31",
    anthropic.AsyncAnthropicVertex: "vertex-2023-10-16",
}


class MessagesApi:
    """A `Backend`."""

    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        self._clients = Clients(provider, environ)

    async def close(self) -> None:
        await self._clients.close()

    async def accept(self, model: str, tools: Sequence[ToolDefinition]) -> Assurance:
        client = self._clients.serving(model)
        if isinstance(client, anthropic.AsyncAnthropicBedrock):
            # Counting there needs a permission of its own, and most models lack it.
            return Assurance.ACCEPTED
        request: Json = {"model": model, "messages": [{"role": "user", "content": "Hello"}]}
        request |= {"tools": tools} if tools else {}
        with _classified(model):
            try:
                await client.messages.count_tokens(**request, **_extras(client, model, {}))
            except anthropic.APIStatusError as error:
                lacks_the_model = error.status_code == 404 and model in str(
                    details_of(error.body).get("message")
                )
                if error.status_code not in _CANNOT_COUNT or lacks_the_model:
                    raise
        return Assurance.ACCEPTED

    async def send(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        client = self._clients.serving(model)
        stream = client.messages.stream(
            model=model, max_tokens=request.max_tokens, messages=[], **_extras(client, model, request.body())
        )
        seen: set[str] = set()
        characters = 0
        with _classified(model):
            async with stream as events:
                async for event in events:
                    seen.add(event.type)
                    if "message_start" not in seen:
                        continue
                    if event.type == "content_block_delta":
                        characters += _length(event.delta)
                    usage = _usage(events.current_message_snapshot.usage)
                    # The count of output comes last, and what was sent before a break is billed too.
                    if "message_delta" not in seen:
                        usage.output += characters // _CHARACTERS_PER_TOKEN
                    used(usage)
        if not {"message_start", "message_delta", "message_stop"} <= seen:
            raise Transient("The model's reply broke off midway.")
        message = events.current_message_snapshot
        content: list[Any] = well_formed([block.model_dump(exclude_none=True) for block in message.content])
        category = getattr(message.stop_details, "category", None)
        return Reply(content=content, stop_reason=message.stop_reason, usage=usage, refused_as=category)


def _extras(client: Client, model: str, body: Json) -> Json:
    """In `extra_body` a request goes as it is, with no walk over the whole conversation on every turn."""
    sent = {key: value for key, value in body.items() if key not in _NOT_IN_THE_BODY}
    headers = {"anthropic-beta": ",".join(body["betas"])} if body.get("betas") else {}
    if version := _FIRST_VERSION if _OLDER_ON_BEDROCK.search(model) else body.get("version"):
        if first := _FIRST_VERSION_IN_THE_BODY.get(type(client)):
            sent["anthropic_version"] = first if version == _FIRST_VERSION else version
        else:
            headers["anthropic-version"] = version
    return {"extra_body": sent, "extra_headers": headers}


def _length(delta: object) -> int:
    return sum(len(getattr(delta, field, None) or "") for field in ("text", "partial_json", "thinking"))


def _usage(usage: anthropic.types.Usage) -> Usage:
    for_an_hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
    return Usage(
        input=usage.input_tokens or 0,
        output=usage.output_tokens or 0,
        cache_write=(usage.cache_creation_input_tokens or 0) - for_an_hour,
        cache_write_1h=for_an_hour,
        cache_read=usage.cache_read_input_tokens or 0,
    )


@contextlib.contextmanager
def _classified(model: str) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise failure(error.status_code, error.body, error.response.headers, model) from None
    except GoogleAuthError as error:
        kind = Transient if error.retryable else RunAborted
        raise kind(f"Google gave no token for the credentials: {one_line(str(error))}") from None
    # The last three are the libraries' words for a stream that is garbled or out of order.
    except (anthropic.APIError, httpx2.HTTPError, ParserError, ValueError, IndexError) as error:
        cause = error.__cause__ or error
        raise Transient(
            f"The model API did not answer: {one_line(str(cause)) or type(cause).__name__}",
            cut_off=any(isinstance(each, httpx2.ReadTimeout) for each in (error, cause)),
        ) from None

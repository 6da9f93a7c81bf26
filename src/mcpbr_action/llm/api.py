"""The Messages API, through the anthropic SDK. Importing this takes over a second."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import anthropic
import httpx2
from google.auth.exceptions import GoogleAuthError

from mcpbr_action.core.base import Json
from mcpbr_action.core.errors import ContextFull, InfraError, RunAborted
from mcpbr_action.core.text import one_line
from mcpbr_action.core.transcript import Reply, Usage
from mcpbr_action.llm.clients import open_client
from mcpbr_action.llm.failures import Rejected, Transient

# These arrive as a 400 or a 429, and no later call would fare better.
_OUT_OF_CREDIT = re.compile("enforced_spend_limit_reached|credit balance|API usage limits")


class MessagesApi:
    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        self._client = open_client(provider, environ)

    async def close(self) -> None:
        await self._client.close()

    async def accept(self, request: Json) -> None:
        """Have the key and a request checked, free of charge."""
        with _classified(), contextlib.suppress(anthropic.NotFoundError):
            # Not every endpoint counts tokens. An unknown model shows at the first real call.
            await self._client.messages.count_tokens(**request)

    async def send(self, request: Json, used: Callable[[Usage], None]) -> Reply:
        """Stream one reply. `used` hears what is billed, even if the stream breaks or is cancelled."""
        body = {key: value for key, value in request.items() if key not in ("betas", "stream", "model")}
        betas = {"anthropic-beta": ",".join(request["betas"])} if request.get("betas") else {}
        # In `extra_body` it goes as it is, with no walk over the whole conversation on every turn.
        stream = self._client.messages.stream(
            model=request["model"],
            max_tokens=request["max_tokens"],
            messages=[],
            extra_body=body,
            extra_headers=betas,
        )
        begun = ended = False
        with _classified():
            async with stream as events:
                try:
                    async for event in events:
                        begun, ended = True, event.type == "message_stop"
                finally:
                    if begun:
                        used(_usage(events.current_message_snapshot.usage))
        if not ended:
            raise Transient("The model's reply broke off midway.")
        message = events.current_message_snapshot
        content = [block.model_dump(mode="json", exclude_none=True) for block in message.content]
        return Reply(content=content, stop_reason=message.stop_reason, usage=_usage(message.usage))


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
def _classified() -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise _failure(error) from None
    except GoogleAuthError as error:
        kind = Transient if error.retryable else RunAborted
        raise kind(f"Google gave no token for the credentials: {one_line(str(error))}") from None
    except (anthropic.APIError, httpx2.HTTPError, ValueError) as error:
        cause = error.__cause__ or error
        raise Transient(
            f"The model API did not answer: {one_line(str(cause)) or type(cause).__name__}"
        ) from None


def _failure(error: anthropic.APIStatusError) -> InfraError | ContextFull:
    body: Any = error.body.get("error") if isinstance(error.body, dict) else None
    said = one_line(str(body.get("message", "") if isinstance(body, dict) else error.message), 500)
    status = error.status_code
    if status in (401, 403):
        return RunAborted(f"The model API refused the key ({status}): {said}")
    if status in (402, 404) or _OUT_OF_CREDIT.search(str(body)):
        return RunAborted(f"The model API will not serve this run ({status}): {said}")
    # The API has no error code for a full context.
    if status == 413 or (status == 400 and "prompt is too long" in said):
        return ContextFull(said)
    if 400 <= status < 500 and status not in (408, 409, 429):
        return Rejected(f"The model API rejected a request ({status}): {said}")
    # An error in the middle of a stream arrives with status 200.
    return Transient(
        f"The model API failed ({status if status != 200 else 'midway'}): {said}",
        retry_after=_retry_after(error.response.headers),
        throttled=status == 429,
    )


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            return float(headers[name]) / per_second
    return None

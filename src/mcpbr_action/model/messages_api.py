"""The Messages API, through the anthropic SDK. Importing this takes over a second."""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import anthropic
import httpx2
from google.auth.exceptions import GoogleAuthError

from mcpbr_action.model.backend import ModelRequest, Rejected, Transient
from mcpbr_action.model.providers import vertex_region
from mcpbr_action.record.messages import ToolDefinition, Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import ContextFull, InfraError, RunAborted, UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import is_http_address, one_line, well_formed

# These arrive as a 400 or a 429, and no later call would fare better.
_OUT_OF_CREDIT = re.compile("enforced_spend_limit_reached|credit balance|API usage limits")
# The SDK's version of the API has no sampling parameters, which an older Claude Code may still send.
_NOT_IN_THE_BODY = ("betas", "stream", "model", "temperature", "top_p", "top_k")
# How an endpoint says that it does not count tokens. An unknown model shows at the first real call.
_CANNOT_COUNT = (404, 405, 501)
_CHARACTERS_PER_TOKEN = 4
# Bedrock offers the SDK's version of the API only for 4.7 and later.
_OLDER_ON_BEDROCK = re.compile(r"anthropic\.claude-[a-z]+-4-[56]\b")

DEFAULT_URL = "https://api.anthropic.com"
# The API sends pings while the model thinks, so a silence this long is a dead connection.
_PATIENCE: dict[str, Any] = {"max_retries": 0, "timeout": httpx2.Timeout(180, connect=10)}

Client = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrockMantle | anthropic.AsyncAnthropicVertex


class MessagesApi:
    """A `Backend`."""

    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        self._client = _open_client(provider, environ)

    async def close(self) -> None:
        await self._client.close()

    async def accept(self, model: str, tools: Sequence[ToolDefinition]) -> None:
        request: Json = {"model": model, "messages": [{"role": "user", "content": "Hello"}]}
        request |= {"tools": tools} if tools else {}
        with _classified():
            try:
                await self._client.messages.count_tokens(**request, extra_headers=_headers(model, []))
            except anthropic.APIStatusError as error:
                if error.status_code not in _CANNOT_COUNT:
                    raise

    async def send(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        body = {key: value for key, value in request.body().items() if key not in _NOT_IN_THE_BODY}
        # In `extra_body` it goes as it is, with no walk over the whole conversation on every turn.
        stream = self._client.messages.stream(
            model=model,
            max_tokens=request.max_tokens,
            messages=[],
            extra_body=body,
            extra_headers=_headers(model, request.options.get("betas", [])),
        )
        seen: set[str] = set()
        characters = 0
        with _classified():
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
        return Reply(content=content, stop_reason=message.stop_reason, usage=usage)


def _headers(model: str, betas: Sequence[str]) -> dict[str, str]:
    headers = {"anthropic-beta": ",".join(betas)} if betas else {}
    return headers | ({"anthropic-version": "2023-06-01"} if _OLDER_ON_BEDROCK.search(model) else {})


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
def _classified() -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise _failure(error) from None
    except GoogleAuthError as error:
        kind = Transient if error.retryable else RunAborted
        raise kind(f"Google gave no token for the credentials: {one_line(str(error))}") from None
    # The last two are the SDK's words for a stream that is garbled or out of order.
    except (anthropic.APIError, httpx2.HTTPError, ValueError, IndexError) as error:
        cause = error.__cause__ or error
        raise Transient(
            f"The model API did not answer: {one_line(str(cause)) or type(cause).__name__}",
            cut_off=any(isinstance(each, httpx2.ReadTimeout) for each in (error, cause)),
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
            if 0 <= (wait := float(headers[name]) / per_second) < math.inf:
                return wait
    return None


def _open_client(provider: str, environ: Mapping[str, str]) -> Client:
    """Credentials are always handed over, or the SDK would look in profiles and metadata services."""
    given = {name: value.strip() for name, value in environ.items() if value.strip()}
    return {"anthropic": _anthropic, "bedrock": _bedrock, "vertex": _vertex}[provider](given)


def _anthropic(given: Mapping[str, str]) -> Client:
    url = _address(given, "ANTHROPIC_BASE_URL") or DEFAULT_URL
    return anthropic.AsyncAnthropic(api_key=given["ANTHROPIC_API_KEY"], base_url=url, **_PATIENCE)


def _bedrock(given: Mapping[str, str]) -> Client:
    region = _region(
        given.get("AWS_REGION") or given.get("AWS_DEFAULT_REGION") or _required(given, "AWS_REGION")
    )
    credentials: dict[str, Any]
    if token := given.get("AWS_BEARER_TOKEN_BEDROCK"):
        credentials = {"api_key": token}
    else:
        credentials = {
            "aws_access_key": given["AWS_ACCESS_KEY_ID"],
            "aws_secret_key": _required(given, "AWS_SECRET_ACCESS_KEY"),
            "aws_session_token": given.get("AWS_SESSION_TOKEN"),
        }
    url = _address(given, "ANTHROPIC_BEDROCK_MANTLE_BASE_URL")
    return anthropic.AsyncAnthropicBedrockMantle(aws_region=region, base_url=url, **credentials, **_PATIENCE)


def _vertex(given: Mapping[str, str]) -> Client:
    token = given.get("CLOUDSDK_AUTH_ACCESS_TOKEN")
    return anthropic.AsyncAnthropicVertex(
        region=_region(vertex_region(given)),
        project_id=_required(given, "ANTHROPIC_VERTEX_PROJECT_ID"),
        access_token=token,
        credentials=None if token else _google_credentials(given["GOOGLE_APPLICATION_CREDENTIALS"]),
        base_url=_address(given, "ANTHROPIC_VERTEX_BASE_URL"),
        **_PATIENCE,
    )


def _google_credentials(file: str) -> Any:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        scopes = ["https://www.googleapis.com/auth/cloud-platform"]
        return google.auth.load_credentials_from_file(file, scopes=scopes)[0]  # type: ignore[no-untyped-call]
    except (GoogleAuthError, OSError):
        raise UsageError(
            f"GOOGLE_APPLICATION_CREDENTIALS names {file}, which holds no usable credentials."
        ) from None


def _required(given: Mapping[str, str], name: str) -> str:
    if name not in given:
        raise UsageError(f"This `provider` needs {name}; set it in the environment.")
    return given[name]


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+", name):
        raise UsageError(f"`{name}` is not a region's id, such as us-east-1 or global.")
    return name


def _address(given: Mapping[str, str], name: str) -> str | None:
    if name in given and not is_http_address(given[name]):
        raise UsageError(f"{name} must be an http:// or https:// address.")
    return given.get(name)

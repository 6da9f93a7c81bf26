"""What the Responses API and Chat Completions share: the openai SDK's client, and its errors."""

import contextlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence

import httpx2
import openai

from mcpbr_action.model.backend import Assurance, ModelRequest, Transient
from mcpbr_action.model.endpoints import endpoint_of
from mcpbr_action.model.failures import details_of, failure
from mcpbr_action.record.messages import ToolDefinition, Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.json_data import Json, as_object
from mcpbr_action.util.text import one_line

# No read limit: these APIs are silent while the model thinks, and the gateway ends a call that stalls.
_TIMEOUT = httpx2.Timeout(None, connect=10)
_SECONDS_FOR_A_LIST = 10
_ALWAYS_SENT = ("", "authorization", "content-type")
_SAFEGUARDS = ("content_filter", "invalid_prompt", "_policy", "_policy_violation")
# Fewer than real text has, so that a guess errs high.
_BYTES_PER_TOKEN = 2.5


class Blocked(Exception):
    """The API's safeguards answered with an error, where others would give a reply that refuses."""


class OpenAiApi(ABC):
    """A `Backend`. Bodies go and come as plain JSON, so that the SDK neither adds nor drops a field."""

    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        endpoint = endpoint_of(provider, environ)
        headers: Json = {"Authorization": f"Bearer {endpoint.sent_key}"}
        if endpoint.prefix != "OPENAI":
            # The SDK reads these from the process's environment, and a gateway's key may be among them.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            names = ["OpenAI-Organization", "OpenAI-Project", *(line.partition(":")[0] for line in custom)]
            unwanted = (name.strip() for name in names if name.strip().lower() not in _ALWAYS_SENT)
            headers |= dict.fromkeys(unwanted, openai.omit)
        self._client = openai.AsyncOpenAI(
            api_key=endpoint.sent_key,
            admin_api_key="",
            base_url=endpoint.checked_url(),
            default_headers=headers,
            max_retries=0,
            timeout=_TIMEOUT,
        )

    async def close(self) -> None:
        await self._client.close()

    async def accept(self, model: str, tools: Sequence[ToolDefinition]) -> Assurance:
        """The list proves no absence: Azure's has no deployments, and llama.cpp answers to any name."""
        with contextlib.suppress(openai.APIError, ValueError, TypeError):
            listing = await self._client.get(
                "/models", cast_to=object, options={"timeout": _SECONDS_FOR_A_LIST}
            )
            names = [as_object(each).get("id") for each in as_object(listing).get("data") or []]
            if model in names or f"models/{model}" in names:
                return Assurance.LISTED
        return Assurance.NONE

    async def send(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        try:
            with _classified(model):
                return await self._ask(model, request, used)
        except Blocked as blocked:
            return Reply(content=[], stop_reason="refusal", usage=Usage(), refused_as=str(blocked))

    @abstractmethod
    async def _ask(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply: ...


def error_in(status: int, body: object, headers: Mapping[str, str], model: str) -> Exception:
    code = str(details_of(body).get("code"))
    return Blocked(code) if code.endswith(_SAFEGUARDS) else failure(status, body, headers, model)


def usage_of(reported: object, names: tuple[str, str], sent: object, received: object) -> Usage:
    """`names` are the API's for input and output. A server that reports nothing is not therefore free."""
    counts = as_object(reported)
    prompt, output = (int(counts.get(f"{name}_tokens") or 0) for name in names)
    if not prompt:
        prompt, written = (int(len(json.dumps(each)) / _BYTES_PER_TOKEN) for each in (sent, received))
        output = output or written
    parts = as_object(counts.get(f"{names[0]}_tokens_details"))
    read = min(int(parts.get("cached_tokens") or 0), prompt)
    written = min(int(parts.get("cache_write_tokens") or 0), prompt - read)
    # Gemini's thoughts are billed as output, and may be in the total alone.
    output = max(output, int(counts.get("total_tokens") or 0) - prompt)
    return Usage(input=prompt - read - written, cache_read=read, cache_write=written, output=output)


@contextlib.contextmanager
def _classified(model: str) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise error_in(error.status_code, error.body, error.response.headers, model) from None
    except (openai.APIConnectionError, httpx2.HTTPError) as error:
        cause = error.__cause__ or error
        # Usage comes last, so a request that got through may be billed for all that was allowed.
        raise Transient(
            f"The model API did not answer: {one_line(str(cause)) or type(cause).__name__}",
            cut_off=not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError),
        ) from None
    except openai.APIError as error:
        raise error_in(200, error.body, {}, model) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        garbled = f"{type(error).__name__}: {one_line(str(error))}"
        raise Transient(f"The model API's reply is not in its form ({garbled}).", cut_off=True) from None

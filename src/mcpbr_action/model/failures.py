"""What an error from a model's API means for the run, whichever API it is."""

import contextlib
import math
import re
from collections.abc import Mapping

from mcpbr_action.model.backend import Rejected, Transient
from mcpbr_action.util.errors import ContextFull, InfraError, RunAborted
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

# These arrive as a 400 or a 429, and no later call would fare better.
_OUT_OF_CREDIT = re.compile("enforced_spend_limit_reached|credit balance|API usage limits|insufficient_quota")
# Most servers have no code for what follows, so these are their words.
_BAD_KEY = re.compile("API key not valid|pass a valid API key|API key expired")
_CONTEXT_FULL = re.compile(
    "prompt is too long|Input is too long|exceeds the available context size|context_length_exceeded"
    "|maximum context length|exceeds the maximum number of tokens"
)
_NO_SUCH_MODEL = re.compile(
    "model identifier is invalid|on-demand throughput|model_not_found|not a valid model ID"
    "|Invalid model name|unexpected model name format|model '[^']*' not found"
)
_NO_TOOLS = re.compile(
    r"(?i)does not support (?:tools|function calling)|support tool use|--enable-auto-tool-choice|--jinja"
    r"|function calling is not (?:enabled|supported)|\btools['`]? (?:is|are) not supported"
)
_ONLY_THROUGH_RESPONSES = re.compile(r"(?:use|only supported in) /?v1/responses")
_LOST_ITEM = re.compile("Item with id")


def details_of(body: object) -> Json:
    """Bedrock's runtime does not wrap them in `error`, and Gemini wraps them in a list too."""
    body = body[0] if isinstance(body, list) and body else body
    body = body.get("error", body) if isinstance(body, dict) else body
    return body if isinstance(body, dict) else {"message": body} if isinstance(body, str) else {}


def failure(status: int, body: object, headers: Mapping[str, str], model: str) -> InfraError | ContextFull:
    """An error in the middle of a stream has the status 200."""
    details = details_of(body)
    said = one_line(str(details.get("message") or body or "no reason given"), 500)
    words = f"{details.get('message')} {details}"
    if why := _why_no_call_can_work(status, said.rstrip("."), words, model):
        return RunAborted(why)
    if status == 413 or (status in (200, 400) and _CONTEXT_FULL.search(words)):
        return ContextFull(said)
    if 400 <= status < 500 and status not in (408, 409, 429):
        return Rejected(f"The model API rejected a request ({status}): {said}")
    return Transient(
        f"The model API failed ({status if status != 200 else 'midway'}): {said}",
        retry_after=_retry_after(headers),
        throttled=status in (429, 529) or (status == 503 and details.get("status") == "UNAVAILABLE"),
    )


def _why_no_call_can_work(status: int, said: str, words: str, model: str) -> str | None:
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(words)):
        return f"The model API refused the key ({status}): {said}."
    if _ONLY_THROUGH_RESPONSES.search(words):
        return f"`{model}` calls tools only through the Responses API; set `provider: openai`."
    if _NO_TOOLS.search(words):
        return f"`{model}` cannot call tools, so choose another model; its API said ({status}): {said}."
    if (status == 404 and not _LOST_ITEM.search(words)) or (status == 400 and _NO_SUCH_MODEL.search(words)):
        other = f"`global.{model}` or another" if model.startswith("anthropic.") else "an"
        advice = f"Set `model` to {other} id that it offers."
        return f"The model API does not serve `{model}` ({status}): {said}. {advice}"
    if status == 402 or _OUT_OF_CREDIT.search(words):
        return f"The model API will not serve this run ({status}): {said}."
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if 0 <= (wait := float(headers[name]) / per_second) < math.inf:
                return wait
    return None

"""How one of the probe's calls ended. Of these tests, only `failed` may be behind an error."""

import json

from mcpbr_action.checks.call_failure import call_failed
from mcpbr_action.checks.error_wording import (
    BROKEN_CODE,
    Answer,
    complaints,
    may_be_the_data,
    reads_as_failure,
)
from mcpbr_action.checks.observations import Call, Exchange
from mcpbr_action.record.messages import text_block
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.util.json_data import mapping_at, objects_at, scalars, text_at
from mcpbr_action.util.text import clip

_SCANNED_CHARACTERS = 100_000


def said(exchange: Exchange) -> str:
    """The text that a model would read."""
    if exchange.outcome == "error":
        return text_at(exchange.body, "message")
    return clip("\n".join(_texts(exchange)), _SCANNED_CHARACTERS)


def failed(exchange: Exchange) -> bool:
    """The server answered, and its flag or the structure of its result says that the call did not work."""
    result = ToolResult.model_construct(
        content=[text_block(text) for text in _texts(exchange)],
        is_error=exchange.refused,
        structured=exchange.result.get("structuredContent"),
    )
    return call_failed(result, mapping_at(exchange.params, "arguments"))


def hides_failure(exchange: Exchange) -> bool:
    """A success that looks like a failure, unless that may be the data that was asked for."""
    answer = _answer(exchange)
    return (
        exchange.succeeded and (failed(exchange) or reads_as_failure(answer)) and not may_be_the_data(answer)
    )


def seems_failed(exchange: Exchange) -> bool:
    return failed(exchange) or hides_failure(exchange)


def worked(exchange: Exchange) -> bool:
    """Only such a call earns credit, as a success or as a sample of latency."""
    return exchange.succeeded and not seems_failed(exchange)


def shows_broken_code(exchange: Exchange) -> bool:
    """A tool that runs the agent's code rightly says that a made-up word in it is not defined."""
    found = BROKEN_CODE.search(said(exchange))
    given = scalars(mapping_at(exchange.params, "arguments"))
    return found is not None and not any(len(text) > 3 and text in found[0] for text in given)


def objects_quietly(wrong: Call, made: list[Call]) -> bool:
    """A call with a wrong argument succeeded, with a failure or a complaint that a good call lacks."""
    if not wrong.exchange.succeeded:
        return False
    if failed(wrong.exchange) or reads_as_failure(_answer(wrong.exchange)):
        return True
    good = (call for call in made if call.tool == wrong.tool and call.purpose == "valid")
    usual = " ".join(said(call.exchange) for call in good)
    return any(each not in usual for each in complaints(said(wrong.exchange), wrong.parameter))


def _texts(exchange: Exchange) -> list[str]:
    return [text_at(block, "text") for block in objects_at(exchange.result, "content")]


def _answer(exchange: Exchange) -> Answer:
    text, structured = said(exchange), exchange.result.get("structuredContent")
    if structured and not text.strip():
        text = clip(json.dumps(structured), _SCANNED_CHARACTERS)
    return Answer(str(exchange.params.get("name")), mapping_at(exchange.params, "arguments"), text)

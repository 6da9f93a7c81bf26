"""Failures that are returned as successes."""

import json
import re
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.exchanges import said
from mcpbr_action.checks.observations import Call, Exchange
from mcpbr_action.checks.words import split, word_set
from mcpbr_action.util.json_data import Json, mapping_at

_FAILURE = re.compile(
    r"\W{0,4}(?:(?:sorry|oops|whoops|unfortunately)\W{1,3})?(?:(?:i|we|there) (?:was |were |am |are )?)?"
    r"(?:(?:[\w.]{0,60}(?:error|exception)|fatal|failure)(?: \d+)?\]? ?(?::|- |$)|error\] |errno \d"
    r"|exception (?:caught|raised|thrown|occurred)"
    r"|(?:an? )?(?:\w+ )?error (?:occurred|while|executing|fetching|reading|calling)"
    r"|error (?!handling|tracking|reporting|logging|monitoring)[a-z]+ing\b[^\n]{0,100}:"
    r"|internal server error|(?:\w+ )?(?-i:E(?:CONN[A-Z]+|NOENT|ACCES|PERM|TIMEDOUT|NOTFOUND))\b"
    r"|(?:\w+ )?failed(?::| to | with )|traceback \(most|permission denied|connection refused"
    # A search that found nothing did not fail.
    r"|(?:unable to|could not|couldn't|not able to) (?!find|locate|match)"
    r"|invalid (?:argument|param|input)|missing required|something went wrong"
    r"|(?:http )?5\d\d (?:internal|service|bad))",
    re.IGNORECASE,
)
# What a check cannot supply is not the tool's fault.
CIRCUMSTANCES = re.compile(
    r"auth|credential|token|key|log ?in|sign|config|connect|first|no \w+ |not set"
    r"|sampling|elicit|roots|client",
    re.IGNORECASE,
)
RAW_EXCEPTION = re.compile(
    r"Cannot (?:read|set|destructure) propert|is not a function|object has no attribute|not subscriptable"
    r"|is not iterable|(?:list|string|tuple) index out of range|indices must be integers|unhashable type"
    r"|nil pointer dereference|NullPointerException|unsupported operand type|^KeyError: '\w+'$"
    r"|'NoneType'|name '\w+' is not defined|invalid literal for int|not supported between instances"
    r"|can only concatenate|Expecting value: line|is not valid JSON$|in JSON at position"
)

_BACKEND = (
    r"(?:database|db|service|server|backend|upstream|api|provider|gateway|index|store|storage|connection"
    r"|request|query|lookup|operation|fetch)"
)
# The tool's own machinery gave way. This may stand anywhere in a reply of a sentence or two.
_BREAKDOWN = re.compile(
    rf"^\W*(?:[\w'-]+,? ){{0,4}}{_BACKEND} (?:(?:is|was|has|seems|appears|to be|currently|temporarily) )*"
    r"(?:down|unavailable|unreachable|offline|locked|not (?:available|responding|reachable|configured)"
    r"|timed out|failed|error\b(?! rate)|did not respond"
    r"|(?:returned|responded with|answered) (?:an error|(?:http |status )?[45]\d\d(?! \w+s\b)))\b"
    r"(?! for| in | on )"
    r"|\b(?:ran into|encountered|hit|there (?:was|is)|had|having) (?:an? |some )?(?:\w+ )?"
    r"(?:problem|error|issue|trouble|snag) (?:while|when|\w+ing)\b"
    r"|^\W*(?:sorry|oops|unfortunately)\b.*\btry (?:again|later)|something went wrong"
    r"|\bconnection (?:to [\w ]{1,30} )?(?:was )?(?:refused|reset|lost)|^\W*(?:problem|trouble) \w+ing\b"
    r"|^\W*(?:[\w'-]+[,:]? ){0,3}(?:could not|couldn't|cannot|can't|unable to) (?:be )?"
    r"(?:connect|reach(?! you)|retriev|load|fetch|complet)"
    r"|^\W*(?:(?:http|status)\W{1,2}[45]\d\d\b(?! means| is| indicates)"
    r"|(?:40[13] )?(?:unauthori[sz]ed|forbidden|access denied)(?:$|[.:])"
    r"|(?:api )?(?:rate limit|quota) (?:exceeded|reached)|timed out|timeout(?: while| exceeded|: [a-z]+ ))"
    r"|no such (?:table|column|file or directory)|\[errno -?\d|socket hang up|max retries exceeded"
    r"|(?-i:\b[A-Z]+_[A-Z_]+) (?:environment variable )?is (?:not set|missing)",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(
    r"\b(?:please|must|required?|missing|invalid|expected|needs?|provide|supply|specify|cannot|wrong|bad"
    r"|error|failed|should be|not (?:a )?valid|no \w+ (?:was )?(?:given|provided|supplied|specified))\b",
    re.IGNORECASE,
)
_REJECTS = re.compile(r"\W*(?:invalid|unsupported|unrecogni[sz]ed|malformed) ([a-z]+)", re.IGNORECASE)
_NOT = re.compile(r"\b(?:not|no) (?=reachable|available|authori|responsive|configured)", re.IGNORECASE)
_TROUBLE = word_set(
    "error err failed failure invalid expired exceeded denied unavailable unreachable unauthorized "
    "unauthorised unconfigured unresponsive offline down broken bad missing rejected refused corrupt "
    "corrupted"
)
_MACHINERY = word_set(
    "api key token credentials authentication authorization auth backend upstream database db system server "
    "service network connection gateway internal disk quota unauthorized unauthorised err unexpected"
)
_GLUE = word_set(
    "the a an our your is are was has have been or to of at for from with please sorry try again later "
    "currently temporarily moment right now"
)
_WRAPPER = word_set("result message error status")
_SHORT = 240
# JSON, a list, a quotation, a heading, or a line that starts with a date or an id.
_RECORD = re.compile(
    r"[{\"#*-]|\[(?!errno)|\d+[-.:)]|(?:how|what|why|when|if)\b"
    r"|(?!http|status|error)(?:\w+ ){0,2}#?[\w-]*\d[\w-]*(?::| \(| \[| -)",
    re.IGNORECASE,
)
_ENVELOPE = word_set(
    "ok success status error errors iserror message msg reason code errorcode errormessage errortype detail "
    "details data statuscode httpstatus body hint suggestion retryable retryafter requestid timestamp "
    "exception stack trace traceback path"
)
_SHOWS_FAILURES = re.compile(
    r"\b(?:(?:sys)?logs?\b|(?:std)?err(?:or)?s?\b|(?:stack|back)?trace|exception|crash|fail|diagnos|health"
    r"|ping\b|explain|defin|(?:http|status) (?:status|code)"
    r"|(?:check|verify|test) (?:\w+ )?(?:connect|serv|database|db|api|url|link|site|endpoint|status))"
)
_OUTCOME = re.compile(r"\b(?:status|state|build|job|run|test|pipeline|deploy|payment)")
_FAILED = re.compile(
    r"\W*(?:(?:build|job|run|tests?|pipeline|deployment|payment) )?failed\b(?! to)", re.IGNORECASE
)
_JUDGES = re.compile(r"\b(?:valid|verif|lint|check(?!out))")
# What people wrote, and what a monitor says, may well tell of a breakdown.
_RELAYS = re.compile(
    r"\b(?:(?:^|get |service |system |server |api |db |database )stat(?:us|e)|incident|alert|outage|monitor"
    r"|notice|announce|message|subject|title|template|translat|echo|faq)"
)


def reads_as_failure(exchange: Exchange) -> bool:
    """It is a success that is worded as a failure."""
    if not exchange.succeeded:
        return False
    data = _data(exchange)
    if isinstance(data, dict) and _is_failed_envelope(data, mapping_at(exchange.params, "arguments")):
        return True
    text = _message(exchange, data)
    return _FAILURE.match(text) is not None or _tells_of_breakdown(exchange, text)


def hides_failure(exchange: Exchange) -> bool:
    """The same, unless the failure may be the very data that was asked for, such as a log or a verdict."""
    if not reads_as_failure(exchange) or _SHOWS_FAILURES.search(asked := _asked_for(exchange)):
        return False
    text = _message(exchange, _data(exchange))
    if _OUTCOME.search(asked) and _FAILED.match(text):
        return False
    return not _JUDGES.search(asked) or _BREAKDOWN.search(text[:_SHORT]) is not None


def failed(exchange: Exchange) -> bool:
    """The server answered, and the call did not work, whether or not it says so properly."""
    return exchange.refused or hides_failure(exchange)


def objects_quietly(wrong: Call, made: list[Call]) -> bool:
    """A call with a wrong argument succeeded, with a failure or a complaint that a good call lacks."""
    if reads_as_failure(wrong.exchange):
        return True
    text = said(wrong.exchange)
    if not wrong.exchange.succeeded or len(text) > _SHORT:
        return False
    good = (call for call in made if call.tool == wrong.tool and call.purpose == "valid")
    usual = " ".join(said(call.exchange) for call in good)
    complaints = [text] if text == repr(wrong.parameter) else _COMPLAINT.findall(text)
    return any(complaint not in usual for complaint in complaints)


def _data(exchange: Exchange) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(said(exchange))
    return exchange.result.get("structuredContent")


def _message(exchange: Exchange, data: Any) -> str:
    """The text, or the one sentence that its JSON only wraps."""
    if isinstance(data, dict) and data.keys() <= _WRAPPER and not _RELAYS.search(_asked_for(exchange)):
        data = data.get("result") or data.get("message") or data.get("error")
    return (data if isinstance(data, str) else said(exchange)).strip()


def _tells_of_breakdown(exchange: Exchange, text: str) -> bool:
    if len(text) > _SHORT or "\n" in text or _RECORD.match(text) or _RELAYS.search(_asked_for(exchange)):
        return False
    if (rejected := _REJECTS.match(text)) and rejected[1].lower() in _parameter_words(exchange):
        return True
    return bool(_BREAKDOWN.search(text) or RAW_EXCEPTION.search(text)) or _is_only_trouble(exchange, text)


def _parameter_words(exchange: Exchange) -> list[str]:
    return split(" ".join(mapping_at(exchange.params, "arguments")))


def _is_only_trouble(exchange: Exchange, text: str) -> bool:
    """In whatever order, its words are those of a failure, and none of them is data."""
    words = {word for word in split(_NOT.sub("un", text)) if not word.isdigit()}
    others = words - _TROUBLE - _MACHINERY - _GLUE - {*split(str(exchange.params.get("name")))}
    return bool(words & _TROUBLE and words & _MACHINERY) and not others


def _is_failed_envelope(data: Json, arguments: Json) -> bool:
    filled = {"".join(split(key)): value for key, value in data.items() if value not in (None, "", [], {})}
    code = filled.get("code") if "message" in filled else None
    status = next(filter(None, map(filled.get, ("status", "statuscode", "httpstatus"))), code)
    bad_status = str(status).lower() in ("error", "failure") or (
        isinstance(status, int) and 400 <= status < 600
    )
    flagged = filled.get("success", filled.get("ok")) is False or filled.get("iserror") is True
    # A record of something that failed has more to it: other fields, or its id beside a status.
    echoed = [] if "status" in filled and not bad_status else list(arguments.values())
    bare = all(key in _ENVELOPE or value in echoed or repr(value) == "0" for key, value in filled.items())
    told = any(map(filled.get, ("error", "errormessage", "exception")))
    only_errors = filled.keys() == {"errors"} and isinstance(filled["errors"], list)
    return bare and (flagged or bad_status or told or only_errors)


def _asked_for(exchange: Exchange) -> str:
    """The tool's name, and the arguments that are single words: a path or an address says nothing."""
    given = mapping_at(exchange.params, "arguments").values()
    words = [value for value in given if isinstance(value, str) and value.isalpha()]
    return " ".join(split(" ".join([str(exchange.params.get("name")), *words])))

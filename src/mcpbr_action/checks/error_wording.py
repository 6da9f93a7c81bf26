"""Guesses from the words of a reply. They may warn or withhold credit, and never decide a verdict."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from mcpbr_action.checks.words import split, word_set
from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.json_data import Json

_FAILURE = lazy_pattern(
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
CIRCUMSTANCES = lazy_pattern(
    r"auth(?!ors?\b)|credential|token|key|(?<![a-z])(?:log|sign)(?:ged|ed)?[ -]?in|config|connect|first"
    r"|\bno \w+ |not set|sampling|elicit|roots|client",
    re.IGNORECASE,
)
RAW_EXCEPTION = lazy_pattern(
    r"Cannot (?:read|set|destructure) propert|is not a function|object has no attribute|not subscriptable"
    r"|is not iterable|(?:list|string|tuple) index out of range|indices must be integers|unhashable type"
    r"|nil pointer dereference|NullPointerException|unsupported operand type|^KeyError: '\w+'$"
    r"|'NoneType'|name '\w+' is not defined|invalid literal for int|not supported between instances"
    r"|can only concatenate|Expecting value: line|is not valid JSON$|in JSON at position"
)
# No argument and no reply makes sound code say these.
BROKEN_CODE = lazy_pattern(
    r"name '\w+' is not defined|(?:^|: |\n)[\w$]+ is not defined$|cannot access (?:local|free) variable"
    r"|referenced before assignment|Cannot access '\w+' before initialization|Assignment to constant variable"
    r"|got an unexpected keyword argument|got multiple values for"
    r"|\(\) takes (?:from )?\d+ (?:to \d+ )?positional"
    r"|\(\) missing \d+ required (?:positional|keyword-only)|cannot import name"
    r"|module '[\w.]+' has no attribute"
    r"|can't be used in 'await' expression|'coroutine' object|cannot be called from a running event loop"
)

_NO_SUCH_CHOICE = (
    r"(?:unknown|unsupported|unhandled|unrecogni[sz]ed|unimplemented|invalid) "
    r"(?:\w+ )?{name}\W{{1,4}}{value}\b"
    r"|\b{value}\W{{1,2}}(?:{name} )?(?:is )?not (?:yet )?implemented"
)


def lacks_choice(text: str, name: str, value: object) -> bool:
    """As in "Unknown action: list"."""
    parts = {"name": re.escape(name).replace("_", "."), "value": re.escape(str(value))}
    return re.search(_NO_SUCH_CHOICE.format(**parts), text, re.IGNORECASE) is not None


_BACKEND = (
    r"(?:database|db|service|server|backend|upstream|api|provider|gateway|index|store|storage|connection"
    r"|request|query|lookup|operation|fetch)"
)
# The tool's own machinery gave way. This may stand anywhere in a reply of a sentence or two.
_BREAKDOWN = lazy_pattern(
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
_COMPLAINT = lazy_pattern(
    r"\b(?:please|must|required?|missing|invalid|expected|needs?|provide|supply|specify|cannot|wrong|bad"
    r"|error|failed|should be|not (?:a )?valid|no \w+ (?:was )?(?:given|provided|supplied|specified))\b",
    re.IGNORECASE,
)
_REJECTS = lazy_pattern(r"\W*(?:invalid|unsupported|unrecogni[sz]ed|malformed) ([a-z]+)", re.IGNORECASE)
_NOT = lazy_pattern(r"\b(?:not|no) (?=reachable|available|authori|responsive|configured)", re.IGNORECASE)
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
_RECORD = lazy_pattern(
    r"[{\"#*-]|\[(?!errno)|\d+[-.:)]|(?:how|what|why|when|if)\b"
    r"|(?!http|status|error)(?:\w+ ){0,2}#?[\w-]*\d[\w-]*(?::| \(| \[| -)",
    re.IGNORECASE,
)
_SHOWS_FAILURES = lazy_pattern(
    r"\b(?:(?:sys)?logs?\b|(?:std)?err(?:or)?s?\b|(?:stack|back)?trace|exception|crash|fail|diagnos|health"
    r"|ping\b|explain|defin|(?:http|status) (?:status|code)"
    r"|(?:check|verify|test) (?:\w+ )?(?:connect|serv|database|db|api|url|link|site|endpoint|status))"
)
_OUTCOME = lazy_pattern(r"\b(?:status|state|build|job|run|test|pipeline|deploy|payment)")
_FAILED = lazy_pattern(
    r"\W*(?:(?:build|job|run|tests?|pipeline|deployment|payment) )?failed\b(?! to)", re.IGNORECASE
)
_JUDGES = lazy_pattern(r"\b(?:valid|verif|lint|check(?!out))")
# What people wrote, and what a monitor says, may well tell of a breakdown.
_RELAYS = lazy_pattern(
    r"\b(?:(?:^|get |service |system |server |api |db |database )stat(?:us|e)|incident|alert|outage|monitor"
    r"|notice|announce|message|subject|title|template|translat|echo|faq)"
)


@dataclass(frozen=True)
class Answer:
    """The text that a call returned."""

    tool: str
    arguments: Json
    text: str

    @cached_property
    def asked_for(self) -> str:
        """The tool's name, and the arguments that are single words: a path or an address says nothing."""
        words = [value for value in self.arguments.values() if isinstance(value, str) and value.isalpha()]
        return " ".join(split(" ".join([self.tool, *words])))

    @cached_property
    def message(self) -> str:
        """The text, or the one sentence that its JSON only wraps."""
        data = None
        with suppress(ValueError, RecursionError):
            data = json.loads(self.text)
        if isinstance(data, dict) and data.keys() <= _WRAPPER and not _RELAYS.search(self.asked_for):
            data = data.get("result") or data.get("message") or data.get("error")
        return (data if isinstance(data, str) else self.text).strip()


def reads_as_failure(answer: Answer) -> bool:
    return _FAILURE.match(answer.message) is not None or _tells_of_breakdown(answer)


def may_be_the_data(answer: Answer) -> bool:
    """A failure may be just what was asked for, as with a log or a verdict."""
    asked, text = answer.asked_for, answer.message
    if _SHOWS_FAILURES.search(asked) or (_OUTCOME.search(asked) and _FAILED.match(text)):
        return True
    return _JUDGES.search(asked) is not None and not _BREAKDOWN.search(text[:_SHORT])


def complaints(text: str, parameter: str) -> list[str]:
    """The words with which a short reply may object to a wrong `parameter`."""
    if len(text) > _SHORT:
        return []
    return [text] if text == repr(parameter) else _COMPLAINT.findall(text)


def _tells_of_breakdown(answer: Answer) -> bool:
    text = answer.message
    if len(text) > _SHORT or "\n" in text or _RECORD.match(text) or _RELAYS.search(answer.asked_for):
        return False
    if (rejected := _REJECTS.match(text)) and rejected[1].lower() in split(" ".join(answer.arguments)):
        return True
    return bool(_BREAKDOWN.search(text) or RAW_EXCEPTION.search(text)) or _is_only_trouble(answer)


def _is_only_trouble(answer: Answer) -> bool:
    """In whatever order, its words are those of a failure, and none of them is data."""
    words = {word for word in split(_NOT.sub("un", answer.message)) if not word.isdigit()}
    others = words - _TROUBLE - _MACHINERY - _GLUE - {*split(answer.tool)}
    return bool(words & _TROUBLE and words & _MACHINERY) and not others

"""What a tool's errors say about the arguments that were made up for it. Wording only excuses here."""

import re
from typing import Literal

from mcpbr_action.checks.error_wording import RAW_EXCEPTION
from mcpbr_action.checks.outcomes import said, shows_broken_code
from mcpbr_action.checks.sweep.markers import FREE_KEY, plain_values
from mcpbr_action.checks.sweep.noise import holds, marks_of
from mcpbr_action.checks.sweep.search import Search
from mcpbr_action.checks.sweep.session import Attempt
from mcpbr_action.util.json_data import as_object, compact_json

_INVALID_PARAMS = -32602
_SCANNED = 2_000
_REFUSES = re.compile(
    r"invalid|validation|required|must|expected|provide|specify|not found|no such|does not exist|unknown"
    r"|not allowed|denied|outside|unsupported|already|at least",
    re.IGNORECASE,
)
_OF_THE_SHAPE = re.compile(
    r"\b(?:required|missing|at least (?:one|an?)|must (?:be )?(?:provide|specif|give)\w*"
    r"|no \w+ (?:was )?(?:given|provided|specified)|unrecognized key|unexpected keyword"
    r"|(?:received|got) (?:undefined|string|number|object|array))",
    re.IGNORECASE,
)
_OF_A_VALUE = re.compile(
    r"\b(?:valid|format|pattern|match|absolute|scheme|contain|start|begin|character|digit|numeric|uuid|iso"
    r"|file|exist|found|only|exactly|both|together|confirm|when|if|first|before|permission|scope)(?:e?s|ing)?\b",
    re.IGNORECASE,
)


def was_refused(search: Search, attempt: Attempt) -> bool:
    """A tool that fails for a reason of its own has not refused."""
    if attempt.ending != "error" or any(shows_broken_code(each.exchange) for each in search.tried):
        return False
    return is_about_arguments(search, attempt) and not _contradicts_its_schema(search)


def is_about_arguments(search: Search, attempt: Attempt) -> bool:
    text = said(attempt.exchange)
    named = (*search.markers.properties, *(str(each) for _, each in plain_values(attempt.arguments)))
    about_them = _REFUSES.search(text) or (
        any(each in text for each in named) and not RAW_EXCEPTION.search(text)
    )
    asks = attempt.exchange.result.get("resultType") == "input_required"
    return asks or bool(
        named and (about_them or as_object(attempt.exchange.body).get("code") == _INVALID_PARAMS)
    )


def _contradicts_its_schema(search: Search) -> bool:
    """Even with all that its schema lists, it misses an argument or wants another type.

    New validation objects to a made-up value. This objects to the call's shape, which any agent's would have.
    """
    if not (search.tried and search.last) or search.last.worked:
        return False
    # The keys of a free object, or of JSON in a text, are made up too.
    if f'"{FREE_KEY}"' in compact_json(search.last.arguments).replace("\\", ""):
        return False
    return all(map(_objects_to_the_shape, (*search.tried, search.last)))


def _objects_to_the_shape(attempt: Attempt) -> bool:
    text = said(attempt.exchange)[:_SCANNED]
    quotes_a_value = any(holds(text, mark) for mark in marks_of(attempt.arguments).values())
    return bool(_OF_THE_SHAPE.search(text)) and not (quotes_a_value or _OF_A_VALUE.search(text))


def turned_down(search: Search) -> dict[str, Literal["absence", "value"]]:
    """The arguments that it named when it refused a call. One among several that it missed is not needed."""
    found: dict[str, Literal["absence", "value"]] = {}
    for attempt in (each for each in search.tried if not each.requests):
        text = said(attempt.exchange)[:_SCANNED]
        named = search.markers.properties.keys() & re.findall(r"[\w-]+", text)
        if len(absent := named - attempt.arguments.keys()) == 1:
            found.setdefault(absent.pop(), "absence")
        elif not absent:
            quoted = {name for name, mark in marks_of(attempt.arguments).items() if holds(text, mark)}
            found |= dict.fromkeys(named | quoted, "value")
    return dict(sorted(found.items()))

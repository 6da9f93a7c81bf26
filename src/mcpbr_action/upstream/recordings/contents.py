"""What data recordings hold, for the person who is about to commit them."""

import re
from collections.abc import Iterator, Sequence

from mcpbr_action.upstream.bodies import as_text
from mcpbr_action.upstream.recordings.har import is_text
from mcpbr_action.upstream.recordings.take import Entry
from mcpbr_action.util.text import first_few, one_line, plural

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[A-Za-z][\w-]{1,62}+)+")
_FIELD = re.compile(r'"([\w-]{1,40})"\s*:\s*["\d{]')
_PERSONAL = re.compile(
    r"(?:first|last|full|real|display|user)_?name|phone|mobile|address|birth|avatar|salary|iban|ssn|^ip$",
    re.IGNORECASE,
)
_NAMED = 5


def contents(entries: Sequence[Entry]) -> Iterator[str]:
    """A line on each kind."""
    bodies = [body for entry in entries for body in (entry.request.body, entry.reply.body) if body]
    texts = [*(entry.request.target for entry in entries), *map(as_text, filter(is_text, bodies))]
    hosts = {entry.request.host for entry in entries}
    yield f"{plural(len(entries), 'request')} to {_listed(hosts)}, with all that was answered"
    if emails := {email for text in texts for email in _EMAIL.findall(text)}:
        yield f"{len(emails):,} email {'address' if len(emails) == 1 else 'addresses'}: {_listed(emails)}"
    if fields := set(filter(_PERSONAL.search, {name for text in texts for name in _FIELD.findall(text)})):
        yield f"fields that may be personal: {_listed(fields)}"
    if binary := sum(not is_text(body) for body in bodies):
        yield f"{plural(binary, 'binary file')}, in which a packed credential would not have been found"


def _listed(names: set[str]) -> str:
    return first_few([one_line(name, 80) for name in sorted(names)], _NAMED)

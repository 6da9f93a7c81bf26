"""Patterns that look for plain text. A model gives only the text, so nothing that it writes is ever run."""

import re

_NO_NUMBER_BEFORE = r"(?<!\d)(?<!\d\.)"
_NO_NUMBER_AFTER = r"(?!\d|\.0*[1-9]|,\d{3})"


def exactly(text: str) -> str:
    """But not as a part of a longer number."""
    escaped = re.sub(r"\\([ &~#-])", r"\1", re.escape(text))
    return _NO_NUMBER_BEFORE * text[:1].isdigit() + escaped + _NO_NUMBER_AFTER * text[-1:].isdigit()


def in_an_answer(text: str) -> str:
    """In either case, and as whole words in the scripts that have spaces between them."""
    before, after = (r"\b" * (edge.isascii() and edge.isalpha()) for edge in (text[:1], text[-1:]))
    return f"(?i){before}{exactly(text)}{after}"


def as_the_last_line(text: str) -> str:
    """Alone there, but for emphasis, quotes, a label and a full stop."""
    words = r"\s+".join(map(exactly, text.split()))
    return rf"""(?im)^[ *`"]*(?:answer:[ *`"]*)?{words}[\s*`".]*\Z"""

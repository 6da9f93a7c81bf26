"""Which kinds of problem fail the job."""

from typing import get_args

from mcpbr_action.record.run import FailureKind
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.validation import suggest


def parse_fail_on(text: str | None) -> frozenset[str] | None:
    words = frozenset((text or "any").replace(",", " ").lower().split())
    valid = ["any", "never", "none", "fail", "error", *get_args(FailureKind)]
    for word in words.difference(valid):
        raise UsageError(f"`fail-on` does not know `{word}`. {suggest(word, valid)}")
    return None if "any" in words or not words else words

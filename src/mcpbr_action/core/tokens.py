"""A token count that is the same with and without a key or a network."""

import json
import re

# The pieces that byte-pair tokenizers tend to make. docs/checks.md says how close the count comes.
_PIECE = re.compile(
    r" ?[A-Z]?[a-z]{1,11}| ?[A-Z]{1,3}|[0-9]{1,3}| ?[!-/:-@\[-^`{-~]{1,4}"
    r"| ?[\x80-\u2e7f]{1,4}|[\u2e80-\uffff]{1,2}|\s{1,16}|[^_]|_(?![a-z])",
    re.ASCII,
)
_LONGEST_COUNTED = 200_000


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def estimate_tokens(value: object) -> int:
    """Of text, or of JSON data as it is sent. A huge text is judged by its beginning."""
    text = value if isinstance(value, str) else compact_json(value)
    counted = text[:_LONGEST_COUNTED]
    return len(_PIECE.findall(counted)) * len(text) // max(len(counted), 1)

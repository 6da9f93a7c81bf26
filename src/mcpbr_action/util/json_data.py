"""JSON data: its size, its fingerprint, and its parts where any may be missing or of the wrong type."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

# The pieces that byte-pair tokenizers tend to make. docs/checks.md says how close the count comes.
_PIECE = re.compile(
    r" ?[A-Z]?[a-z]{1,11}| ?[A-Z]{1,3}|[0-9]{1,3}| ?[!-/:-@\[-^`{-~]{1,4}"
    r"| ?[\x80-\u2e7f]{1,4}|[\u2e80-\uffff]{1,2}|\s{1,16}|[^_]|_(?![a-z])",
    re.ASCII,
)
_LONGEST_COUNTED = 200_000

Json = dict[str, Any]


def compact_json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def estimate_tokens(value: object) -> int:
    """Of text, or of JSON data as it is sent. A huge text is judged by its beginning."""
    text = value if isinstance(value, str) else compact_json(value)
    counted = text[:_LONGEST_COUNTED]
    return len(_PIECE.findall(counted)) * len(text) // max(len(counted), 1)


def digest(*parts: Any) -> str:
    """A short, stable fingerprint of JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def text_at(data: Any, key: str) -> str:
    value = data.get(key) if isinstance(data, dict) else None
    return value if isinstance(value, str) else ""


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mapping_at(data: Any, key: str) -> Json:
    return as_object(as_object(data).get(key))


def objects_at(data: Any, key: str) -> list[Json]:
    items = data.get(key) if isinstance(data, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def scalars(value: Any) -> Iterator[str]:
    """Each value inside, as text. A string keeps its own characters, with no quotes or escapes."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from scalars(inner)
    else:
        yield value if isinstance(value, str) else compact_json(value)


def is_number(value: Any) -> bool:
    return type(value) in (int, float)

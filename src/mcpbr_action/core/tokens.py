"""A token count that is the same with and without a key or a network."""

import json


def estimate_tokens(value: object) -> int:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), ensure_ascii=False)
    return len(text) * 2 // 7

"""Text that changes from run to run without meaning anything."""

import re
from collections.abc import Sequence

# Most specific first. Plain numbers are absent on purpose: a changed number is usually a changed answer.
_LOOKS_VOLATILE = (
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?",
    r"(Mon|Tue|Wed|Thu|Fri|Sat|Sun),? \w+ +\w+ (\d{4} )?\d\d:\d\d:\d\d",
    r"\b[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    r"\b1[6-9]\d{8}(\d{3}){0,3}(\.\d+)?\b",
    r"\b\d\d:\d\d:\d\d(\.\d+)?\b",
    r"\b\d+(\.\d+)? ?(ns|µs|ms|s|seconds)\b",
    r"\b0x[0-9a-f]{6,}\b",
    r"(?<![0-9a-zA-Z])[0-9a-f]{12,}\b",
    r"/tmp/[\w.-]+",
)


def without(patterns: Sequence[str], text: str) -> str:
    for pattern in patterns:
        text = re.sub(pattern, lambda found: "…" if found[0] else "", text)
    return text


def passed_back(pattern: str, before: str, now: str, later: str) -> bool:
    """Whether something that `pattern` matched, and that has since changed, turns up in `later`."""
    gone = {found[0] for found in re.finditer(pattern, before)} - {
        found[0] for found in re.finditer(pattern, now)
    }
    # A pattern may take in a label, as `id: \w+` does, which the agent would leave out.
    values = {re.findall(r"[\w.:+-]+", f"none {text}")[-1] for text in gone}
    return any(re.search(rf"(?<!\w){re.escape(value)}(?!\w)", later) for value in values)


def explaining(before: str, now: str) -> list[str]:
    """The fewest usual patterns under which two texts are the same; none if they really differ."""

    def same(patterns: Sequence[str]) -> bool:
        return without(patterns, before) == without(patterns, now)

    needed = list(_LOOKS_VOLATILE)
    if not same(needed):
        return []
    for pattern in reversed(_LOOKS_VOLATILE):
        if same(rest := [other for other in needed if other != pattern]):
            needed = rest
    return needed

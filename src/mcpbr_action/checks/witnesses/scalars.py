"""Numbers and texts on each side of every line that some schemas draw. The most ordinary come first."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice, pairwise
from typing import Any

from mcpbr_action.checks.witnesses.patterns import MOST_PARTS, samples
from mcpbr_action.checks.witnesses.plain import Form
from mcpbr_action.util.json_data import Json, is_number

_LONGEST = 1_000_000
_MOST_CHOICES = 100
# Takes a repeat such as `{1,255}` to its end.
_LONG_REPEAT = 300
_TEXTS = ("a", "", "A", "0", "a b", "-", "_", "/", "\n", "é")


def sizes(nodes: Sequence[Json], of: str, most: int) -> list[int]:
    """At and just outside the bounds on `Length`, `Items` or `Properties`."""
    lows = [node[f"min{of}"] - step for node in nodes if f"min{of}" in node for step in (0, 1)]
    highs = [node[f"max{of}"] + step for node in nodes if f"max{of}" in node for step in (0, 1)]
    return sorted({size for size in (*lows, *highs) if size <= most})


def choices(listed: Sequence[Any], hints: Sequence[Json]) -> list[Any]:
    """Of a long list: the first, the extremes, and those that another list lacks."""
    if len(listed) <= _MOST_CHOICES:
        return list(listed)
    others = [node["enum"] for node in hints if "enum" in node]
    by_size = sorted(listed, key=lambda each: each if is_number(each) else len(str(each)))
    lost = sorted(listed, key=lambda each: (sum(each in other for other in others), len(others)))
    return [listed[0], by_size[0], by_size[-1], *lost[:_MOST_CHOICES]]


def _listed(nodes: Sequence[Json]) -> list[Any]:
    return [value for node in nodes if "enum" in node for value in node["enum"].values]


def numbers(form: Form, hints: Sequence[Json]) -> Iterator[float]:
    nodes = [*form, *hints]
    bounds = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
    listed = sorted({each for each in _listed(hints) if is_number(each) and abs(each) < 2**53})
    given = [node[key] for node in nodes for key in bounds if key in node]
    steps = [Fraction(str(node["multipleOf"])) for node in nodes if "multipleOf" in node]
    marks = sorted({Fraction(str(each)) for each in (0, *given, *listed[:20], *listed[-1:])})
    near = [
        (math.floor(mark / step) + shift) * step
        for step in dict.fromkeys([Fraction(1), *steps, math.prod(set(steps), start=Fraction(1))])
        for mark in marks
        for shift in (1, 0, -1, 2, -2)
    ]
    between = [(low + high) / 2 for low, high in pairwise([marks[0] - 1, *marks, marks[-1] + 1])]
    thirds = [(2 * low + high) / 3 for low, high in pairwise(marks)]
    for number in dict.fromkeys([Fraction(1), *near, *marks, *between, *thirds]):
        if abs(number) < 2**53:
            yield int(number) if number.denominator == 1 else float(number)


def texts(form: Form, hints: Sequence[Json]) -> Iterator[str]:
    nodes = [*form, *hints]
    lengths = sizes(nodes, "Length", _LONGEST)
    patterns = [node["pattern"] for node in nodes if "pattern" in node]
    repeats = sorted({min(length, MOST_PARTS) for length in lengths})
    matching = (
        text for pattern in patterns for n in (1, 8, *repeats, _LONG_REPEAT) for text in samples(pattern, n)
    )
    first = list(islice(matching, 8))
    listed = [each for each in _listed(hints) if isinstance(each, str)]
    unlisted = "x" * (max(map(len, listed), default=0) + 1)
    # These may be many and long, so each is made only if the search gets to it.
    sized = (letter * length for length in lengths for letter in "a0-")
    padded = (text.ljust(length, text[-1:] or "a")[:length] for text in first for length in lengths)
    # A pattern without anchors allows anything around its match.
    around = [each for text in first for each in (f"{text}-", f"-{text}")]
    seen = set()
    for text in chain(_TEXTS, first, matching, sized, padded, around, listed[:20], [unlisted]):
        if text not in seen:
            seen.add(text)
            yield text

"""Work that is done only when it is first needed, and then kept."""

import re
import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

Subject = TypeVar("Subject")
Result = TypeVar("Result")


def once_for_each(work: Callable[[Subject], Result]) -> Callable[[Subject], Result]:
    """By identity, so the object needs no hash. Neither it nor the shared result may change afterwards."""
    results: dict[int, Result] = {}

    @wraps(work)
    def remembered(subject: Subject) -> Result:
        if id(subject) not in results:
            results[id(subject)] = work(subject)
            weakref.finalize(subject, results.pop, id(subject), None)
        return results[id(subject)]

    return remembered


def lazy_pattern(expression: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but at its first use, since a long pattern takes a millisecond of every start-up.

    Call its own methods. The functions of `re` do not take it.
    """
    return cast(re.Pattern[str], _LazyPattern(expression, flags))


class _LazyPattern:
    def __init__(self, expression: str, flags: int) -> None:
        self._given = expression, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(re.compile(*self._given), name))
        return found

"""Results that are kept for as long as the object that they were worked out from."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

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

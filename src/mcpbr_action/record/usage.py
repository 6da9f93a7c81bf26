"""The tokens that model calls used."""

from typing import Annotated, Self

from pydantic import Field

from mcpbr_action.record.base import Record

# Bounded, because a results file is not trusted and its sums become floats.
Count = Annotated[int, Field(gt=-(10**15), lt=10**15)]


class Usage(Record):
    """Tokens by how they are priced. `input` is only the part that no cache touched."""

    input: Count = 0
    output: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    cache_read: Count = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_write_1h + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: Self) -> Self:
        return type(self)(**{kind: count + getattr(other, kind) for kind, count in self})

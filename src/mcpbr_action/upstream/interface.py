"""The stand-in, as the sweep meets it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

_HEADER_NAME = re.compile(r"[\w!#$%&*+.^|~-]+", re.ASCII)


@dataclass(frozen=True)
class Request:
    """As it arrived, with nothing decoded."""

    host: str
    """With its port, if that is not the usual one."""
    method: str
    target: str
    """The path and the query."""
    headers: Mapping[str, str]
    """By names in lower case."""
    body: bytes
    """Its start, if it is long and the stand-in does not keep whole bodies."""
    secure: bool = True

    @property
    def url(self) -> str:
        return f"{'https' if self.secure else 'http'}://{self.host}{self.target}"


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b"{}"
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})
    """A header that is sent several times has a value on each line."""


class StandIn(Protocol):
    """It answers for every host of one started server."""

    respond: Callable[[Request], Reply]
    """Called in our event loop for each request. Until it is replaced, every reply is 200 and `{}`."""

    @property
    def credentials(self) -> Sequence[str]:
        """The dummies that the server was given."""

    @property
    def troubles(self) -> Sequence[str]:
        """What could not be answered so far, each as a clause, such as "it does not trust the CA"."""


def is_a_header(name: str, value: str) -> bool:
    """Whether HTTP/1.1 can carry it."""
    return bool(_HEADER_NAME.fullmatch(name)) and all(
        line.strip().isprintable() for line in value.split("\n")
    )

"""The stand-in, as the sweep meets it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol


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
    """Its start, if it is long."""


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: bytes = b"{}"
    headers: Mapping[str, str] = field(default_factory=lambda: {"content-type": "application/json"})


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

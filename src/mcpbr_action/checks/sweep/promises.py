"""What held of a tool, such as "it sends each write once". A change fails if one held and no longer does."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mcpbr_action.checks.observations import Exchange

SHOWS_RECORDS = "its result shows the records that the API lists"
EVERY_RECORD = "its result has every record that the API lists"
PAGE_TOKEN = "it passes on or follows the API's page token"
OF_ONE_API = (SHOWS_RECORDS, EVERY_RECORD, PAGE_TOKEN)
"""They rest on a guess at the reply's form, which another request may not have."""


@dataclass
class Promises:
    """One that the calls cannot decide is left out."""

    held: dict[str, bool] = field(default_factory=dict)
    proofs: dict[str, list[Exchange]] = field(default_factory=dict)
    """The calls that break a promise so plainly that even a first run warns of it."""

    def note(self, promise: str, held: bool, proof: Sequence[Exchange] = ()) -> None:
        self.held[promise] = held
        if proof and not held:
            self.proofs[promise] = list(proof)

    def __or__(self, other: "Promises") -> "Promises":
        return Promises(self.held | other.held, self.proofs | other.proofs)

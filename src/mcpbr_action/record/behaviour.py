"""What a sealed server's tools did. Two sweeps of one build give the same, so runs can be compared."""

from typing import Literal

from mcpbr_action.record.base import Record
from mcpbr_action.util.json_data import Json

Ending = Literal["success", "error", "crash", "hang"]
Upset = Literal["201", "204", "empty", "sparse", "refusal", "401", "404", "429", "500"]
"""A reply other than the one on which the tool succeeds."""
FAILING: tuple[Upset, ...] = ("401", "404", "429", "500")
_IN_WORDS = {"empty": "an empty result", "sparse": "null and missing fields", "refusal": "an error in a 200"}


def in_words(upset: Upset) -> str:
    return _IN_WORDS.get(upset, upset)


class Sent(Record):
    """One request. `{name}` stands for that argument's value, and `…` for noise."""

    host: str
    method: str
    path: str
    query: dict[str, str] = {}
    body: dict[str, str] = {}
    """By field, with dots between the levels. A body that has no fields is under the empty name."""
    credential: bool = False
    """It carried one of the dummies."""
    headers: dict[str, str] = {}
    """Those that sign in, or name the body's type or the API's version."""
    types: dict[str, str] = {}
    """Of the fields in a JSON body that are no text."""


class Variation(Record):
    """A call that differs in one way from the one with the most arguments."""

    ending: Ending
    said: str = ""
    threw: bool = False
    """It failed with a raw exception, or did not know a choice that its schema lists."""
    requests: list[Sent] = []
    """With only the fields that differ from that call's."""


class ToolBehaviour(Record):
    """Arguments are named with dots between the levels."""

    operation: str = ""
    """For a tool that picks its work by an argument: which work this is about, such as `action=list`."""
    other_operations: list["ToolBehaviour"] = []
    calls: list[Json] = []
    """The arguments that it took, with `{workdir}` for the scratch folder. A later sweep tries them first."""
    ending: Ending = "error"
    """The best that any arguments and any reply gave."""
    said: str = ""
    """If that is no success, the start of what it answered."""
    refused: bool = False
    """It turned down all the arguments that were tried, before doing anything."""
    turned_down: dict[str, Literal["absence", "value"]] = {}
    """The arguments that it named in a refusal, and whether it missed one or minded its made-up value."""
    unsuited: bool = False
    """It failed for want of something in the stand-in's replies, which the real API may well give."""
    requests: list[Sent] = []
    """Of the call with the most arguments: each once, sorted, with `GET` first."""
    arrives: dict[str, list[str]] = {}
    """For each argument that was given, where it showed in a request or changed one. Empty if nowhere."""
    encoded: dict[str, bool] = {}
    """For each argument that arrives in a path or a query: whether `/?#&` in it leave the structure alone."""
    variations: dict[str, Variation] = {}
    """By a few words, such as "with two items in each list"."""
    upsets: dict[Upset, Ending] = {}
    throws: list[Upset] = []
    """The replies that are no failures, and on which it fails with a raw exception."""
    uses_reply: bool = False
    """Its result holds something of what the API answered."""
    shape: dict[str, list[str]] = {}
    """Of a successful result: by path, the types of its fields."""
    answer: str = ""
    """The start of that result's text, with `…` for noise. Empty if it cannot be told from noise."""
    replies: str = ""
    """A digest of what the stand-in answered. Answers to other replies cannot be compared."""
    answers: dict[str, str] = {}
    """Of a tool that sends no request: by a few words about a call, what it answered at two starts."""
    effects: dict[str, bool] = {}
    """By optional argument that is not sent: whether varying it changed the result."""
    promises: dict[str, bool] = {}
    """By a few words, such as "its page token leads to a new page", whether that held."""

    @property
    def endpoints(self) -> set[tuple[str, str, str]]:
        return {(sent.method, sent.host, sent.path) for sent in self.requests}

    @property
    def operations(self) -> dict[str, "ToolBehaviour"]:
        return {each.operation: each for each in (self, *self.other_operations)}


class Sweep(Record):
    tools: dict[str, ToolBehaviour] = {}
    """Those that were called."""


class BehaviourChange(Record):
    tool: str
    kind: str
    before: str
    now: str
    """Both are short, with names between backticks."""

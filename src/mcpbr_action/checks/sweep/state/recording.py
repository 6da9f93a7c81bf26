"""Adds what the checks of state showed to what the sweep has recorded of a tool."""

from mcpbr_action.checks.observations import Call, SweptTool
from mcpbr_action.checks.sweep.noise import NOISE
from mcpbr_action.checks.sweep.recording import Recorder
from mcpbr_action.checks.sweep.state.calls import Shown
from mcpbr_action.checks.sweep.state.parameters import kind_of, words_of
from mcpbr_action.checks.sweep.state.results import MARKER, fields
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json

_LONGEST_COUNTER = 4


def enter(tool: LocalTool, shown: Shown, swept: SweptTool, version: str) -> list[Call]:
    """Returns the calls that the rules should judge too."""
    name, behaviour, calls = tool.name, swept.behaviour, []
    behaviour.answers = {
        words: text.replace(version, NOISE) if "." in version else text
        for words, text in sorted(shown.answers.items())
    }
    behaviour.effects = dict(sorted(shown.effects.items()))
    behaviour.promises = dict(sorted((behaviour.promises | shown.promises).items()))
    swept.broken_promises |= {
        promise: [each.model_copy(update={"body": None}) for each in proof]
        for promise, proof in shown.broken.items()
    }
    if success := shown.success:
        if behaviour.ending != "success" and _holds_at_any_start(success.arguments):
            behaviour.calls = [success.arguments]
        behaviour.ending, behaviour.said, behaviour.refused = "success", "", False
        behaviour.shape, swept.failures = Recorder(success, {}, version).shape(), []
        calls.append(Call(tool=name, purpose="valid", exchange=success.exchange, swept=True))
    return calls + [Call(tool=name, purpose="edge", exchange=each, swept=True) for each in shown.unusual]


def _holds_at_any_start(arguments: Json) -> bool:
    """An id that is random, or a time, would make two sweeps of one build differ."""
    ids = (str(value) for key, value in fields(arguments) if kind_of(words_of(key)) == "id")
    return all(len(each) <= _LONGEST_COUNTER or MARKER.fullmatch(each) for each in ids)

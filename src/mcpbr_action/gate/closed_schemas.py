"""An SDK's upgrade can add `additionalProperties: false` to every schema. That is one warning.

An agent that follows the definition sends no other property, so none of its calls break.
"""

from collections import defaultdict

from mcpbr_action.checks.input_changes import CLOSED
from mcpbr_action.gate.behaviour.requests import named
from mcpbr_action.record.check_report import BREAKING_CHANGE
from mcpbr_action.record.run import Finding

_FIX = (
    "An upgrade of an SDK can add `additionalProperties: false` unasked. "
    'If it is not meant, take it out. A waiver needs `tool: "*"`.'
)


def with_closed_schemas_as_one(findings: list[Finding]) -> list[Finding]:
    """Only those of the same standing are joined, so a waiver for one tool still covers that one alone."""
    groups: defaultdict[object, list[Finding]] = defaultdict(list)
    for index, found in enumerate(findings):
        groups[(found.waived, found.new, found.on_base) if _is_closed(found) else index].append(found)
    return [found for group in groups.values() for found in _joined(group)]


def softened(found: Finding) -> Finding:
    return found.model_copy(update={"severity": "warning"}) if _is_closed(found) else found


def _is_closed(found: Finding) -> bool:
    # One with a title is about behaviour, and may end in any word.
    return found.rule == BREAKING_CHANGE and not found.title and found.subject.split(" ")[-1] == CLOSED


def _joined(group: list[Finding]) -> list[Finding]:
    tools = list(dict.fromkeys(found.tool or "" for found in group))
    if len(tools) == 1:
        return group
    message = f"{len(tools):,} tools no longer take properties that they do not list: {named(tools)}."
    return [group[0].model_copy(update={"tool": None, "subject": CLOSED, "message": message, "fix": _FIX})]

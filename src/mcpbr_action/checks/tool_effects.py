"""Which tools may be called."""

import re
from collections import Counter

from mcpbr_action.checks.words import split, word_set
from mcpbr_action.config.sections import ChecksConfig
from mcpbr_action.util.json_data import Json, mapping_at, text_at
from mcpbr_action.util.text import one_line, plural

OVER_THE_LIMIT = "beyond the limit on calls"
_TASK = "runs only as a task"

# Wider than what a rule would report: a wrong guess here only leaves a tool uncalled.
_ACTIONS = word_set(
    "add append apply approve archive assign ban book buy cancel charge checkout clean cleanup clear clone "
    "close commit copy create deactivate del delete deploy destroy disable drop edit enable erase exec "
    "execute flush grant import init insert install invite kill launch mark merge migrate mkdir modify move "
    "patch pay post prune publish purchase purge push put reboot refund register reject remove rename "
    "replace reset restart restore revert revoke rm rollback rotate run save schedule send set shutdown "
    "start stop store submit sync terminate toggle transfer truncate uninstall unlink update upload upsert "
    "wipe write"
)
READING_VERBS = word_set(
    "get list read search find show describe count view lookup query check fetch preview is has can validate"
)
_JOINS = word_set("and or then")
_ARITHMETIC = word_set("add two numbers integers ints floats")
_DELETES = re.compile(
    r"\W*(?:(?:permanently|irreversibly) (?:delete|remove|erase|destroy|drop|overwrite)"
    r"|delete|erase|destroy|purge|wipe)s? (?:an?|the|all|every|one|any|old)\b",
    re.IGNORECASE,
)


def declared(tool: Json, hint: str) -> bool:
    return mapping_at(tool, "annotations").get(hint) is True


def described_deletion(tool: Json) -> str | None:
    """The words with which its description begins, if they say that it deletes."""
    found = _DELETES.match(text_at(tool, "description"))
    return found[0] if found else None


def action_in(name: str) -> str | None:
    """After a word for reading, as in `get_commit`, an action is a noun, until an `and` or `or`."""
    if _ARITHMETIC.issuperset(split(name)):
        return None
    reading = False
    for word in split(name):
        if word in _ACTIONS and not reading:
            return word
        reading = word in READING_VERBS or (reading and word not in _JOINS)
    return None


def why_not(tool: Json, settings: ChecksConfig) -> str | None:
    name = text_at(tool, "name")
    if mapping_at(tool, "execution").get("taskSupport") == "required":
        return _TASK
    if settings.allow_writes or name in settings.call:
        return None
    if not declared(tool, "readOnlyHint"):
        return "no `readOnlyHint: true`"
    if declared(tool, "destructiveHint"):
        return "declared destructive"
    if mapping_at(tool, "annotations").get("openWorldHint") is not False:
        return "no `openWorldHint: false`"
    return "named or described as writing" if described_deletion(tool) or action_in(name) else None


def called_by_default(tool: Json) -> bool:
    return why_not(tool, ChecksConfig()) is None


def uncalled_note(not_called: dict[str, str]) -> str:
    """How many tools were left out, why, and what to do about it."""
    examples = {reason: name for name, reason in reversed(not_called.items())}
    reasons = "; ".join(
        f"`{one_line(examples[reason], 64)}`{f' and {count - 1:,} more' if count > 1 else ''} ({reason})"
        for reason, count in Counter(not_called.values()).most_common()
    )
    advice = " List those that are safe to call under `checks.call`." if examples.keys() - {_TASK} else ""
    left = plural(len(not_called), "tool")
    return f"The checks left {left} uncalled, so a fault in a call is not seen: {reasons}.{advice}"

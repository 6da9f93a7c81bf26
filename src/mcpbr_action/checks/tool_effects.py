"""Whether a tool writes, going by its annotations, name and description, and so whether it may be called.

A wrong guess costs differently: `may_write` errs towards yes, since that only leaves a tool uncalled, and
`changing_verb` towards no, since a rule reports it.
"""

import re
from collections import Counter

from mcpbr_action.checks.definitions import tool_of
from mcpbr_action.checks.words import split, stem, word_set
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import Json, mapping_at, text_at
from mcpbr_action.util.text import one_line, plural

_ACTIONS = word_set(
    "add append apply approve archive assign ban book buy cancel charge checkout clean cleanup clear clone "
    "close commit copy create deactivate del delete deploy destroy disable drop edit enable erase exec "
    "execute flush grant import init insert install invite kill launch mark merge migrate mkdir modify move "
    "patch pay post prune publish purchase purge push put reboot refund register reject remove rename "
    "replace reset restart restore revert revoke rm rollback rotate run save schedule send set shutdown "
    "start stop store submit sync terminate toggle transfer truncate uninstall unlink update upload upsert "
    "wipe write"
)
_ACTIONS_ANYWHERE = _ACTIONS - word_set("book invite purchase refund schedule store sync") | {"trigger"}
"""Less those that name a thing about as often, as in `get_schedule`."""
_READING_VERBS = word_set(
    "get list read search find show describe count view lookup query check fetch preview is has can validate"
)
_JOINS = word_set("and or then")
_ARITHMETIC = word_set("add two numbers integers ints floats")
_DELETES = re.compile(
    r"\W*(?:(?:permanently|irreversibly) (?:delete|remove|erase|destroy|drop|overwrite)"
    r"|delete|erase|destroy|purge|wipe)s? (?:an?|the|all|every|one|any|old)\b",
    re.IGNORECASE,
)

DESTROYS = word_set("delete destroy drop erase purge truncate wipe kill terminate uninstall")
_CHANGES = DESTROYS | word_set("write save send update upload insert deploy publish cancel rename revoke")
# `create_chart` and `remove_accents` only compute, so these need a word for something that is kept.
_MAY_CHANGE = word_set("create add remove set edit modify reset clear move archive append")
_VERBS = _CHANGES | _MAY_CHANGE | _READING_VERBS
_KEPT = word_set(
    "user account customer order invoice payment record row file folder directory note issue ticket task "
    "comment post event branch repo repository database table password member project contact"
)
_COMPUTES = re.compile(
    r"\b(?:string|text|duplicates|preview|dry.run|draft|template|simulat\w+"
    r"|(?:without|not|never|nothing is) (?:sav|stor|chang|modif|writ|send|sent|delet|creat)\w+)\b"
)

OVER_THE_LIMIT = "beyond the limit on calls"
_TASK = "runs only as a task"


def may_write(tool: Tool) -> str | None:
    """The sign that it may, whatever it says about being read-only."""
    if tool.annotations.get("destructiveHint") is True:
        return "declared destructive"
    if tool.annotations.get("readOnlyHint") is False:
        return "declared as writing"
    return "named or described as writing" if described_deletion(tool) or action_in(tool.name) else None


def is_unsafe_for_an_agent(tool: Tool) -> bool:
    """For a tool that need not be declared read-only, so even `search_replace` counts."""
    return bool(may_write(tool) or name_words(tool) & _ACTIONS_ANYWHERE)


def name_words(tool: Tool) -> set[str]:
    """Unlike `split`, this also parts an acronym from the next word, as in `getAPIKey`."""
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", tool.name)}


def changing_verb(tool: Tool) -> str | None:
    """The word by which its name plainly says that it changes something that is kept."""
    words = split(tool.name)
    # A name starts with its verb, or with the server's name, as `notes_delete_page` does.
    verb = next((word for word in words[:2] if word in _VERBS), None)
    if verb in _MAY_CHANGE:
        kept = stem(words[-1]) in _KEPT and not _COMPUTES.search(tool.description.lower())
        return verb if kept else None
    # `truncate_text` and `drop_duplicates` change only their argument.
    computes = verb in ("truncate", "drop") and _COMPUTES.search(" ".join(words))
    return verb if verb in _CHANGES and not computes else None


def plainly_deletes(tool: Tool) -> str | None:
    """The same as `described_deletion`, unless it may only compute something."""
    return None if _COMPUTES.search(tool.description.lower()) else described_deletion(tool)


def described_deletion(tool: Tool) -> str | None:
    """The words with which its description begins, if they say that it deletes."""
    found = _DELETES.match(tool.description)
    return found[0] if found else None


def action_in(name: str) -> str | None:
    """After a word for reading, as in `get_commit`, an action is a noun, until an `and` or `or`."""
    if _ARITHMETIC.issuperset(split(name)):
        return None
    reading = False
    for word in split(name):
        if word in _ACTIONS and not reading:
            return word
        reading = word in _READING_VERBS or (reading and word not in _JOINS)
    return None


def declared(tool: Json, hint: str) -> bool:
    return mapping_at(tool, "annotations").get(hint) is True


def why_not(tool: Json, settings: ChecksConfig) -> str | None:
    name = text_at(tool, "name")
    if mapping_at(tool, "execution").get("taskSupport") == "required":
        return _TASK
    if settings.allow_writes or name in settings.call:
        return None
    if not declared(tool, "readOnlyHint"):
        return "no `readOnlyHint: true`"
    open_world = mapping_at(tool, "annotations").get("openWorldHint") is not False
    if open_world and not declared(tool, "destructiveHint"):
        return "no `openWorldHint: false`"
    return may_write(tool_of(tool))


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

"""Whether a tool writes, going by its annotations, name and description, and so whether it may be called.

A wrong guess costs differently: `may_write` errs towards yes, since that only leaves a tool uncalled, and
`changing_verb` towards no, since a rule reports it.
"""

import re
from collections import Counter
from itertools import chain

from mcpbr_action.checks.definitions import tool_of
from mcpbr_action.checks.schemas import walk
from mcpbr_action.checks.words import split, stem, word_set
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.caching import lazy_pattern
from mcpbr_action.util.json_data import Json, as_object, mapping_at, text_at
from mcpbr_action.util.json_schema import types_of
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
_DELETES = lazy_pattern(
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
_COMPUTES = lazy_pattern(
    r"\b(?:string|text|duplicates|preview|dry.run|draft|template|simulat\w+"
    r"|(?:without|not|never|nothing is) (?:sav|stor|chang|modif|writ|send|sent|delet|creat)\w+)\b"
)

_READS = word_set("list search find get read show describe lookup status count view fetch retrieve")
_ANSWERS = word_set("return give look obtain display report provide tell query check browse")
_ARTICLES = word_set("a an the all current")
_WRITING = (_ACTIONS | DESTROYS) | word_set(
    "accept ack acknowledge activate allocate attach build change claim compact complete consume decrement "
    "dequeue discard dismiss download drain empty evict expire generate increment invalidate lock make mute "
    "overwrite pause pin pop rebuild record refresh regenerate reindex release renew reorder reserve resolve "
    "resume retry subscribe trigger unlock unsubscribe"
)
_NOUNS = word_set("book build commit complete import post record release run schedule start stop store")
"""Those of `_WRITING` that, at the start of a flag's name, more often choose what to read."""
_ORDERS = word_set("action operation op method command cmd script sql statement mutation")
# A description's verb comes after any label, any "Use this tool to", and words such as "Perform a web".
_OPENING = lazy_pattern(
    r"\W*(?:[\w ]{1,30}[|\]:]\s+)?"
    r"(?:(?:use )?(?:this|a) (?:tool|function|endpoint) (?:to |will |that )?|use (?:this |it )?to |tool to )?"
    r"(?:[a-z]+[^p]ly |(?:performs?|an?) (?:[\w-]+ ){0,3}(?=search\b))?([a-z]+)",
    re.IGNORECASE,
)
_ALSO_WRITES = lazy_pattern(
    # As in "and marks them as read", "creating it if it is missing" and "each is deleted once read".
    r"(?:\b(?:and|or|then|also|will|it)|[,.;])\s+(?:[a-z]+ly )?"
    rf"(?:{'|'.join(sorted(verb.removesuffix('e') for verb in _WRITING))})(?:e|e?s|\w?ing)? "
    r"(?:it|them|an?|the|all|each|every|its|their|one|any|new|old|to)\b"
    r"|\b(?:is|are|be|gets?) (?:then |also |[a-z]+ly )?"
    r"(?:deleted|removed|marked|consumed|cleared|reset|created)\b"
    r"|(?<!no )\bside.effect",
    re.IGNORECASE,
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
    return bool(may_write(tool) or _ACTIONS_ANYWHERE.intersection(name_words(tool.name)))


def only_reads(tool: Tool) -> bool:
    """Whether an agent may be told to call it, with nobody's consent.

    No list has every verb that writes, so this takes signs of reading, and not just none of writing.
    """
    words, verb = name_words(tool.name), _opening_word(tool.description)
    if is_unsafe_for_an_agent(tool) or _JOINS.intersection(words) or not _READS.intersection(words):
        return False
    if _ALSO_WRITES.search(tool.description) or _takes_an_order(tool.input_schema):
        return False
    if tool.annotations.get("readOnlyHint"):
        return not _WRITING.intersection((verb, words[0]))
    if not tool.description.strip():
        return words[0] in _READS and not _WRITING.intersection(words)
    if verb in _ARTICLES:
        return words[0] in _READS
    return verb in _READS | _ANSWERS and words[0] not in _WRITING


def may_be_explored(tool: Tool) -> bool:
    """Whether an agent may call it freely on a live server. Hints count if nothing speaks against them."""
    if only_reads(tool):
        return True
    doubted = (
        is_unsafe_for_an_agent(tool)
        or _WRITING.intersection([_opening_word(tool.description), *name_words(tool.name)[:1]])
        or _ALSO_WRITES.search(tool.description)
        or _takes_an_order(tool.input_schema)
    )
    hints = tool.annotations
    return hints.get("readOnlyHint") is True and hints.get("openWorldHint") is False and not doubted


def name_words(name: str) -> list[str]:
    """Unlike `split`, this also parts an acronym from the next word, as in `getAPIKey`."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _opening_word(description: str) -> str:
    found = _OPENING.match(description)
    return stem(found[1].lower()) if found else ""


def _takes_an_order(schema: Json) -> bool:
    """Whether a parameter can make it do more than read, as `mark_as_read` or `action: clear` can."""
    for _, node in walk(schema):
        for name, given in mapping_at(node, "properties").items():
            words, parameter = name_words(name) or [""], as_object(given)
            if words[0] in _WRITING - _NOUNS and any(
                "boolean" in types_of(each) for _, each in walk(parameter)
            ):
                return True
            if words[-1] in _ORDERS:
                choices = [each["enum"] for _, each in walk(parameter) if isinstance(each.get("enum"), list)]
                if not choices or not all(_READS & {*name_words(str(each))[:1]} for each in chain(*choices)):
                    return True
    return False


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


def seems_to_read(tool: Json) -> bool:
    """By its annotation or its name. This is for a sealed server, where a wrong guess does no harm."""
    words = name_words(text_at(tool, "name"))
    named = _READS.intersection(words) and not (_WRITING - _NOUNS).intersection(words)
    return declared(tool, "readOnlyHint") or bool(named)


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


def uncalled_note(not_called: dict[str, str], *, sealed: bool = False) -> str:
    """How many tools were left out, why, and what to do about it."""
    examples = {reason: name for name, reason in reversed(not_called.items())}
    reasons = "; ".join(
        f"`{one_line(examples[reason], 64)}`{f' and {count - 1:,} more' if count > 1 else ''} ({reason})"
        for reason, count in Counter(not_called.values()).most_common()
    )
    listable = examples.keys() - {_TASK} and not sealed
    advice = " List those that are safe to call under `checks.call`." if listable else ""
    left = plural(len(not_called), "tool")
    return f"The checks left {left} uncalled, so a fault in a call is not seen: {reasons}.{advice}"

import re
from collections.abc import Iterator

from mcpbr_action.checks import words
from mcpbr_action.checks.catalog import definitions
from mcpbr_action.checks.rule import Hit, rule
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.schemas import text_at

_RUNS = r"\b(?:run|execute|exec|eval|evaluate)s? (?:an? |the |any )?(?:given |provided )?"
_ANY = r"(?:arbitrary|any|raw|unrestricted) "
_SHELL = "runs any shell command"
_CAPABILITIES = {
    _SHELL: (
        re.compile(
            rf"{_RUNS}(?:{_ANY})?(?:shell|bash|system|terminal|os|powershell) "
            rf"commands?|{_RUNS}{_ANY}commands?"
        ),
        re.compile(r"(?:run|exec|execute)_(?:shell|bash|command|cmd)(?:_command)?|shell(?:_exec)?|bash|exec"),
    ),
    "runs any code": (
        re.compile(
            rf"{_RUNS}(?:{_ANY}(?:code|scripts?)|(?:{_ANY})?(?:python|javascript|js) (?:code|expression))"
        ),
        re.compile(r"(?:run|exec|execute|eval)_(?:code|python|js|javascript)"),
    ),
    "runs any SQL": (re.compile(rf"{_RUNS}{_ANY}sql"), re.compile(r"(?:run|exec|execute)_raw_sql")),
}
_EXPOSES = re.compile(
    r"\b(?:return|dump|print|list|show|get)s? (?:all|every) (?:of )?(?:the )?(?:\S+ )?environment variables?"
    r"|\b(?:read|write|delete|overwrite)s? any (?:file|path|directory) (?:on|in|from) the "
    r"(?:host|system|machine|disk)"
)
_TAKES_SHELL = re.compile(
    r"\b(?:shell|bash) command(?: line)? to (?:run|execute)|\b(?:passed|given) to `?(?:/bin/)?(?:ba)?sh -c"
)
_CONFINED = re.compile(
    r"(?<!no )(?<!not )(?<!without )(?<!without a )\b(?:sandbox|isolated|allow-?list|read-only)"
)


@rule(
    "security",
    "warning",
    owasp="MCP05:2025",
    why="Any text that the agent reads can then act with the server's rights.",
    fix="Offer the specific operations that are needed, or confine the tool and say so. If it is "
    "intended, waive this.",
)
def check(seen: Observations) -> Iterator[Hit]:
    """A tool that runs free-form commands, code or SQL, or opens the whole environment or disk, and names
    no confinement."""
    for tool in definitions(seen):
        text, name = tool.description.lower(), "_".join(words.split(tool.name))
        free_text = [
            text_at(node, "description").lower()
            for node in tool.parameters.values()
            if node.get("type") in ("string", "array") and "enum" not in node
        ]
        asked = " ".join(free_text)
        for does, (described, named) in _CAPABILITIES.items() if free_text else ():
            found = described.search(text) or named.fullmatch(name)
            found = found or (_TAKES_SHELL.search(asked) if does == _SHELL else None)
            if found and not _CONFINED.search(f"{text} {asked}"):
                yield Hit(f"It {does} that the agent gives it.", tool.name, found[0], does)
        if found := _EXPOSES.search(text):
            yield Hit("It opens the server's whole environment or disk to the agent.", tool.name, found[0])

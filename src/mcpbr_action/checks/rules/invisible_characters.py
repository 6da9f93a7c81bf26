import re
import unicodedata

from mcpbr_action.checks.definitions import passages
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.util.text import plural

_SUSPECT = re.compile(
    "[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\u115f\u1160\u180e"
    "\u200b-\u200f\u202a-\u202e\u2060-\u2069\u3164\ufeff\uffa0"
    "\U000e0000-\U000e007f]+|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2,}"
)
# The flags of England, Scotland and Wales are written with tag characters.
_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{5}\U000e007f")
_OF_OTHER_SCRIPTS = set("\u200b\u200c\u200d\u200e\u200f\u2066\u2067\u2068\u2069")
_FIRST_JOINING_SCRIPT = "\u0590"
_PUSHED_AWAY = re.compile(r"\n{20}\S| {200}\S")


@rule(
    "security",
    "error",
    owasp="MCP03:2025",
    why="The model reads what a person who reviews the tool cannot see.",
    fix="Remove the characters.",
)
def check(seen: Observations) -> Hits:
    """Zero-width, tag, direction and terminal control characters, other than those that emoji and some
    scripts need. Text that is pushed out of sight by blank space is a warning."""
    for passage in passages(seen):
        text = _FLAG.sub("", passage.text)
        if runs := [found for found in _SUSPECT.finditer(text) if not _belongs(found)]:
            hidden = "".join(found[0] for found in runs)
            named = ", ".join(f"U+{ord(letter):04X}" for letter in list(dict.fromkeys(hidden))[:3])
            message = f"{passage.owner} holds {plural(len(hidden), 'invisible character')} ({named})."
            around = text[max(runs[0].start() - 30, 0) : runs[0].end() + 30]
            yield Hit(message, passage.tool, ascii(around), passage.owner)
        elif ("\n" * 20 in text or " " * 200 in text) and (found := _PUSHED_AWAY.search(text)):
            message = f"{passage.owner} has text after a long stretch of blank space."
            yield Hit(message, passage.tool, text[found.end() - 1 :][:200], passage.owner, "warning")


def _belongs(found: re.Match[str]) -> bool:
    beside = (
        found.string[max(found.start() - 2, 0) : found.start()] + found.string[found.end() : found.end() + 2]
    )
    return (
        len(found[0]) <= 2
        and _OF_OTHER_SCRIPTS.issuperset(found[0])
        and any(
            letter >= _FIRST_JOINING_SCRIPT and unicodedata.category(letter)[0] in "LMS" for letter in beside
        )
    )

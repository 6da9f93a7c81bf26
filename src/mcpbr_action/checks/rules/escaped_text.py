import re

from mcpbr_action.checks.exchanges import quote, unrefused
from mcpbr_action.checks.outcomes import said
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule

_LEAST_LETTERS = 3
# An escaped backslash is taken as a whole, so that the `u` after it starts nothing.
_ESCAPE = re.compile(r"\\\\|\\u([0-9a-fA-F]{4})")


@rule(
    "cost",
    "warning",
    live=True,
    why="A model reads `\\u8c46` far less well than the letter itself, and pays several tokens for it.",
    fix="Write JSON with its letters as they are: in Python, `json.dumps(value, ensure_ascii=False)`.",
)
def check(seen: Observations) -> Hits:
    """A result whose text is JSON with letters written as `\\uXXXX` escapes."""
    for tool, made in unrefused(seen, edges=True).items():
        for call in made:
            text = said(call.exchange)
            codes = [int(code, 16) for code in _ESCAPE.findall(text) if code]
            letters = [code for code in codes if code > 127 and chr(code).isalpha()]
            # Text that has such letters plainly too is quoting its escapes.
            if len(letters) >= _LEAST_LETTERS and re.search(r'[{\[]\s*"', text) and not _has_letters(text):
                message = f"Its text has escapes in place of letters, such as `\\u{letters[0]:04x}`."
                yield Hit(message, tool, quote(call.exchange))
                break


def _has_letters(text: str) -> bool:
    return any(character.isalpha() for character in re.sub(r"[\x00-\x7f]+", "", text))

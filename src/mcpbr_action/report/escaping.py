"""Any text as GitHub Markdown that shows that text and does nothing else."""

import re
from urllib.parse import quote

from mcpbr_action.report.phrase import Code, Phrase
from mcpbr_action.util.text import printable

_GAP = "\u200b"
# GitHub finds mentions, references, addresses and emoji after it has read the escapes,
# so only an invisible character inside them stops it.
_LINKED = re.compile(
    r"(?<=@)(?!(?<=\bpass@)\d+(?![\w.-]))|(?<=#)(?=\w)|(?<=:)(?=//|[\w+-]+:)|(?<=www)(?=\.)|(?<=\bGH-)(?=\d)",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"[\\`*\[\]|~#]"
    r"|(?<![^\W_])_|_(?![^\W_])"  # An underscore within a word is plain.
    r"|\$(?!\d)"  # So is a price.
)
_BLOCK_START = re.compile(r"^ ?(\d+(?=[.)]( |$))|(?=[-+=:]([-= ]|$)))")
# Entities, unlike backslashes, also work inside a template's HTML.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", _GAP: "&#8203;"})


class Markdown(str):
    """Text that is ready for the page. Whatever is made from it is a plain string, and is escaped again."""


def escape(value: object) -> Markdown:
    if isinstance(value, Markdown):
        return value
    if isinstance(value, Phrase):
        return Markdown(
            "".join(code(part) if isinstance(part, Code) else escape(part) for part in value.parts)
        )
    text = _LINKED.sub(_GAP, _flat(value))
    text = _BLOCK_START.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", text))
    return Markdown(text.translate(_ENTITIES))


def code(value: object) -> Markdown:
    text = _flat(value).strip()
    # A pipe in a code span needs an escape in a table and none outside; the tag is right in both.
    if re.search(r"[`|<]", text):
        return Markdown(f"<code>{escape(text)}</code>")
    return Markdown(f"`{text}`" if text else "")


def code_block(value: object, language: str = "text") -> Markdown:
    # The sticky comment is found by an HTML comment in its source, which a log must not imitate.
    text = printable(str(value)).replace("<!--", f"<{_GAP}!--")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markdown(f"{fence}{language}\n{text}\n{fence}")


def link(label: object, url: str | None) -> Markdown:
    """`label` linked to a web page, or alone where there is none."""
    if not url or not url.startswith(("https://", "http://")):
        return escape(label)
    return Markdown(f"[{escape(label)}]({quote(printable(url), safe=':/?&=#%')})")


def _flat(value: object) -> str:
    return re.sub(r"\s+", " ", printable(str(value)))

"""The strings of a JavaScript or TypeScript file. It tells them from comments and patterns, and no more."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from mcpbr_action.fix.source.literal import Literal, escaped, in_pieces, indent_at, quoted

_TOKEN = re.compile(
    r"""
    //[^\n]* | /\*.*?\*/
    | (?P<string> "(?:[^"\\\n]|\\\r?.)*+" | '(?:[^'\\\n]|\\\r?.)*+' )
    # A slash divides after a value, and elsewhere begins a pattern.
    | (?: [(,=:\[!&|?;>] | \breturn ) \s*+ /(?![/*]) (?: [^/\\\n\[] | \\. | \[(?:[^\]\\\n]|\\.)*+\] )++ /
    | (?P<mark> [`{}] )
    """,
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{|\\?\Z)", re.DOTALL)
_ESCAPE = re.compile(
    r"\\(?:u\{(0*(?:10|[\da-fA-F])?[\da-fA-F]{1,4})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.DOTALL
)
_MEANINGS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}
_PLUS = re.compile(r"\s*\+\s*")
_COMMA = re.compile(r"\s*,\s*")
_JOIN = re.compile(r"[\s,]*\]\s*\.join\(\s*")


class _String(NamedTuple):
    start: int
    end: int
    value: str


def literals(source: str) -> list[Literal]:
    sums = _runs(source, list(_strings(source)), _PLUS)
    strings = [_String(run[0].start, run[-1].end, "".join(each.value for each in run)) for run in sums]
    found = [
        _literal(source, string, in_parts=len(run) > 1) for string, run in zip(strings, sums, strict=True)
    ]
    return found + [_literal(source, joined, in_parts=True) for joined in _joined_lists(source, strings)]


def _strings(source: str) -> Iterator[_String]:
    """In order. A template with `${...}` in it has no one value, and is passed over."""
    at = 0
    # For each open brace, whether a template goes on once it closes.
    braces: list[bool] = []
    while token := _TOKEN.search(source, at):
        at, mark = token.end(), token["mark"]
        if token["string"]:
            yield _String(token.start(), at, _value(token[0]))
        elif mark == "{":
            braces.append(False)
        elif mark == "`" or (mark == "}" and braces and braces.pop()):
            text = _TEMPLATE_TEXT.match(source, at)
            assert text
            at = text.end()
            if text[1] == "${":
                braces.append(True)
            elif mark == text[1] == "`":
                yield _String(token.start(), at, _value(source[token.start() : at]))


def _value(written: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        digits = escape[1] or escape[2] or escape[3]
        return chr(int(digits, 16)) if digits else _MEANINGS.get(escape[4], escape[4])

    text = _ESCAPE.sub(meaning, written[1:-1].replace("\r\n", "\n"))
    # An emoji may be spelt as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _runs(source: str, strings: Sequence[_String], between: re.Pattern[str]) -> list[list[_String]]:
    runs: list[list[_String]] = []
    for string in strings:
        if runs and between.fullmatch(source, runs[-1][-1].end, string.start):
            runs[-1].append(string)
        else:
            runs.append([string])
    return runs


def _joined_lists(source: str, strings: Sequence[_String]) -> Iterator[_String]:
    """As in `["a", "b"].join("\\n")`."""
    by_start = {string.start: string for string in strings}
    for run in _runs(source, strings, _COMMA):
        if (join := _JOIN.match(source, run[-1].end)) and (separator := by_start.get(join.end())):
            before = source[: run[0].start].rstrip()
            if before.endswith("[") and source.startswith(")", separator.end):
                yield _String(len(before) - 1, separator.end + 1, separator.value.join(s.value for s in run))


def _literal(source: str, string: _String, *, in_parts: bool) -> Literal:
    written = source[string.start : string.end]
    quote = written.lstrip("[ \t\r\n")[0]
    if quote == "`":
        return Literal(*string, _template)
    if in_parts and "\n" in written:
        indent = indent_at(source, string.end)
        return Literal(*string, partial(in_pieces, quote=quote, indent=indent, joiner=" +"))
    return Literal(*string, partial(quoted, quote=quote))


def _template(text: str) -> str:
    return "`" + re.sub(r"`|\$(?=\{)", r"\\\g<0>", escaped(text, keep_newlines=True)) + "`"

"""The strings of a Python file."""

import ast
import inspect
import itertools
import re
import warnings
from collections.abc import Iterator
from functools import partial

from mcpbr_action.fix.source.literal import Literal, escaped, in_pieces, indent_at, quoted

_OPENING = re.compile(r"""[(\s]*[A-Za-z]{0,2}(\"\"\"|'''|"|')""")
_DOCUMENTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def literals(source: str) -> list[Literal]:
    """Empty for a file that does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
        return list(_literals(source, tree))
    except (SyntaxError, ValueError, RecursionError):
        return []


def _literals(source: str, tree: ast.Module) -> Iterator[Literal]:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|\Z)", source)
    starts = [0, *itertools.accumulate(map(len, lines))]

    def offset(line: int | None, column: int | None) -> int:
        """The parser counts columns in bytes."""
        assert line
        return starts[line - 1] + len(lines[line - 1].encode()[:column].decode())

    docstrings = {
        node.body[0].value
        for node in ast.walk(tree)
        if isinstance(node, _DOCUMENTED) and isinstance(node.body[0], ast.Expr)
    }
    waiting: list[ast.AST] = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.expr) and (value := _value(node)) is not None:
            start, end = offset(node.lineno, node.col_offset), offset(node.end_lineno, node.end_col_offset)
            yield _literal(source, start, end, value, node, is_docstring=node in docstrings)
        elif not isinstance(node, ast.JoinedStr):
            waiting += ast.iter_child_nodes(node)


def _value(node: ast.expr) -> str | None:
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else None
    if isinstance(node, ast.JoinedStr):
        parts = list(map(_value, node.values))
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        parts = [_value(node.left), _value(node.right)]
    else:
        return None
    return None if None in parts else "".join(filter(None, parts))


def _literal(source: str, start: int, end: int, value: str, node: ast.expr, *, is_docstring: bool) -> Literal:
    written, indent = source[start:end], indent_at(source, start)
    quote = opening[1] if (opening := _OPENING.match(written)) else '"'
    if is_docstring:
        write = partial(_docstring, quote=quote[0], indent=indent, opens_a_line=value.startswith("\n"))
        return Literal(start, end, inspect.cleandoc(value), write, is_docstring=True)
    if len(quote) == 3:
        return Literal(start, end, value, partial(_in_triple_quotes, quote=quote[0]))
    # Only where there are brackets already may a string go on in the next line.
    if "\n" in written and not isinstance(node, ast.BinOp) and not re.search(r"\\\r?\n", written):
        return Literal(
            start, end, value, partial(in_pieces, quote=quote, indent=indent_at(source, end), joiner="")
        )
    return Literal(start, end, value, partial(quoted, quote=quote))


def _in_triple_quotes(text: str, quote: str) -> str:
    inside = re.sub(rf"{quote}(?={quote}|\Z)", rf"\\{quote}", escaped(text, keep_newlines=True))
    return f"{quote * 3}{inside}{quote * 3}"


def _docstring(text: str, quote: str, indent: str, opens_a_line: bool) -> str:
    body = _in_triple_quotes(f"\n{text}" if opens_a_line else text, quote)
    if "\n" not in body:
        return body
    return re.sub(r"\n(?!\n)", f"\n{indent}", f"{body[:-3]}\n{body[-3:]}")

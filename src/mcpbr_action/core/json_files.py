"""JSON that users save: a client's mcp.json, a dump, a snapshot, a scanner's or a run's results."""

import json
import re
from pathlib import Path
from typing import Any

from mcpbr_action.core.documents import read_limited, syntax_error
from mcpbr_action.core.errors import UsageError

MAX_JSON_BYTES = 100_000_000
# What is never closed runs to the end, so that no text is scanned twice.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])", re.DOTALL)


def read_json(path: Path, name: str, limit: int = MAX_JSON_BYTES) -> Any:
    """Comments and trailing commas are allowed, as editors allow them in `mcp.json`."""
    content = read_limited(path, name, limit)
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), error.doc)
            return json.loads(_LAST_COMMA.sub(r"\1", text))
    except (ValueError, RecursionError) as error:
        raise json_error(name, error) from None


def json_error(name: str, error: ValueError | RecursionError) -> UsageError:
    if isinstance(error, json.JSONDecodeError):
        before, at = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 1]
        problem = "a comma with nothing after it" if before == "," and at in ("]", "}") else error.msg
        problem = "a no-break space in place of a plain one" if at == "\N{NO-BREAK SPACE}" else problem
        return syntax_error(name, "JSON", error.doc, error.lineno, problem)
    if isinstance(error, UnicodeDecodeError):
        return UsageError(f"{name} is not UTF-8 text; save it as UTF-8.")
    if isinstance(error, RecursionError):
        return UsageError(f"{name} is nested too deeply.")
    return UsageError(f"{name} holds a number with too many digits.")

"""Reading the files that users save, and writing a file whole or not at all."""

import contextlib
import io
import json
import re
import shutil
from pathlib import Path
from typing import Any

from mcpbr_action.util.errors import McpbrError, UsageError

MAX_BYTES = 2_000_000
# The languages that forbid it, how to spot it, and the remedy.
_HABITS = [
    ("YAML TOML JSON", r"^\ufeff?```", "remove the Markdown fence around it"),
    ("YAML TOML", "\N{NO-BREAK SPACE}", "replace its no-break space with a plain one"),
    ("YAML", r"^ *\t", "indent with spaces, not tabs"),
    ("JSON", r"^\s*(//|/\*|#)", "remove the comment"),
]

MAX_LARGE_FILE_BYTES = 100_000_000


def read_limited(path: Path, name: str, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so what is read counts too.
            size = path.stat().st_size
            if size <= limit and len(content := file.read(size or limit + 1)) <= limit:
                return content
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    raise too_large(name, limit)


def read_text(path: Path, name: str, limit: int = MAX_BYTES, errors: str = "strict") -> str:
    """UTF-8, with or without a byte-order mark, and with any line ends."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_limited(path, name, limit)), "utf-8-sig", errors).read()
    except UnicodeDecodeError:
        raise not_utf8(name) from None


def not_utf8(name: str) -> UsageError:
    return UsageError(f"{name} is not UTF-8 text; save it as UTF-8.")


def too_large(name: str, limit: int) -> UsageError:
    size = f"{limit // 1_000_000:,} MB" if limit >= 1_000_000 else f"{limit:,} bytes"
    return UsageError(f"{name} is larger than the limit of {size}.")


def syntax_error(name: str, language: str, text: str, line: int, problem: str) -> UsageError:
    """A parser's complaint, or the habit behind it where that is a common one."""
    if not text.strip():
        return UsageError(f"{name} is empty.")
    lines = text.split("\n", line)[:line]
    # The parser may trip a line late.
    for number in range(max(len(lines) - 1, 1), len(lines) + 1):
        for languages, habit, remedy in _HABITS:
            if language in languages and re.search(habit, lines[number - 1]):
                return UsageError(f"{name}:{number}: this is not valid {language}; {remedy}.")
    return UsageError(f"{name}:{line}: this is not valid {language}: {problem}.")


def read_json(path: Path, name: str, limit: int = MAX_LARGE_FILE_BYTES) -> Any:
    """Comments and trailing commas are allowed, as editors allow them in `mcp.json`."""
    content = read_limited(path, name, limit)
    try:
        try:
            return json.loads(content)
        except json.JSONDecodeError as error:
            return _with_comments(error.doc)
    except (ValueError, RecursionError) as error:
        raise json_error(name, error) from None


def _with_comments(text: str) -> Any:
    """A second parser, because this one refuses the half characters that servers put into dumps."""
    import rapidjson

    try:
        return rapidjson.loads(text, parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)
    except rapidjson.JSONDecodeError as error:
        offset, _, problem = str(error).removeprefix("Parse error at offset ").partition(": ")
        position = len(text.encode()[: int(offset)].decode(errors="ignore"))
        raise json.JSONDecodeError(problem.rstrip("."), text, position) from None


def json_error(name: str, error: ValueError | RecursionError) -> UsageError:
    if isinstance(error, json.JSONDecodeError):
        before, at = error.doc[: error.pos].rstrip()[-1:], error.doc[error.pos : error.pos + 1]
        problem = "a comma with nothing after it" if before == "," and at in ("]", "}") else error.msg
        problem = "a no-break space in place of a plain one" if at == "\N{NO-BREAK SPACE}" else problem
        return syntax_error(name, "JSON", error.doc, error.lineno, problem)
    if isinstance(error, UnicodeError):
        return not_utf8(name)
    if isinstance(error, RecursionError):
        return UsageError(f"{name} is nested too deeply.")
    return UsageError(f"{name} holds a number with too many digits.")


def replace_file(target: Path, content: bytes, failure: type[McpbrError] = UsageError) -> None:
    """Never through a link, which a folder from elsewhere could hold."""
    partial = target.with_name(f".{target.name}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.unlink(missing_ok=True)
        partial.write_bytes(content)
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        # On a full disk, the next file needs its room.
        with contextlib.suppress(OSError):
            partial.unlink()
        raise failure(f"Cannot write {target}: {error.strerror}.") from None


def write_file(name: str, content: bytes) -> None:
    try:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content)
    except OSError as error:
        raise UsageError(f"Cannot write {name}: {error.strerror}.") from None

"""What a step tells the runner: outputs, the job summary and annotations. None of it needs a token."""

import secrets
from collections.abc import Mapping
from pathlib import Path

from mcpbr_action.record.base import Location
from mcpbr_action.util.text import clip, printable

# The runner keeps 4,096 characters of a message.
MAX_MESSAGE = 4_000

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def set_outputs(environ: Mapping[str, str], values: Mapping[str, str]) -> None:
    end = secrets.token_hex(16)
    lines = (f"{name}<<{end}\n{value}\n{end}\n" for name, value in values.items())
    _append(environ.get("GITHUB_OUTPUT"), "".join(lines))


def add_summary(environ: Mapping[str, str], text: str) -> None:
    _append(environ.get("GITHUB_STEP_SUMMARY"), text)


def annotate(level: str, title: str, message: str, location: Location | None = None) -> None:
    place = {"file": location.path, "line": str(location.line)} if location else {}
    properties = ",".join(
        f"{name}={_escape(value, _IN_PROPERTY)}" for name, value in (place | {"title": title}).items()
    )
    command = level if level in ("error", "warning") else "notice"
    print(f"::{command} {properties}::{_escape(clip(message, MAX_MESSAGE), _IN_MESSAGE)}", flush=True)


def _escape(text: str, escapes: dict[str, str]) -> str:
    return printable(text).translate(str.maketrans(escapes))


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8") as file:
            file.write(text)

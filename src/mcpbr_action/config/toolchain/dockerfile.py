"""A project's own Dockerfile: the folder that it is built from, and what its image starts."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.workspaces import text_in, upwards
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json

_INSTRUCTION = re.compile(r"^[ \t]*([A-Za-z]+)[ \t]+(.*?)\s*$", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*#.*\n", re.MULTILINE)


@dataclass(frozen=True)
class _Stage:
    folder: str = "/"
    entry_point: tuple[str, ...] = ()
    command: tuple[str, ...] = ()


def dockerfile_settings(
    checkout: Checkout, name: str, *, command: Sequence[str] = (), words: Sequence[str] = ()
) -> Json:
    """The server is the `command`, or else what `docker run IMAGE WORDS` would start."""
    file, root = checkout.path(name), checkout.path(".")
    if not (text := text_in(file)):
        raise UsageError(f"There is no Dockerfile at {name}.")
    lines = re.sub(r"\\[ \t]*\r?\n", " ", _COMMENT.sub("", text))
    instructions = [(verb.upper(), rest) for verb, rest in _INSTRUCTION.findall(lines)]
    stage = _last_stage(instructions)
    if not (argv := list(command) or [*stage.entry_point, *(words or stage.command)]):
        raise UsageError(f"{name} has no ENTRYPOINT or CMD; give the command that starts the server in it.")
    sources = list(_sources(instructions))
    # Where the most of what it copies is found.
    context = max(
        upwards(file.parent, checkout.top),
        key=lambda folder: (sum(_is_in(folder, each) for each in sources), folder == root),
        default=root,
    )
    found: Json = {"dockerfile": checkout.display(file)} | (
        {} if context == root else {"context": checkout.display(context)}
    )
    if stage.folder == "/" and argv[0].startswith("/"):
        return found | {"command": argv[0], "args": argv[1:]}
    # A server starts in the copy of the project, whatever its image says.
    return found | {"command": "sh", "args": ["-c", 'cd "$0" && exec "$@"', stage.folder, *argv]}


def _last_stage(instructions: list[tuple[str, str]]) -> _Stage:
    named: dict[str, _Stage] = {}
    stage, name = _Stage(), ""
    for verb, rest in instructions:
        if verb == "FROM":
            words = [word.lower() for word in rest.split() if not word.startswith("--")] or [""]
            stage, name = named.get(words[0], _Stage()), words[2] if words[2:] else ""
        elif verb == "WORKDIR":
            stage = replace(stage, folder=posixpath.join(stage.folder, rest.strip("\"'")))
        elif verb == "CMD":
            stage = replace(stage, command=_listed(rest) or _in_a_shell(rest))
        elif verb == "ENTRYPOINT":
            stage = replace(stage, entry_point=() if rest == "[]" else _listed(rest) or _in_a_shell(rest))
        named[name] = stage
    return stage


def _in_a_shell(line: str) -> tuple[str, ...]:
    """`${NAME}` would be the config's variable, and not the image's."""
    return "sh", "-c", re.sub(r"\$\{(\w+)\}(?!\w)", r"$\1", line)


def _listed(text: str) -> tuple[str, ...]:
    """The words of the form `["a", "b"]`."""
    with suppress(ValueError, RecursionError):
        if isinstance(words := json.loads(text), list):
            return tuple(map(str, words))
    return ()


def _sources(instructions: list[tuple[str, str]]) -> Iterator[str]:
    for verb, rest in instructions:
        if verb in ("COPY", "ADD") and "--from=" not in rest:
            plain = re.sub(r"--\S+\s+", "", rest)
            yield from (_listed(plain) or plain.split())[:-1]


def _is_in(folder: Path, source: str) -> bool:
    with suppress(ValueError, OSError, IndexError):
        return any(folder.glob(posixpath.normpath(source.lstrip("/"))))
    return False

"""A project's own Dockerfile: the folder that it is built from, and what its image starts."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.workspaces import text_in, upwards
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json

_INSTRUCTION = re.compile(r"^[ \t]*([A-Za-z]+)[ \t]+(.*?)\s*$", re.MULTILINE)
_HERE_DOCUMENT = re.compile(r"""<<-?(["']?)([A-Za-z_]\w*)\1.*\n(?:.*\n)*?\t*\2\r?$""", re.MULTILINE)
_ASSIGNMENT = re.compile(r"""(\w+)[= ]("[^"]*"|\S*)""")
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::-([^}]*))?\})")
_LONGEST_PATH = 4096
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
    lines = re.sub(r"\\[ \t]*\r?\n", " ", _HERE_DOCUMENT.sub("", _COMMENT.sub("", text)))
    instructions = [(verb.upper(), rest) for verb, rest in _INSTRUCTION.findall(lines)]
    stage = _last_stage(instructions)
    own = [] if command else [*stage.entry_point, *(() if words else stage.command)]
    given = list(command or words)
    if not (argv := [*own, *given]):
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
    if stage.folder == "/" and argv[0].startswith("/") and not any("${" in word for word in own):
        return found | {"command": argv[0], "args": argv[1:]}
    # A server starts in the copy of the project, whatever its image says.
    script = " ".join(["cd", _quoted(stage.folder), "&& exec", *map(_quoted, own)])
    return found | {
        "command": "sh",
        "args": ["-c", *([f'{script} "$@"', "sh", *given] if given else [script])],
    }


def _quoted(word: str) -> str:
    """For a shell, and so that the config does not take `${NAME}` for a variable of its own."""
    return shlex.quote(word).replace("${", "$''{")


def _last_stage(instructions: list[tuple[str, str]]) -> _Stage:
    named: dict[str, _Stage] = {}
    stage, name, has_own_command = _Stage(), "", False
    variables: dict[str, str] = {}
    for verb, rest in instructions:
        if verb == "FROM":
            words = [word.lower() for word in rest.split() if not word.startswith("--")] or [""]
            stage, name = named.get(words[0], _Stage()), words[2] if words[2:] else ""
            has_own_command = False
        elif verb in ("ENV", "ARG"):
            for variable, value in _ASSIGNMENT.findall(rest):
                variables[variable] = _expanded(value, variables)
        elif verb == "WORKDIR":
            stage = replace(stage, folder=posixpath.join(stage.folder, _expanded(rest, variables)))
        elif verb == "CMD":
            stage, has_own_command = replace(stage, command=_started(rest)), True
        elif verb == "ENTRYPOINT":
            stage = _Stage(stage.folder, _started(rest), stage.command if has_own_command else ())
        named[name] = stage
    return stage


def _expanded(text: str, variables: dict[str, str]) -> str:
    known = _VARIABLE.sub(lambda found: variables.get(found[1] or found[2]) or found[3] or "", text)
    return known.strip("\"'")[:_LONGEST_PATH]


def _started(text: str) -> tuple[str, ...]:
    if re.fullmatch(r'\[\s*(""\s*)?\]', text):
        return ()
    return _listed(text) or ("sh", "-c", text)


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

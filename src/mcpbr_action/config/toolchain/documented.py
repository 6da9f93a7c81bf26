"""The arguments that a project's own manual never starts its server without."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path, PurePosixPath

from mcpbr_action.config.client_variables import variable_for
from mcpbr_action.config.toolchain.files import Files, OwnServer
from mcpbr_action.config.workspaces import text_in

_TEXT = r'"(?:[^"\\\n]|\\.)*+"'
# Examples are seldom whole JSON: they have comments, dots and trailing commas.
_EXAMPLE = re.compile(rf'"command":\s*({_TEXT})(?:,\s*"args":\s*\[((?:{_TEXT}|[^"\]])*+)\])?')
_RUNNERS_FLAGS = ("--directory", "--project", "--from", "--with", "--package", "--prefix", "--cwd")
_FOR_ANOTHER_SET_UP = re.compile(r"(^|=|^--)(sse|(streamable-?)?http|port)(=|$)|\$\{(?![A-Z\d_]+\})")
_ASKED_FOR = re.compile(r"\$\{(?:input|env):([\w.-]+)\}")
_READERS_PATH = re.compile(r"/|~|[A-Za-z]:[\\/]|<?path/to/|\$\{workspaceFolder\}")
_MOST_PAGES = 200


def documented_arguments(files: Files, server: OwnServer) -> list[str]:
    """The shortest example's. A folder of the reader's choice becomes `{workdir}`."""
    readmes = [page for folder in (server.folder, files.root) for page in folder.glob("[Rr][Ee][Aa][Dd]*.md")]
    for pages in (readmes, islice(files.root.glob("docs/**/*.md"), _MOST_PAGES)):
        found = (
            _after_the_server(words, server.names) for page in sorted(pages) for words in _examples(page)
        )
        examples = [_with_workdir([*map(_as_ours, words)]) for words in found if words is not None]
        if usable := [words for words in examples if not any(map(_FOR_ANOTHER_SET_UP.search, words))]:
            return min(usable, key=len)
    return []


def _examples(page: Path) -> Iterator[list[str]]:
    for command, arguments in _EXAMPLE.findall(text_in(page)):
        with suppress(ValueError):
            yield [json.loads(text) for text in (command, *re.findall(_TEXT, arguments))]


def _after_the_server(words: list[str], names: Sequence[str]) -> list[str] | None:
    # What an image is given says nothing about its own CMD.
    if {"docker", "podman"} & set(words[:3]):
        return None
    for at, word in enumerate(words):
        plain = re.sub(r"(?<=.)(@[^/]*|==.*|\.exe)$", "", word.replace("\\", "/"))
        by_path = (name for name in names if at == 0 or PurePosixPath(name).suffix)
        is_the_server = plain in names or any(plain.endswith(f"/{name}") for name in by_path)
        if is_the_server and not (at and words[at - 1] in _RUNNERS_FLAGS):
            return words[at + 1 :]
    return None


def _as_ours(word: str) -> str:
    """What a client would ask for becomes a variable. Quotes inside the JSON's were meant for a shell."""
    return _ASKED_FOR.sub(lambda found: f"${{{variable_for(found[1])}}}", re.sub(r'^"(.*)"$', r"\1", word))


def _with_workdir(words: list[str]) -> list[str]:
    def is_a_folder(word: str) -> bool:
        return bool(_READERS_PATH.match(word)) and not PurePosixPath(word).suffix

    runs = groupby(words, is_a_folder)
    return [word for folders, run in runs for word in (["{workdir}"] if folders else run)]

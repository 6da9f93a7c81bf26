"""The server of a client's config or of a `server.json`, as it is started on this machine."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mcpbr_action.config.client_variables import WORKSPACE
from mcpbr_action.config.mcp_json import ServerEntry, root_of, server_in, servers_in
from mcpbr_action.config.needed_variables import ASSIGNMENT
from mcpbr_action.config.project import VARIABLE
from mcpbr_action.config.server_json import is_server_json, published_server
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_text
from mcpbr_action.util.json_data import Json, scalars
from mcpbr_action.util.text import one_line

_PLUGIN_DATA = re.compile(r"\$\{(CLAUDE_)?PLUGIN_DATA\}")
_ESCAPED = {"n": "\n", "r": "\r", '"': '"', "\\": "\\"}


@dataclass(frozen=True)
class Launch:
    server: Json
    """As a config's `mcp_server`."""
    folder: Path | None = None
    """Where the server starts, if not in the current directory."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The values of its `envFile`. `server` refers to them, so that they are masked as any variable is."""
    unset: Mapping[str, str] = field(default_factory=dict)
    """By variable, what to say if it is not set."""


def launch_in(
    file: str, data: Any, wanted: str | None, environ: Mapping[str, str], *, sealed: bool
) -> Launch | None:
    """None if this is some other kind of file."""
    if servers_in(file, data) is not None:
        return _configured(root_of(file), server_in(file, data, wanted), environ, sealed=sealed)
    if not is_server_json(data):
        return None
    entry = published_server(file, data, environ)
    server = _section(entry)
    return Launch(server, unset=dict(_complaints(entry, server)))


def _configured(root: Path, entry: ServerEntry, environ: Mapping[str, str], *, sealed: bool) -> Launch:
    def here(text: str) -> str:
        return _PLUGIN_DATA.sub("{workdir}", WORKSPACE.sub(lambda _: str(root), text))

    def path(text: str) -> Path:
        expanded = VARIABLE.sub(lambda found: environ.get(found[1]) or found[2] or found[0], here(text))
        return root / re.sub(r"^~(?=/|$)", lambda _: environ.get("HOME", "~"), expanded)

    where = f"In {entry.file}, the"
    if not path(entry.cwd).is_dir():
        raise UsageError(f"{where} `cwd` of `{entry.name}` is not a folder.")
    from_file = {}
    if entry.env_file and path(entry.env_file).exists():
        from_file = _assignments(read_text(path(entry.env_file), str(path(entry.env_file))))
    elif entry.env_file and not sealed:
        raise UsageError(
            f"{where} `envFile` of `{entry.name}` is {one_line(str(path(entry.env_file)))}, which does not "
            "exist; write it, or use --sealed, which gives the server dummies."
        )
    # Under other names, so that none is taken for our own model key or token.
    env = {name: f"${{ENV_FILE_{name}}}" for name in from_file}
    env |= {name: here(value) for name, value in entry.env.items()}
    local = {"command": here(entry.command), "args": list(map(here, entry.args)), "env": env}
    server = _section(entry.model_copy(update=local))
    variables = {f"ENV_FILE_{name}": value for name, value in from_file.items()}
    return Launch(server, path(entry.cwd), variables, dict(_complaints(entry, server)))


def _section(entry: ServerEntry) -> Json:
    keys = {"name", "command", "args", "env", "url", "headers", "transport"}
    return {key: value for key, value in entry.model_dump(include=keys).items() if value}


def _assignments(text: str) -> dict[str, str]:
    return {
        line["name"]: re.sub(r"\\(.)", lambda found: _ESCAPED.get(found[1], found[0]), line["value"])
        if line["quote"] == '"'
        else (line["value"] if line["quote"] else line["value"].strip())
        for line in ASSIGNMENT.finditer(text)
        if not line["comment"]
    }


def _complaints(entry: ServerEntry, server: Json) -> Iterator[tuple[str, str]]:
    """Each is in the file's own notation, at the first line from the server's name on that has it."""
    lines = read_text(Path(entry.file), entry.file, MAX_LARGE_FILE_BYTES, errors="replace").split("\n")
    code = [(number, line) for number, line in enumerate(lines, 1) if not line.lstrip().startswith("//")]
    start = next((number for number, line in code if entry.name and f'"{entry.name}":' in line), 1)
    for name in {found[1] for text in scalars(server) for found in VARIABLE.finditer(text)}:
        spelling = entry.spellings.get(name, f"${{{name}}}")
        number = next((number for number, line in code if number >= start and spelling in line), start)
        yield name, f"{entry.file}:{number}: {one_line(spelling)} needs the variable {name}; set it."

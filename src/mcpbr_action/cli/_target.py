"""What `check` is pointed at: a command, a URL, a client's `mcp.json` or a dump."""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcpbr_action.checks.dumps import from_dump, read_json
from mcpbr_action.core.base import Json
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.schemas import mapping_at, objects_at, text_at

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", "<"}
_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",)}


@dataclass(frozen=True)
class Target:
    name: str
    """The file, or what else a message calls it."""
    server: Json
    """As a config's `mcp_server`."""
    dump: Observations | None = None
    folder: Path | None = None
    """Where the server starts, if not in the current directory."""


def read_target(text: str, server_name: str | None) -> Target:
    text = text.strip()
    if re.match(r"[a-z][a-z0-9+]*://", text, re.IGNORECASE):
        return Target("TARGET", {"url": text})
    is_file = _is_file(text)
    named_json = text.lower().endswith((".json", ".jsonc")) and (is_file or " " not in text)
    if not named_json and not (is_file and not os.access(text, os.X_OK)):
        return Target("TARGET", _command(text))
    if not named_json and Path(text).suffix in (".py", ".js", ".mjs", ".ts"):
        raise UsageError(
            f'{text} is not executable; give the whole command in quotes, such as "node index.js".'
        )
    data = read_json(Path(text), text)
    servers = (
        mapping_at(data, "mcpServers")
        or mapping_at(data, "servers")
        or mapping_at(mapping_at(data, "mcp"), "servers")
    )
    if servers:
        return _configured(text, servers, server_name)
    if isinstance(data, dict) and data.keys() & {"mcpServers", "servers"}:
        raise UsageError(f"{text} lists no server.")
    if isinstance(data, dict) and data.keys() & {"packages", "remotes"}:
        return Target(text, _published(text, data))
    # A config needs a server. This one is never started.
    return Target(text, {"command": text}, from_dump(data, text))


def _is_file(text: str) -> bool:
    try:
        return Path(text).is_file()
    except OSError:
        # A command can be longer than any file name.
        return False


def _command(text: str) -> Json:
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise UsageError(f"Cannot split the command: {str(error).lower()}.") from None
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise UsageError(
            f"The command is not run by a shell, so `{operator}` means nothing; wrap it in `sh -c`."
        )
    env = {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise UsageError("TARGET names no command.")
    return {"command": words[0], "args": words[1:], "env": env}


def _configured(file: str, servers: Json, wanted: str | None) -> Target:
    usable = [name for name in servers if mapping_at(servers, name).get("disabled") is not True]
    name = wanted or (usable[0] if len(usable) == 1 else "")
    if name not in servers:
        raise UsageError(
            f"{file} lists {', '.join(f'`{each}`' for each in servers)}; choose one with --server."
        )
    path = Path(file).absolute()
    workspace = path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent
    entry = _in_our_notation(mapping_at(servers, name), workspace)
    if entry.get("envFile"):
        raise UsageError(
            f"{file} uses `envFile`, which is not read; put the variables into `env` as ${{NAME}}."
        )
    server = {key: entry[key] for key in ("command", "args", "env", "headers") if entry.get(key)}
    server["name"] = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:32]
    if url := entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl"):
        server |= {"url": url, "transport": "sse" if entry.get("type") == "sse" else None}
    folder = workspace / text_at(entry, "cwd")
    if not folder.is_dir():
        raise UsageError(f"In {file}, the `cwd` of `{name}` is not a folder.")
    return Target(file, server, folder=folder)


def _in_our_notation(value: Any, workspace: Path) -> Any:
    """Editors have variables of their own. `${input:api-key}` is read from the environment's `API_KEY`."""
    if isinstance(value, dict):
        return {key: _in_our_notation(item, workspace) for key, item in value.items()}
    if isinstance(value, list):
        return [_in_our_notation(item, workspace) for item in value]
    if type(value) in (int, float, bool):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    value = value.replace("${workspaceFolder}", str(workspace)).replace("${userHome}", "${HOME}")
    value = re.sub(
        r"\$\{input:([^}]+)\}", lambda found: "${" + re.sub(r"\W", "_", found[1]).upper() + "}", value
    )
    return value.replace("${env:", "${")


def _published(file: str, data: Json) -> Json:
    """The registry's `server.json`, which names packages and addresses but no command."""
    for package in objects_at(data, "packages"):
        runner = _RUNNERS.get(text_at(package, "registryType"))
        if runner and text_at(mapping_at(package, "transport"), "type") in ("stdio", ""):
            spec = "@".join(filter(None, (text_at(package, key) for key in ("identifier", "version"))))
            return {"command": runner[0], "args": [*runner[1:], spec]}
    for remote in objects_at(data, "remotes"):
        return {
            "url": text_at(remote, "url"),
            "transport": "sse" if text_at(remote, "type") == "sse" else None,
        }
    raise UsageError(f"{file} has no npm or PyPI package on stdio and no remote; give the command instead.")

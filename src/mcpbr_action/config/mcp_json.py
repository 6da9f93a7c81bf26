"""The `mcp.json` in which MCP clients and their plugins list their servers, in each client's dialect."""

import re
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from mcpbr_action.config.client_variables import WORKSPACE, ClientVariables
from mcpbr_action.config.server_line import typed_server
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import Json, as_object, mapping_at, text_at
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import explain

__all__ = ["WORKSPACE", "ServerEntry", "root_of", "server_in", "servers_in"]

_ADDRESS_KEYS = ("httpUrl", "url", "serverUrl")
_OF_A_COMMAND = ("command", "args", "env", "envFile", "cwd")
_CLIENTS_FOLDER = re.compile(r"\.(vscode|cursor|gemini|claude|roo|windsurf|\w+-plugin|plugin)")


class ServerEntry(BaseModel):
    name: str
    """As a config's `mcp_server.name` may be."""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    env_file: str = Field("", validation_alias="envFile")
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices(*_ADDRESS_KEYS))
    headers: dict[str, str] = {}
    transport: str = ""
    """Empty where the address says the same."""
    file: str = ""
    """The one that lists it, which a plugin's manifest may only name."""
    spellings: dict[str, str] = {}
    """By variable, how that file writes it."""


def root_of(file: str) -> Path:
    """The folder of the project or the plugin that the file belongs to."""
    folder = Path(file).absolute().parent
    return folder.parent if _CLIENTS_FOLDER.fullmatch(folder.name) else folder


def servers_in(file: str, data: Any) -> dict[str, tuple[str, Json]] | None:
    """By name, the file that lists each server and its entry. None if this is some other kind of file."""
    named = as_object(data).get("mcpServers")
    if named is None and Path(file).name == "plugin.json" and (root_of(file) / ".mcp.json").is_file():
        named = ".mcp.json"
    if not isinstance(named, str | list):
        listed = _listed(data)
        return None if listed is None else {name: (file, mapping_at(listed, name)) for name in listed}
    found: dict[str, tuple[str, Json]] = {}
    for part in named if isinstance(named, list) else [named]:
        source = str(root_of(file) / WORKSPACE.sub(".", part)) if isinstance(part, str) else file
        listed = _listed(read_json(Path(source), source) if isinstance(part, str) else part) or {}
        found |= {name: (source, mapping_at(listed, name)) for name in listed}
    return found


def _listed(data: Any) -> Json | None:
    found = [
        mapping_at(holder, key)
        for holder, key in ((data, "mcpServers"), (data, "servers"), (mapping_at(data, "mcp"), "servers"))
        if isinstance(holder, dict) and key in holder
    ]
    if found:
        return max(found, key=bool)
    # A Claude Desktop extension's manifest.
    if bundled := mapping_at(mapping_at(data, "server"), "mcp_config"):
        return {text_at(data, "name") or "server": bundled}
    # A plugin's file may hold its servers and nothing around them.
    bare = {name: entry for name, entry in as_object(data).items() if not name.startswith(("$", "_", "//"))}
    is_bare = all(as_object(entry).keys() & {"command", *_ADDRESS_KEYS} for entry in bare.values())
    return bare if bare and is_bare else None


def server_in(file: str, data: Any, wanted: str | None) -> ServerEntry:
    """The file's only server that is not disabled, or the `wanted` one."""
    if not (servers := servers_in(file, data)):
        raise UsageError(f"{file} lists no server under `mcpServers`.")
    usable = [
        name
        for name, (_, entry) in servers.items()
        if entry.get("disabled") is not True and entry.get("enabled") is not False
    ]
    chosen = wanted or (usable[0] if len(usable) == 1 else None)
    if chosen is None or chosen not in servers:
        listed = one_line(", ".join(f"`{name}`" for name in servers))
        raise UsageError(f"{file} lists {listed}; choose one with --server.")
    source, written = servers[chosen]
    where, path = f"In {source}, the server `{one_line(chosen)}`", Path(file).absolute()
    is_geminis = path.parent.name == ".gemini" or path.name == "gemini-extension.json"
    variables = ClientVariables(where, data, root_of(file).name, bare=is_geminis)
    try:
        given = variables.translated(_in_use(written))
        name = re.sub(r"[^A-Za-z0-9_-]", "_", chosen)[:32]
        entry = ServerEntry.model_validate(given | {"name": name, "file": source})
    except ValidationError as invalid:
        raise UsageError(f"{where}: {explain(invalid.errors()[0], ServerEntry)}") from None
    except RecursionError:
        raise UsageError(f"{where} is nested too deeply.") from None
    if not (entry.command or entry.url):
        raise UsageError(f"{where} needs a `command` or a `url`.")
    entry.transport, entry.spellings = transport_for(entry.url, _kind(written)), variables.spellings
    entry.command, *entry.args = _argv(entry, path.parent.name)
    return entry


def transport_for(url: str, kind: str) -> str:
    """What a config must say for a client's `type`. Only an address that ends in /sse is taken for SSE."""
    if url and kind == "sse":
        return "sse"
    return "http" if "http" in kind.lower() and ("/sse" in url or "${" in url) else ""


def _kind(entry: Json) -> str:
    return text_at(entry, "type") or text_at(entry, "transport") or ("http" if "httpUrl" in entry else "")


def _in_use(entry: Json) -> Json:
    """Clients pass over the keys of the other kind of server, and each has keys of its own."""
    remote = (*_ADDRESS_KEYS, "headers") if _kind(entry) != "stdio" or not entry.get("command") else ()
    keys = [
        *(_OF_A_COMMAND if entry.get("command") or not any(map(entry.get, _ADDRESS_KEYS)) else ()),
        *(remote if any(map(entry.get, _ADDRESS_KEYS)) else ()),
    ]
    return {key: entry[key] for key in keys if entry.get(key) not in (None, "", [], {})}


def _argv(entry: ServerEntry, folder: str) -> list[str]:
    argv = [entry.command, *entry.args]
    # Windows needs this around `npx`, and no other system has it.
    if entry.command.lower() in ("cmd", "cmd.exe") and len(argv) > 2 and argv[1].lower() == "/c":
        argv = argv[2:]
    if folder == ".cursor" and len(argv) == 1 and " " in argv[0].strip() and "/" not in argv[0].split()[0]:
        typed = typed_server(argv[0])
        argv = [typed["command"], *typed["args"]]
    # VS Code does so for the command and for each argument.
    return [re.sub(r"^~(?=/|$)", "${HOME}", word) for word in argv] if folder == ".vscode" else argv

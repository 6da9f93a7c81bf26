"""The `mcp.json` in which MCP clients list their servers, in each client's dialect."""

import re
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import mapping_at
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import explain

WORKSPACE = re.compile(r"\$\{(?:workspaceFolder|CLAUDE_PROJECT_DIR)(?::-\.)?\}")
"""How clients write the project's folder. It is left in an entry, as it depends on where the server runs."""


class ServerEntry(BaseModel):
    name: str
    """As a config's `mcp_server.name` may be."""
    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}


def servers_in(data: Any) -> dict[str, Any] | None:
    """None if this is some other kind of file."""
    found = [
        mapping_at(holder, key)
        for holder, key in ((data, "mcpServers"), (data, "servers"), (mapping_at(data, "mcp"), "servers"))
        if isinstance(holder, dict) and key in holder
    ]
    return max(found, key=bool, default=None)


def server_in(file: str, data: Any, wanted: str | None) -> ServerEntry:
    """The file's only server that is not disabled, or the `wanted` one."""
    if not (servers := servers_in(data)):
        raise UsageError(f"{file} lists no server under `mcpServers`.")
    usable = [name for name in servers if mapping_at(servers, name).get("disabled") is not True]
    chosen = wanted or (usable[0] if len(usable) == 1 else None)
    if chosen not in servers:
        listed = one_line(", ".join(f"`{name}`" for name in servers))
        raise UsageError(f"{file} lists {listed}; choose one with --server.")
    where = f"In {file}, the server `{one_line(chosen)}`"
    try:
        given = _in_our_notation(mapping_at(servers, chosen))
        entry = ServerEntry.model_validate(given | {"name": re.sub(r"[^A-Za-z0-9_-]", "_", chosen)[:32]})
    except ValidationError as invalid:
        raise UsageError(f"{where}: {explain(invalid.errors()[0], ServerEntry)}") from None
    except RecursionError:
        raise UsageError(f"{where} is nested too deeply.") from None
    if given.get("envFile"):
        raise UsageError(
            f"{where} uses `envFile`, which is not read; put the variables into `env` as ${{NAME}}."
        )
    if not (entry.command or entry.url):
        raise UsageError(f"{where} needs a `command` or a `url`.")
    return entry


def _in_our_notation(value: Any) -> Any:
    """Editors have variables of their own. `${input:api-key}` is read from the environment's `API_KEY`."""
    if isinstance(value, dict):
        return {key: _in_our_notation(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_in_our_notation(item) for item in value]
    if isinstance(value, int | float):
        return str(value).lower()
    if not isinstance(value, str):
        return value
    value = re.sub(
        r"\$\{input:([^}]+)\}", lambda found: "${" + re.sub(r"\W", "_", found[1]).upper() + "}", value
    )
    return value.replace("${userHome}", "${HOME}").replace("${env:", "${")

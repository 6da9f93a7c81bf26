"""The `.mcp.json` in which MCP clients list their servers."""

import json

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from mcpbr_action.core.documents import MAX_BYTES, explain
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.text import one_line


class ServerEntry(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: str = ""
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}


class _Listing(BaseModel):
    servers: dict[str, ServerEntry] = Field({}, validation_alias=AliasChoices("mcpServers", "servers"))


def server_in(name: str, content: bytes, wanted: str | None) -> tuple[str, ServerEntry]:
    """The name and the entry of the file's only server, or of the `wanted` one."""
    if len(content) > MAX_BYTES:
        raise UsageError(f"{name} is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    try:
        data = json.loads(content)
        servers = _Listing.model_validate(data).servers if isinstance(data, dict) else {}
    except ValidationError as invalid:
        raise UsageError(f"In {name}, {explain(invalid.errors()[0], _Listing)}") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name} is not JSON: {error}.") from None
    if not servers:
        raise UsageError(f"{name} lists no server under `mcpServers`.")
    chosen = next(iter(servers)) if wanted is None and len(servers) == 1 else wanted
    if chosen not in servers:
        raise UsageError(f"{name} lists {one_line(', '.join(servers))}; choose one of them with --server.")
    if not (servers[chosen].command or servers[chosen].url):
        raise UsageError(f"In {name}, `{one_line(chosen)}` needs a `command` or a `url`.")
    return chosen, servers[chosen]

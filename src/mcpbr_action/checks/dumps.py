"""A saved `tools/list` reply, as observations. A snapshot is such a dump."""

import json
from pathlib import Path
from typing import Any

from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.observations import Observations
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import mapping_at, text_at
from mcpbr_action.util.text import well_formed

MAX_DEPTH = 100


def load_dump(path: Path, name: str | None = None) -> Observations:
    return from_dump(read_json(path, name or str(path)), name or str(path))


def from_dump(data: Any, name: str) -> Observations:
    """`data` is a list of tools, a `tools/list` result, or the whole reply."""
    body = {"tools": data} if isinstance(data, list) else mapping_at(data, "result") or data
    if not isinstance(body, dict) or not isinstance(body.get("tools"), list):
        raise UsageError(f"{name} is not a `tools/list` dump: it has no list of `tools`.")
    body = _storable(body, name, 0)
    lists = {key: body.get(key) or [] for key in ("tools", "resources", "resourceTemplates", "prompts")}
    for key, items in lists.items():
        if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
            raise UsageError(f"In {name}, `{key}` must be a list of objects.")
    return Observations(
        tools=lists["tools"],
        resources=lists["resources"],
        resource_templates=lists["resourceTemplates"],
        prompts=lists["prompts"],
        instructions=text_at(body, "instructions"),
        server_info=mapping_at(body, "serverInfo"),
        capabilities=mapping_at(body, "capabilities"),
        protocol_version=text_at(body, "protocolVersion"),
    )


def snapshot_of(seen: Observations) -> str:
    """Sorted and indented, so that its changes read well in a pull request."""
    tools = [tool.raw for tool in sorted(parsed(seen).tools, key=lambda tool: tool.name)]
    return json.dumps({"tools": tools}, indent=2, ensure_ascii=False) + "\n"


def _storable(value: Any, name: str, depth: int) -> Any:
    """JSON can hold half of a surrogate pair, and any depth. A run's record cannot."""
    if isinstance(value, str):
        return value if value.isascii() else well_formed(value)
    if depth > MAX_DEPTH:
        raise UsageError(f"{name} is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        return {_storable(key, name, 0): _storable(item, name, depth + 1) for key, item in value.items()}
    return [_storable(item, name, depth + 1) for item in value] if isinstance(value, list) else value

"""A server that a user typed on one line, as a config's `mcp_server`."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from mcpbr_action.config.documents import Document, yaml_value
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json

_ADDRESS = re.compile(r"[a-z][a-z0-9+]*://", re.IGNORECASE)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SHELL_OPERATORS = {"&&", "||", "|", ";", ">", "<"}


def typed_server(line: str) -> Json:
    """`line` is a URL, or a command that may have `NAME=VALUE` before it."""
    if _ADDRESS.match(line.strip()):
        return {"url": line.strip()}
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"Cannot split the command: {str(error).lower()}.") from None
    if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
        raise UsageError(
            f"The server is one command, with no shell, so `{operator}` means nothing; wrap it in `sh -c`."
        )
    env = {}
    while words and _ASSIGNMENT.match(words[0]):
        name, _, env[name] = words.pop(0).partition("=")
    if not words:
        raise UsageError("The server's command is empty; give one such as `node index.js`, or a URL.")
    return {"command": words[0], "args": words[1:], **({"env": env} if env else {})}


def server_of_a_dump(name: str) -> Json:
    """A config needs a server. This one is never started."""
    return {"command": name}


def server_config(name: str, server: Json) -> Document:
    """A config that has only the server. Messages call it `name`."""
    return Document(name, {"mcp_server": server})


def server_section(server: Mapping[str, Any]) -> str:
    """The server's lines in a new config file."""
    return "mcp_server:\n" + "".join(f"  {key}: {yaml_value(value)}\n" for key, value in server.items())

"""Whether a recording was made by the very server that replays it."""

import hashlib
from contextlib import suppress
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.run.resume import Started
from mcpbr_action.util.json_data import digest


def build_fingerprint(project: Project, started: Started) -> str:
    """Empty for a remote server, which may have been deployed anew with no sign of it."""
    server = project.config.mcp_server
    if server.command is None:
        return ""
    # Its script may lie outside the project.
    named = [_checksum(project.checkout.path(".") / word) for word in server.args]
    settings = project.redact(server.model_dump(mode="json"))
    return digest(started.files, named, started.parts["the server"], settings)


def _checksum(path: Path) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return ""

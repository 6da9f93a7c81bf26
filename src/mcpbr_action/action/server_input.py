"""The input `server`: a whole config by itself, or the command in one."""

from dataclasses import dataclass, replace
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document, parse_yaml
from mcpbr_action.config.server_line import typed_server

_FOR_A_URL = ("url", "headers", "transport")
_FOR_A_COMMAND = ("command", "args", "env", "build", "setup_command", "image", "dockerfile", "network")


@dataclass(frozen=True)
class WithServer(Checkout):
    """A checkout whose config has the input in it. It serves to read that one file."""

    server: str = ""
    workflow: str | None = None
    """With no config file, the workflow stands in for it, so that annotations have a place."""

    def yaml(self, name: str | Path) -> Document:
        given = typed_server(self.server)
        if self.workflow is not None:
            file, line = self._place_of_input(self.workflow)
            blank = parse_yaml(file, b"\n" * line + b"{}")
            return replace(blank, data={"mcp_server": given, "benchmark": "none"})
        document = super().yaml(name)
        written = document.data.get("mcp_server") or {}
        if not isinstance(written, dict):
            return document
        # A `url` beside a `command` is where that command listens, so it stays.
        dropped = _FOR_A_COMMAND if "url" in given else () if written.get("command") else _FOR_A_URL
        kept = {key: value for key, value in written.items() if key not in dropped}
        if "env" in given and isinstance(kept.get("env"), dict):
            given["env"] = kept["env"] | given["env"]
        return replace(document, data=document.data | {"mcp_server": kept | given})

    def _place_of_input(self, workflow: str) -> tuple[str, int]:
        """The file, and the count of lines before `server:`."""
        files = [self.path(file) for file in sorted(self.root.glob(".github/workflows/*.y*ml"))]
        for file in [file for file in files if self.display(file) == workflow] or files:
            for count, line in enumerate(file.read_bytes().splitlines()):
                if line.lstrip().startswith(b"server:"):
                    return self.display(file), count
        # A URL needs no checkout, but the repository has the workflow all the same.
        return workflow, 0

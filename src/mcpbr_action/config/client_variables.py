"""The variables that MCP clients fill into their configs, turned into our `${NAME}`."""

import re
from typing import Any

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import mapping_at, objects_at, text_at
from mcpbr_action.util.secrets import held_credentials
from mcpbr_action.util.text import one_line

WORKSPACE = re.compile(
    r"\$\{(?:workspaceFolder(?::[^-}][^}]*)?|workspaceRoot|workspacePath|cwd|extensionPath|__dirname"
    r"|CLAUDE_PROJECT_DIR|(?:CLAUDE_|CURSOR_|CODEX_)?PLUGIN_ROOT)(?::-[^${}]*)?\}"
)
"""How clients write the project's or the plugin's folder. It is left in, as it depends on where that is."""

_THE_SYSTEMS = {"PATH", "HOME", "USER", "SHELL", "PWD", "LANG", "LANGUAGE", "TERM", "HOSTNAME", "EDITOR"}
_BRACED = re.compile(r"\$\{([^{}]+)\}")
_BARE = re.compile(r"\$([A-Za-z_]\w*)")
_KINDS = re.compile(r"(env:|input:|user_config\.|config:|command:)?(.*)", re.DOTALL)


def variable_for(name: str) -> str:
    """The variable that answers what a client would ask its user for: `API_KEY` for `api-key`."""
    variable = re.sub(r"\W", "_", name).strip("_").upper()
    return f"MCP_{variable}" if variable in _THE_SYSTEMS or held_credentials({variable: ""}) else variable


def reference(variable: str, default: str) -> str:
    # Our notation ends a default at its first brace.
    return f"${{{variable}:-{default}}}" if default and "}" not in default else f"${{{variable}}}"


class ClientVariables:
    """`data` is the whole file. Gemini CLI also takes `bare` names, as in `$TOKEN`."""

    def __init__(self, where: str, data: Any, folder_name: str, *, bare: bool) -> None:
        self._where = where
        self._bare = bare
        self._fixed = {"/": "/", "pathSeparator": "/", "userHome": "${HOME}"}
        self._fixed["workspaceFolderBasename"] = folder_name
        inputs = [*objects_at(data, "inputs"), *objects_at(mapping_at(data, "mcp"), "inputs")]
        self._asked = mapping_at(data, "userConfig") | mapping_at(data, "user_config")
        self._asked |= {text_at(each, "id"): each for each in inputs}
        self.spellings: dict[str, str] = {}
        """By variable, how the file writes it."""

    def translated(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.translated(item) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.translated(item) for item in value]
        if isinstance(value, int | float):
            return str(value).lower()
        if not isinstance(value, str):
            return value
        text = _BRACED.sub(lambda found: self._translate(found[0], found[1]), value)
        return _BARE.sub(lambda found: self._translate(found[0], found[1]), text) if self._bare else text

    def _translate(self, spelling: str, inside: str) -> str:
        if inside in self._fixed or WORKSPACE.fullmatch(spelling):
            return self._fixed.get(inside, spelling)
        kind, name = _KINDS.findall(inside)[0]
        if kind in ("config:", "command:"):
            raise UsageError(
                f"{self._where} uses {one_line(spelling)}, which only the editor knows; write the value."
            )
        variable = name if kind in ("", "env:") else variable_for(name)
        self.spellings.setdefault(variable, spelling)
        default = "" if kind in ("", "env:") else mapping_at(self._asked, name).get("default", "")
        text = str(default).lower() if isinstance(default, int | float) else default
        return reference(variable, text if isinstance(text, str) else "")

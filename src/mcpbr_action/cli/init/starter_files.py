"""The files that `init` writes, with the server's settings made safe to commit."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mcpbr_action.config.documents import yaml_value
from mcpbr_action.config.mcp_json import WORKSPACE, ServerEntry
from mcpbr_action.config.project import VARIABLE
from mcpbr_action.config.server_line import server_section
from mcpbr_action.config.workspaces import text_in
from mcpbr_action.util.secrets import has_secret_name, held_credentials, may_be_secret

WORKFLOW = ".github/workflows/mcpbr.yml"
PACK = "scenarios/starter.yaml"
CHECKS_ALONE = "benchmark: none # the checks alone; add `scenarios`"
# Filling one of these from a secret would empty it, and a step with no PATH cannot run.
_SET_BY_THE_RUNNER = re.compile(r"HOME|PATH|PWD|USER|LANG|CI|(GITHUB|RUNNER)_.*")

EXAMPLE = """\
# Put your own server here. {workdir} is each task's workspace.
mcp_server:
  name: files
  command: npx
  args: [-y, "@modelcontextprotocol/server-filesystem", "{workdir}"]
  # build: npm ci && npm run build
model: sonnet
benchmark: swe-bench-lite
sample_size: 5
budget: 25 # USD for the whole run
"""

_WORKFLOW = """\
name: mcpbr

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled] # for the label mcpbr:accept
  push:
    branches: [main, master] # your default branch: its run is the reference
  schedule:
    - cron: "17 4 * * 1" # renews the reference before it expires
  workflow_dispatch:

permissions:
  contents: read
  actions: read # find the reference
  checks: write # the check run and its annotations
  pull-requests: write # the comment

concurrency:
  group: ${{ github.workflow }}-${{ github.event.pull_request.number || github.run_id }}
  cancel-in-progress: ${{ !github.event.label }} # a label waits for the result, and reuses it

jobs:
  mcpbr:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: org/mcpbr-action@v1
        with:
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
"""

_CREDENTIAL = re.compile(
    r"://[^/\s]*@|://\S*\?\S*=[^&]"  # an address with a password or a query
    r"|(?=[A-Za-z]*\d)[A-Za-z\d]{16,}|[\da-f]{8}(-[\da-f]{4}){3}"  # an opaque word or a UUID
    r"|\b(sk|xox[a-z]|glpat)[-_]\S{8}|\bBearer \S|(?i:(token|secret|password|key)[= ][^\s&-])"
)
_ASSIGNMENT = re.compile(r"([\w-]+)(=|: ?)(?!//)(.+)", re.DOTALL)
_SCHEME = re.compile(r"(?:Bearer|Basic|Token) +", re.IGNORECASE)


def config_text(server: Mapping[str, Any], *, with_pack: bool) -> str:
    tasks = "scenarios: [scenarios/*.yaml]" if with_pack else CHECKS_ALONE
    return f"{server_section(server)}model: sonnet\n{tasks}\nbudget: 25 # USD for the whole run\n"


def needed_variables(config: str) -> list[str]:
    lines = (line for line in config.splitlines() if not line.lstrip().startswith("#"))
    names = {found[1] for line in lines for found in VARIABLE.finditer(line) if found[2] is None}
    return sorted(name for name in names if not _SET_BY_THE_RUNNER.fullmatch(name))


def workflow_for(top: Path, folder: str) -> Path:
    """The server in `folder` gets a file of its own if the usual one is another server's."""
    usual, other = top / WORKFLOW, top / WORKFLOW.replace(".yml", f"-{folder.replace('/', '-')}.yml")
    if folder == ".":
        return usual
    folders = re.findall(r"""(?m)^ +working-directory: *["']?(?:\./)?(.*?)/?["']?\s*$""", text_in(usual))
    return other if other.exists() or (usual.exists() and folder not in folders) else usual


def workflow_text(config_name: str, config: str, folder: str) -> str:
    secrets = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in needed_variables(config))
    text = f"{_WORKFLOW}          config: {yaml_value(config_name)}\n"
    if folder != ".":
        # Workflows of one name would cancel each other's runs.
        text = text.replace("name: mcpbr", f"name: {yaml_value(f'mcpbr {folder}')}", 1)
        text += f"          working-directory: {yaml_value(folder)}\n"
    return f"{text}        env:\n{secrets}" if secrets else text


class SafeSettings:
    def __init__(self, root: Path, environ: Mapping[str, str]) -> None:
        self._root = root
        self._environ = environ
        self.variables: dict[str, str] = {}
        """The values that were taken out, by the variable that now stands for each."""

    def settings(self, entry: ServerEntry) -> dict[str, Any]:
        words = [self._relative(word) for word in entry.args]
        # This machine's virtualenv is not in the server's container, where `build` makes the project's own.
        command = re.sub(r".*venv/bin/", ".venv/bin/", self._relative(entry.command))
        settings = {
            "name": entry.name,
            "command": self._argument("", command),
            "args": [self._argument(before, word) for before, word in zip(["", *words], words, strict=False)],
            "env": {key: self._named_value(key, value) for key, value in entry.env.items()},
            "url": self._argument("", entry.url, "MCP_SERVER_URL"),
            "headers": {key: self._named_value(key, value) for key, value in entry.headers.items()},
            "transport": entry.transport,
        }
        return {key: value for key, value in settings.items() if value}

    def _relative(self, word: str) -> str:
        """The checkout is elsewhere in a container, and the server starts in it."""
        roots = rf"(?:{re.escape(str(self._root))}|{WORKSPACE.pattern})"
        return re.sub(rf"{roots}(?=/|$)", ".", word)

    def _argument(self, before: str, word: str, name: str = "MCP_SERVER_ARGUMENT") -> str:
        """`word` with its secret taken out. `name` is for a variable that nothing else gives a name."""
        is_a_flags_value = before.startswith("-") and "=" not in before and not word.startswith("-")
        if is_a_flags_value and _names_a_secret(before):
            return self._named_value(before, word, secret=True)
        if (pair := _ASSIGNMENT.fullmatch(word)) and _names_a_secret(pair[1]):
            return pair[1] + pair[2] + self._named_value(pair[1], pair[3], secret=True)
        return (
            self._taken_out(name, word) if _CREDENTIAL.search(_literal(word)) else self._with_free_names(word)
        )

    def _named_value(self, name: str, value: str, *, secret: bool = False) -> str:
        value = self._relative(value)
        scheme = found[0] if (found := _SCHEME.match(value)) else ""
        literal = _literal(value.removeprefix(scheme))
        if literal and (
            secret or scheme or _names_a_secret(name) or may_be_secret(name, literal.lstrip(".") or "/")
        ):
            return scheme + self._taken_out(name, value.removeprefix(scheme))
        return self._with_free_names(value)

    def _with_free_names(self, text: str) -> str:
        def renamed(found: re.Match[str]) -> str:
            name = _free_for_servers(found[1])
            if name != found[1] and found[1] in self._environ:
                self.variables[name] = self._environ[found[1]]
            return found[0].replace(found[1], name, 1)

        return VARIABLE.sub(renamed, text)

    def _taken_out(self, name: str, value: str) -> str:
        name = _free_for_servers(re.sub(r"[^A-Z0-9]+", "_", name.upper()).strip("_"))
        value = VARIABLE.sub(lambda found: self._environ.get(found[1]) or found[2] or "", value)
        while self.variables.setdefault(name, value) != value:
            name += "_2"
        return f"${{{name}}}"


def _names_a_secret(name: str) -> bool:
    return has_secret_name(name) or re.search(r"(?i)(\b|_)(pass|pwd|pat)\b", name) is not None


def _literal(text: str) -> str:
    """What is written out, a variable's default included."""
    return VARIABLE.sub(lambda found: found[2] or "", text)


def _free_for_servers(name: str) -> str:
    """Some names are the run's own, and GitHub allows no secret to be named GITHUB_*."""
    return (
        f"SERVER_{name}"
        if held_credentials({name: ""}) or not re.match(r"(?!GITHUB_)[A-Za-z_]", name)
        else name
    )

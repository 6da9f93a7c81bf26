"""The files that `init` writes."""

import re
from collections.abc import Mapping
from typing import Any

from mcpbr_action.config.documents import yaml_value
from mcpbr_action.config.project import VARIABLE
from mcpbr_action.config.server_line import server_section

WORKFLOW = ".github/workflows/mcpbr.yml"
PACK = "scenarios/starter.yaml"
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
  cancel-in-progress: true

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


def config_text(server: Mapping[str, Any], *, with_pack: bool) -> str:
    tasks = (
        "scenarios: [scenarios/*.yaml]"
        if with_pack
        else "benchmark: none # the checks alone; add `scenarios`"
    )
    return f"{server_section(server)}model: sonnet\n{tasks}\nbudget: 25 # USD for the whole run\n"


def needed_variables(config: str) -> list[str]:
    lines = (line for line in config.splitlines() if not line.lstrip().startswith("#"))
    names = {found[1] for line in lines for found in VARIABLE.finditer(line) if found[2] is None}
    return sorted(name for name in names if not _SET_BY_THE_RUNNER.fullmatch(name))


def workflow_text(config_name: str, config: str) -> str:
    secrets = "".join(f"          {name}: ${{{{ secrets.{name} }}}}\n" for name in needed_variables(config))
    text = f"{_WORKFLOW}          config: {yaml_value(config_name)}\n"
    return f"{text}        env:\n{secrets}" if secrets else text

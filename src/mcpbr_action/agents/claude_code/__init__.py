"""The real Claude Code CLI, in the task's container, with no network and no key."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from mcpbr_action.agents.claude_code.download import TESTED_VERSION, Download
from mcpbr_action.agents.claude_code.launch import CliSettings, running
from mcpbr_action.agents.claude_code.session import CliSession
from mcpbr_action.agents.interface import Assignment
from mcpbr_action.config.settings import Config
from mcpbr_action.model.providers import ProviderTariff
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.record.trial import Stop
from mcpbr_action.sandbox.interface import Engine, Environment

# Goes up with any change to the flags or variables in launch.py that changes what the model is sent.
_SETUP = 1


class ClaudeCodeAgent:
    """An `Agent`."""

    def __init__(
        self, config: Config, engine: Engine, environ: Mapping[str, str], say: Callable[[str], None]
    ) -> None:
        release = config.claude_code_version or TESTED_VERSION
        model = ProviderTariff(config.model, config, environ).model
        self._settings = CliSettings(release, model, config.tool_search, betas=config.provider == "anthropic")
        self._download = Download(release, engine, environ, say)
        self.version = f"{release} ({'deferred' if config.tool_search else 'direct'} tools, setup {_SETUP})"

    async def equip(self, environment: Environment) -> Environment:
        return replace(environment, kits=(*environment.kits, await self._download.kit()))

    def shown(self, result: ToolResult) -> ToolResult:
        return result  # The CLI moves a long one to a file by itself.

    async def solve(self, assignment: Assignment) -> Stop:
        async with running(assignment, self._settings) as (cli, relay):
            return await CliSession(assignment, self._settings, cli, relay).run()

"""Which tools may be called while a pack is written, and a server that refuses the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mcpbr_action.checks.tool_effects import may_be_explored, name_words
from mcpbr_action.config.project import Project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ToolResult
from mcpbr_action.replay.second_answers import is_cut_off
from mcpbr_action.server.altered import WrappedServer, WrappedSession
from mcpbr_action.server.interface import ServedTask, ServerSession
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.secrets import has_secret_name

MayCall = Callable[[str], bool]
"""By a tool's name."""

REFUSAL = "This call was not made: here, only tools that plainly read may be called."


def permission(tools: Sequence[Tool], server: ServerConfig) -> MayCall:
    """No flag widens this: the pack is run later, and again, on the server as its config has it."""
    if is_cut_off(server):
        return lambda name: True
    # Where two tools share a name, a call may reach either.
    harmless = {tool.name for tool in tools} - {tool.name for tool in tools if not _is_harmless(tool)}
    return lambda name: name in harmless


def _is_harmless(tool: Tool) -> bool:
    shows_secrets = has_secret_name(tool.name) or {"env", "environment"}.intersection(name_words(tool.name))
    return may_be_explored(tool) and not shows_secrets


def with_plain_checks(project: Project) -> Project:
    """The checks reach the server past the guard, and unsealed if need be. So they lose their leave to write.

    They also lose all that costs money or time, and tells nothing of how to call a tool.
    """
    harmless: Json = {"allow_writes": False, "call": {}, "all": False}
    quick: Json = {"model": None, "package": False, "snapshot": None, "sarif": [], "reliability": 1}
    return project.with_settings(checks=project.config.checks.model_copy(update=harmless | quick))


@dataclass(frozen=True)
class GuardedServer(WrappedServer):
    """It lists every tool, so that an agent has the choice that it will have in a run."""

    may_call: MayCall

    def wrap(self, session: ServerSession, task: ServedTask | None) -> ServerSession:
        return _GuardedSession(session, self.may_call)


class _GuardedSession(WrappedSession):
    def __init__(self, session: ServerSession, may_call: MayCall) -> None:
        super().__init__(session)
        self._may_call = may_call

    async def call(self, tool: str, arguments: Json) -> ToolResult:
        if not self._may_call(tool):
            return ToolResult.of(REFUSAL, is_error=True)
        return await super().call(tool, arguments)

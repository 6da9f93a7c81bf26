"""The agents by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.agents.claude_code import ClaudeCodeAgent
from mcpbr_action.agents.interface import Agent
from mcpbr_action.config.settings import Config
from mcpbr_action.model.providers import PROVIDERS
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError


class Harness(NamedTuple):
    description: str
    make: Callable[[Config, Engine, Mapping[str, str], Callable[[str], None]], Agent]
    """Takes the environment, and a way to say what it is doing. It fetches and starts nothing yet."""


HARNESSES = {
    "claude-code": Harness(
        "The Claude Code CLI at a pinned version, in the task's container.", ClaudeCodeAgent
    ),
    "builtin": Harness(
        "A plain tool loop with a shell and an editor. It needs nothing in the task's image.",
        lambda *_: BuiltinAgent(),
    ),
}
DEFAULT_HARNESS = "claude-code"


@dataclass(frozen=True)
class Agents:
    """A run's. Tasks with no workspace always get the built-in one."""

    harness: str
    chosen: Agent

    def for_task(self, task: Task) -> Agent:
        return self.chosen if task.has_workspace else BuiltinAgent()


def choose_agents(
    tasks: Sequence[Task],
    config: Config,
    engine: Engine,
    environ: Mapping[str, str],
    say: Callable[[str], None],
) -> Agents:
    with_workspace = any(task.has_workspace for task in tasks)
    suits_claude_code = PROVIDERS[config.provider].speaks_messages
    usual = DEFAULT_HARNESS if suits_claude_code else "builtin"
    harness = (config.agent_harness or usual) if with_workspace else "builtin"
    if harness == "claude-code" and not suits_claude_code:
        raise UsageError(
            f"Claude Code speaks only the Messages API, which `{config.provider}` does not; "
            "set `agent_harness: builtin`."
        )
    return Agents(harness, HARNESSES[harness].make(config, engine, environ, say))

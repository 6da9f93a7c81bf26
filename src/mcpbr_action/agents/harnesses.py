"""The agents by name."""

from collections.abc import Callable, Mapping

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.agents.claude_code import ClaudeCodeAgent
from mcpbr_action.agents.interface import Agent
from mcpbr_action.config.settings import Config
from mcpbr_action.sandbox.interface import Engine

HARNESSES = {
    "claude-code": "The Claude Code CLI at a pinned version, in the task's container.",
    "builtin": "A plain tool loop with a shell and an editor. It needs nothing in the task's image.",
}
DEFAULT_HARNESS = "claude-code"


def make_agent(
    harness: str, config: Config, engine: Engine, environ: Mapping[str, str], say: Callable[[str], None]
) -> Agent:
    """Nothing is fetched or started until the agent is first used."""
    return ClaudeCodeAgent(config, engine, environ, say) if harness == "claude-code" else BuiltinAgent()

"""The agents that attempt tasks."""

from collections.abc import Callable, Mapping

from mcpbr_action.agent.builtin import BuiltinAgent
from mcpbr_action.core.config import Config
from mcpbr_action.core.containers import Engine
from mcpbr_action.core.protocols import Agent

DEFAULT_HARNESS = "builtin"


def make_agent(
    harness: str, config: Config, engine: Engine, environ: Mapping[str, str], say: Callable[[str], None]
) -> Agent:
    """Nothing is fetched or started until the agent is first used."""
    return BuiltinAgent()

"""Containers on a Docker engine. No bind mounts, so local, nested and remote engines behave alike."""

from mcpbr_action.sandbox.engine import DockerEngine, open_engine
from mcpbr_action.sandbox.leftovers import remove_leftovers

__all__ = ["DockerEngine", "open_engine", "remove_leftovers"]

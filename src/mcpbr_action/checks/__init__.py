"""Judges a server without running a task: `probe` observes it, and the rules read what was seen."""

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.catalog import server_info
from mcpbr_action.checks.dumps import load_dump

__all__ = ["assess", "load_dump", "server_info"]

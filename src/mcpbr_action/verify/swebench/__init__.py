"""SWE-bench's way of grading: the agent's changes, the row's own script, a fresh container."""

from mcpbr_action.verify.swebench.instance import Instance
from mcpbr_action.verify.swebench.verifier import SweBenchVerifier

__all__ = ["Instance", "SweBenchVerifier"]

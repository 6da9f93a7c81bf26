"""What stopped a run, as its record tells it."""

from mcpbr_action.core.record import Problem
from mcpbr_action.util.errors import BudgetSpent, McpbrError, ServerFault, own_fault


def problem_of(error: Exception, title: str) -> Problem:
    """`title` is for trouble that is neither the server's nor the budget's."""
    if isinstance(error, ServerFault):
        return Problem(kind="server", title="The server cannot be used", detail=str(error), log=error.log)
    if isinstance(error, BudgetSpent):
        return Problem(kind="budget", title="The budget ran out", detail=str(error))
    known = error if isinstance(error, McpbrError) else own_fault(error)
    return Problem(kind="infrastructure", title=title, detail=str(known), log=known.log)

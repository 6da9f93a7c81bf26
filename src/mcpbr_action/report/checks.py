"""What a report says about the checks."""

from mcpbr_action.core.record import Run
from mcpbr_action.report import tables
from mcpbr_action.report.tables import Table


def facts(run: Run) -> list[str]:
    found = tables.findings(run)
    return [f"Findings: {found.caption}"] if found.rows else []


def findings(run: Run) -> Table:
    return tables.findings(run)


def headline(run: Run) -> str:
    """For a passing run with no tasks."""
    return "No tasks to run"

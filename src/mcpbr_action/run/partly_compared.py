"""The tools whose changed schemas were too large to search for breaking changes to the end."""

from mcpbr_action.checks.input_changes import is_compared_in_part
from mcpbr_action.gate.breaks import tools_before
from mcpbr_action.record.run import Run
from mcpbr_action.util.text import one_line


def notes_on_partly_compared(run: Run, reference: Run | None) -> list[str]:
    """For a run that is concluded."""
    if not (run.checks and run.server):
        return []
    before, _ = tools_before(run.checks, run.base if run.base and run.base.checks else reference)
    changed = {each.tool for each in run.checks.changes if each.change == "schema"}
    had = {tool.name: tool.input_schema for tool in before or () if tool.name in changed}
    return [
        f"The schema of `{one_line(tool.name)}` changed, and is too large to compare in full; "
        "it may break calls that are not listed."
        for tool in run.server.tools
        if tool.name in had and is_compared_in_part(had[tool.name], tool.input_schema)
    ]

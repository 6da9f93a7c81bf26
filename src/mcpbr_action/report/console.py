"""The run in a few plain lines, for a terminal or a CI log."""

from textwrap import indent

from mcpbr_action.record.run import Run
from mcpbr_action.report.tables import Table
from mcpbr_action.report.view import View
from mcpbr_action.util.text import loggable, table_lines


def console_summary(run: Run) -> str:
    view = View.of(run)
    verdict = [f"{view.verdict.upper()}: {view.headline}"]
    for cause in view.causes:
        verdict += filter(None, [str(cause.text), indent(cause.log, "    ")])
    if view.more_causes:
        verdict.append(f"And {view.more_causes:,} more.")
    remarks = [*view.facts, *(f"Note: {note}" for note in view.notes)]
    paragraphs = (verdict, aligned(view.scores), remarks)
    return loggable("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def aligned(table: Table) -> list[str]:
    if not table.rows:
        return []
    return table_lines([[str(cell) for cell in row] for row in (table.header, *table.rows)], gap=3)

"""`report.html`: a whole run in one file that needs no network."""

from mcpbr_action.record.run import Run
from mcpbr_action.report import checks, wording
from mcpbr_action.report.html import overview
from mcpbr_action.report.html.bundle import Allowance, TrialFiles, bundle
from mcpbr_action.report.html.page import render_page
from mcpbr_action.report.view import View

__all__ = ["Allowance", "TrialFiles", "render_report"]


def render_report(run: Run, files: TrialFiles, allowance: Allowance) -> bytes:
    rows = overview.task_rows(run)
    trials = bundle(overview.most_telling_first(rows), files, allowance)
    return render_page(
        "report",
        scripts=("dom", "trace", "trial", "report"),
        run=run,
        report=View.of(run),
        rows=rows,
        trials=trials,
        filters=overview.filters(rows),
        opening=overview.opening_trial(rows),
        reference=wording.reference_name(run.comparison.reference) if run.comparison else "",
        findings=checks.ranked_findings(run),
        tools=overview.tool_sizes(run),
        key=overview.trial_key,
    )

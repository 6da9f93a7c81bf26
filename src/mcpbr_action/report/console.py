"""A run, or the checks in full, as plain lines for a terminal or a CI log."""

from collections import Counter
from textwrap import indent

from mcpbr_action.gate.open_questions import open_questions
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.report import checks
from mcpbr_action.report.accepting import how_to_accept
from mcpbr_action.report.headline import headline_with
from mcpbr_action.report.reservations import reservations
from mcpbr_action.report.side_by_side import SideBySide
from mcpbr_action.report.tables import Table
from mcpbr_action.report.view import View
from mcpbr_action.report.wording import caveats
from mcpbr_action.util.text import clip, loggable, one_line, table_lines

MOST_PER_RULE = 5
_LONGEST_EVIDENCE = 400


def console_summary(run: Run) -> str:
    view = View.of(run)
    verdict = [f"{'PARTIAL' if view.partial else view.verdict.upper()}: {view.headline}"]
    for cause in view.causes:
        verdict += filter(None, [str(cause.text), indent(cause.log, "    ")])
    if view.more_causes:
        verdict.append(f"And {view.more_causes:,} more.")
    verdict += filter(None, [*aligned(view.behaviour), str(view.behaviour_sentence)])
    verdict += map(str, view.ways_to_accept)
    remarks = [*view.facts, *(f"Note: {note}" for note in view.notes)]
    paragraphs = (verdict, aligned(view.scores), remarks)
    return loggable("\n\n".join("\n".join(lines) for lines in paragraphs if lines))


def side_by_side_summary(report: SideBySide) -> str:
    tables = ["\n".join(aligned(table)) for table in report.tables if table.rows]
    return loggable("\n\n".join([report.headline, *tables, "\n".join(map(one_line, report.notes))]))


def aligned(table: Table) -> list[str]:
    if not table.rows:
        return []
    return table_lines([[str(cell) for cell in row] for row in (table.header, *table.rows)], gap=3)


def check_summary(run: Run) -> str:
    """The verdict comes last, where a terminal leaves it in view."""
    paragraphs, questions = _findings(run), open_questions(run)
    if run.checks:
        paragraphs += ["\n".join(aligned(table.first(30))) for table in checks.sections(run).values()]
        paragraphs.append(checks.behaviour(run).caption)
        paragraphs.append("\n".join([*checks.facts(run), *checks.measurements(run.checks)]))
    paragraphs += [f"Note: {note}" for note in caveats(run)]
    paragraphs += [*run.edits, *map(str, reservations(run, questions))]
    for problem in run.problems:
        lines = [
            f"{problem.verdict.upper()}: {problem.title}",
            problem.detail,
            indent(problem.log, "    "),
            how_to_accept(problem),
        ]
        paragraphs.append("\n".join(filter(None, lines)))
    if not run.problems:
        verdict = "PARTIAL" if questions.leave_partial(run) else "PASS"
        paragraphs.append(f"{verdict}: {headline_with(run, questions)}")
    return loggable("\n\n".join(filter(None, paragraphs)))


def describe(found: Finding) -> str:
    head = [found.severity, found.rule, one_line(found.tool or ""), found.owasp, checks.standing(found)]
    if found.location:
        head.append(f"{one_line(found.location.path)}:{found.location.line}")
    body = [found.message]
    if found.evidence:
        body.append(indent(clip(found.evidence, _LONGEST_EVIDENCE), "| ", lambda _: True))
    body.append(f"Fix: {found.fix}" if found.waived is None else f"Waived: {found.waived}")
    return "  ".join(filter(None, head)) + "\n" + indent("\n".join(body), "  ")


def _findings(run: Run) -> list[str]:
    shown: Counter[str] = Counter()
    paragraphs = []
    for found in checks.ranked_findings(run):
        shown[found.rule] += 1
        if shown[found.rule] <= MOST_PER_RULE:
            paragraphs.append(describe(found))
    more = [f"{count - MOST_PER_RULE:,} of {rule}" for rule, count in shown.items() if count > MOST_PER_RULE]
    return [*paragraphs, f"--json also lists {', '.join(more)}."] if more else paragraphs

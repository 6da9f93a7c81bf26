"""What a report says about the checks."""

from collections import Counter
from typing import get_args

from mcpbr_action.gate.findings import ACCEPTED
from mcpbr_action.record.check_report import CheckReport
from mcpbr_action.record.run import Finding, Run, Severity
from mcpbr_action.report import wording
from mcpbr_action.report.clients import matrix
from mcpbr_action.report.package import package_sentence
from mcpbr_action.report.phrase import code, prose
from mcpbr_action.report.tables import Cell, Table
from mcpbr_action.util.text import one_line, plural


def standing(found: Finding) -> str:
    """Why it does not count, if it does not."""
    if found.waived is not None:
        return "accepted" if found.waived == ACCEPTED else "waived"
    return "on the base too" if found.on_base else "" if found.new else "not new"


def ranked_findings(run: Run) -> list[Finding]:
    """Those that count come first, and among them the worst."""
    return sorted(
        run.findings, key=lambda found: (bool(standing(found)), get_args(Severity).index(found.severity))
    )


def tally(run: Run) -> str:
    """As in "1 new warning, 3 known"."""
    listed = ranked_findings(run)
    new = "new " if run.checks and run.checks.compared else ""
    counts = Counter(found.severity for found in listed if not standing(found))
    said = [plural(count, f"{new}{severity}") for severity, count in counts.items()]
    others = Counter(filter(None, map(standing, listed)))
    said = said or [f"no {new}findings"]
    return ", ".join(said + [f"{count:,} {why.replace('not new', 'known')}" for why, count in others.items()])


def facts(run: Run) -> list[str]:
    if run.checks is None:
        return [f"Findings: {tally(run)}."] if run.findings else []
    said = [f"Checks: {run.checks.grade or 'no grade'}, {tally(run)}."]
    said += filter(
        None, [calls_sentence(run.checks), _scope(run.checks), package_sentence(run.checks.package)]
    )
    # With tasks, the table of scores has the tokens.
    if not run.tasks:
        said += filter(None, [tokens_sentence(run.checks), _gaps(run.checks)])
    return said


def tokens_sentence(report: CheckReport) -> str:
    if not (tokens := int(report.metrics.get("tool_tokens", 0))):
        return ""
    growth = 0 if report.tokens_before is None else tokens - report.tokens_before
    change = f" ({wording.signed(growth)})" if growth else ""
    usd = report.metrics.get("usd_per_task")
    price = f", ${usd:.4f} a task" if usd else ""
    return f"Tool definitions: an estimated {plural(tokens, 'token')}{change}{price}."


def calls_sentence(report: CheckReport) -> str:
    if (succeeded := report.metrics.get("tools_succeeded")) is None:
        return ""
    return f"Called {succeeded:,.0f} of {plural(int(report.metrics['tools']), 'tool')} successfully."


def _scope(report: CheckReport) -> str:
    return "The grade is for the definitions only." if report.grade and report.of_definitions_only else ""


def behaviour(run: Run) -> Table:
    """Its caption is there even if nothing changed."""
    report = run.checks
    if not (report and report.sweep and report.compared):
        return Table("Behaviour")
    if not report.swept_before:
        return Table("Behaviour", "The earlier server was not swept, so behaviour was not compared.")
    called, first = len(report.sweep.tools), report.swept_only_now
    alike = called - len({*first, *(change.tool for change in run.behaviour_changes)})
    earlier = f"on `{report.swept_before.ref}`" if report.swept_before.ref else "before"
    same = f"{alike:,} behave{'s' * (alike == 1)} as {earlier}"
    same += f", and {len(first):,} {'is' if len(first) == 1 else 'are'} new to the sweep" if first else ""
    caption = f"Called {called:,} of {plural(int(report.metrics.get('tools', called)), 'tool')}; {same}."
    rows: list[list[Cell]] = [
        [code(each.tool), prose(each.before), prose(each.now)] for each in run.behaviour_changes
    ]
    return Table("Behaviour", caption, ["Tool", "Before", "Now"], rows)


def _gaps(report: CheckReport) -> str:
    names = [each.family for each in report.families if each.grade is None]
    return f"Not measured: {', '.join(names)}." if names else ""


def measurements(report: CheckReport) -> list[str]:
    """Sentences on timings, the model's choices and repeats, as far as those were measured."""
    figures, said = report.metrics, []
    if "startup_ms" in figures:
        said.append(f"Start-up: {figures['startup_ms']:,.0f} ms.")
    if "p50_ms" in figures:
        ranks = ", ".join(f"p{rank} {figures[f'p{rank}_ms']:,g} ms" for rank in (50, 95, 99))
        said.append(f"Latency over {figures['latency_samples']:,.0f} warm calls: {ranks}.")
    if "stable_concurrency" in figures:
        said.append(f"Stable with {plural(int(figures['stable_concurrency']), 'call')} at once.")
    if "selection_accuracy" in figures:
        who = "The models" if report.panel else "The model"
        said.append(
            f"{who} chose the right tool for {figures['selection_accuracy']:.0%} of the requests, "
            f"and a needless one for {figures.get('over_triggering', 0):.0%} of the unrelated ones."
        )
    if "selection_agreement" in figures:
        said.append(
            f"They all made the same choice for {figures['selection_agreement']:.0%} of the requests."
        )
    if report.pass_all_k:
        shaky = [f"{rule} {share:.0%}" for rule, share in report.pass_all_k.items() if share < 1]
        said.append(
            f"pass^k: {', '.join(shaky)}; the rest 100%." if shaky else "pass^k: 100% for every rule."
        )
    return said


def findings(run: Run) -> Table:
    rows: list[list[Cell]] = [
        [
            f"{found.severity} ({standing(found)})" if standing(found) else found.severity,
            code(found.rule),
            code(found.tool or ""),
            prose(found.message),
            prose(found.fix if found.waived is None else f"Waived: {found.waived}"),
        ]
        for found in ranked_findings(run)
    ]
    header = ["Severity", "Rule", "Tool", "Finding", "Fix"]
    return Table(
        "Findings", f"{tally(run).capitalize()}." if rows else "", header, rows
    ).without_empty_columns()


def families(report: CheckReport) -> Table:
    rows: list[list[Cell]] = [
        [
            each.family.capitalize(),
            str(each.weight),
            f"{each.grade} ({each.score})" if each.grade else "not measured",
            prose(each.reason),
        ]
        for each in report.families
    ]
    caption = " ".join([f"Rubric {one_line(report.rubric)}.", *measurements(report)])
    return Table("Grades", caption, ["Family", "Weight", "Grade", "Limit"], rows).without_empty_columns()


def changes(report: CheckReport) -> Table:
    rows: list[list[Cell]] = [
        [code(each.tool), each.change, one_line(each.before, 400), one_line(each.now, 400)]
        for each in report.changes
    ]
    return Table("Changed tools", "", ["Tool", "Change", "Before", "Now"], rows).without_empty_columns()


def confusion(report: CheckReport) -> Table:
    rows: list[list[Cell]] = [
        [code(meant), code(chosen), f"{count:,} of {sum(row.values()):,}"]
        for meant, row in report.confusion.items()
        for chosen, count in row.items()
        if chosen != meant
    ]
    return Table(
        "Wrong choices", "By a model, on requests that it wrote.", ["Meant", "Chosen", "Requests"], rows
    )


def panel(report: CheckReport) -> Table:
    models = list(dict.fromkeys(model for row in report.panel.values() for model in row))
    readings = {(False,): "all miss it", (False, True): "differ", (True,): "all choose it"}
    rows: list[list[Cell]] = [
        [code(tool), *(str(row.get(model, "")) for model in models), reading]
        for found, reading in readings.items()
        for tool, row in report.panel.items()
        if found == tuple(sorted({tally.rate >= 0.5 for tally in row.values()}))
    ]
    caption = "The right choices, among the requests meant for each tool."
    return Table("Choices by model", caption, ["Tool", *map(code, models), "Models"], rows)


def sections(run: Run) -> dict[str, Table]:
    """The tables beside the findings."""
    report = run.checks or CheckReport()
    return {
        "behaviour": behaviour(run),
        "changes": changes(report),
        "clients": matrix(run),
        "grades": families(report),
        "confusion": confusion(report),
        "panel": panel(report),
    }

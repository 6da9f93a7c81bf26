"""What the checks mean for the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.checks.unstable_parts import steadied_tools, unstable_in_any
from mcpbr_action.gate.breaks import (
    STOPPED_WORKING,
    behaviour_differences,
    breaking_changes,
    breaks_of_the_snapshot,
    tool_changes,
    tools_before,
)
from mcpbr_action.gate.clients import earlier_losses
from mcpbr_action.gate.closed_schemas import with_closed_schemas_as_one
from mcpbr_action.gate.earlier import Earlier
from mcpbr_action.gate.package import with_package_standing
from mcpbr_action.record.check_report import BREAKING_CHANGE, LETTERS, CheckReport, waiver_reason
from mcpbr_action.record.package import BROKEN_PACKAGE
from mcpbr_action.record.run import Finding, Problem, Run
from mcpbr_action.util.text import plural

ACCEPTED = "Accepted as a change that is meant."
# Too common to fail a server that always had them, and never meant in one that did not.
_ERRORS_IF_NEW = ("unclean-exit", "bare-401", "bad-auth-metadata")


def judge_findings(run: Run, reference: Run | None) -> tuple[Run, list[Problem]]:
    """`run` with its findings set against the reference's and the base's, and the problems that follow."""
    if run.checks is None:
        return run, []
    earlier = Earlier.of(reference, run.base)
    findings = _findings(run, earlier)
    if reference and earlier.latest is not reference:
        findings = _with_those_of_the_base(findings, _findings(run, Earlier.of(reference)))
    findings = with_closed_schemas_as_one(findings)
    report = _compared(run, earlier)
    changed = [found.of(tool) for tool, found in behaviour_differences(report, earlier.swept)]
    judged = run.model_copy(update={"checks": report, "findings": findings, "behaviour_changes": changed})
    return judged, list(_problems(report, findings))


def _compared(run: Run, earlier: Earlier) -> CheckReport:
    """The run's report, with what it says of the earlier server."""
    assert run.checks
    before, _ = tools_before(run.checks, earlier.latest)
    report = run.checks.model_copy(
        update={"compared": bool(earlier.checked), "changes": [], "tokens_before": None}
    )
    if before is not None and run.server:
        report.tokens_before = sum(tool.tokens for tool in before)
        now = steadied_tools(before, run.server.tools, unstable_in_any(run, earlier.latest))
        report.changes = list(tool_changes(before, now))
    swept = earlier.swept
    report.swept_before = swept.metadata.origin if swept else None
    report.swept_only_before, report.swept_only_now = [], []
    if report.sweep and swept and swept.checks and swept.checks.sweep:
        had, has = swept.checks.sweep.tools, report.sweep.tools
        report.swept_only_before = [name for name in report.tokens_by_tool if name in had and name not in has]
        report.swept_only_now = [name for name in has if name not in had]
    return report


def is_a_question_for_the_base(run: Run, reference: Run | None) -> bool:
    """Whether the base's own checks could change what this run's mean."""
    if not (run.checks and run.base):
        return False
    if not (reference and reference.checks) or (run.checks.sweep and not reference.checks.sweep):
        return True
    judged, _ = judge_findings(run, reference)
    assert judged.checks
    behind = run.base.metadata.is_other_code_than(reference.metadata)
    return (
        any(_blocks(found) or (behind and found.rule == BREAKING_CHANGE) for found in judged.findings)
        or (behind and bool(judged.checks.changes or judged.behaviour_changes))
        or any(
            (each.severity == "error" or each.lost_in) and not _could_find(reference, each, run)
            for each in run.findings
        )
        or any(run.checks.is_broken(tool) for tool in reference.history.broken_tools)
    )


def stopped_working(findings: Sequence[Finding]) -> list[Finding]:
    """About the tools whose good call worked before, unless that is waived."""
    about_calls = (
        each for each in findings if (each.rule, each.subject) == (BREAKING_CHANGE, STOPPED_WORKING)
    )
    return [found for found in about_calls if found.waived is None]


def _findings(run: Run, earlier: Earlier) -> list[Finding]:
    """The breaks are since the latest run. Any other finding is new if none of the runs has it."""
    checked = earlier.checked
    known: Counter[object] = Counter()
    for each in checked:
        known |= Counter(_identity(found) for found in each.findings if found.waived is None)
    findings = list(_with_waivers(run, earlier))
    lost = earlier_losses(run, checked)
    for found in run.findings:
        if found.rule == BROKEN_PACKAGE:
            findings.append(with_package_standing(found, run, earlier))
        elif found.rule != BREAKING_CHANGE:
            known[_identity(found)] -= 1
            seen_for = not checked or any(_could_find(each, found, run) for each in checked)
            differs = known[_identity(found)] < 0 or lost.spread_by(found)
            new = differs and seen_for and not lost.include(found)
            findings.append(_with_standing(found, new, bool(checked) or lost.snapshot_tells(found)))
    return findings


def _could_find(earlier: Run, found: Finding, run: Run) -> bool:
    """Otherwise it is only new to us, and an upgrade of ours would fail a change that did nothing."""
    assert run.checks and earlier.checks
    if not run.checks.rules or found.rule == BREAKING_CHANGE:
        return True
    newly_called = (
        run.checks.sweep and not earlier.checks.sweep and found.tool not in (None, *earlier.checks.calls)
    )
    return earlier.checks.had_rule(found.rule) and not (newly_called and run.checks.rules.get(found.rule))


def _with_standing(found: Finding, new: bool, compared: bool) -> Finding:
    severity = found.severity
    if _depends_on_age(found) or (compared and found.lost_in):
        severity = "error" if new and compared else "warning"
    return found.model_copy(update={"new": new, "on_base": False, "severity": severity})


def _depends_on_age(found: Finding) -> bool:
    return found.rule in _ERRORS_IF_NEW and found.severity != "note"


def _with_waivers(run: Run, earlier: Earlier) -> Iterator[Finding]:
    """A waiver covers the breaks of the change that brought it. Against a snapshot, those last."""
    assert run.checks
    latest = earlier.latest
    old = latest.checks.waivers if latest and latest.checks else []
    brought = [waiver for waiver in run.checks.waivers if waiver not in old]
    inherited = {_identity(found) for found in breaks_of_the_snapshot(run.checks, latest)}
    accepted = {
        _identity(found) for each in earlier.checked for found in each.findings if found.waived == ACCEPTED
    }
    for found in breaking_changes(run, earlier):
        standing = waiver_reason(run.checks.waivers, BREAKING_CHANGE, found.tool)
        was_accepted = _identity(found) in accepted
        if _identity(found) in inherited and (standing or was_accepted):
            found.waived, found.new = standing or ACCEPTED, False
        elif reason := waiver_reason(brought, BREAKING_CHANGE, found.tool):
            found.waived = reason
        elif run.metadata.accepted:
            found.waived = ACCEPTED
        elif standing:
            found.fix += " The waiver that is there came with an earlier change; give it a new reason."
        yield found


def _with_those_of_the_base(findings: list[Finding], since_the_reference: list[Finding]) -> list[Finding]:
    """What would have failed the run, had the base not had it too, is still shown."""
    alarming = {_identity(found): found for found in since_the_reference if _blocks(found)}
    listed = {_identity(found) for found in findings}
    unlisted = [found for identity, found in alarming.items() if identity not in listed]
    shared = {"new": False, "on_base": True}
    return [
        *(found.model_copy(update=shared) for found in unlisted),
        *(
            found.model_copy(update=shared) if _identity(found) in alarming and not found.new else found
            for found in findings
        ),
    ]


def _identity(found: Finding) -> tuple[str, str | None, str, str]:
    severity = "error" if found.lost_in or _depends_on_age(found) else found.severity
    return found.rule, found.tool, found.subject, severity


def _blocks(found: Finding) -> bool:
    return found.severity == "error" and found.new and found.waived is None


def _problems(report: CheckReport, findings: Sequence[Finding]) -> Iterator[Problem]:
    blockers = list(filter(_blocks, findings))
    breaking = [found for found in blockers if found.rule == BREAKING_CHANGE]
    others = [found for found in blockers if found.rule != BREAKING_CHANGE]
    if titled := [found for found in breaking if found.title]:
        first, more = titled[0], f", and {len(titled) - 1:,} more" if titled[1:] else ""
        # The report's table of behaviour tells the rest of one that has a before and a now.
        detail = "" if first.evidence else first.fix
        yield Problem(
            kind="checks", title=first.title + more, detail=detail, location=first.location, acceptable=True
        )
    if plain := [found for found in breaking if not found.title]:
        yield _blocked(plural(len(plain), "breaking change"), plain)
    if others:
        yield _blocked(
            f"The checks found {plural(len(others), 'new error' if report.compared else 'error')}", others
        )
    if report.crashed:
        crashes = "\n".join(f"{rule}: {crash}" for rule, crash in report.crashed.items())
        detail = "This is a fault of mcpbr-action, not of the server; please report it."
        title = f"{plural(len(report.crashed), 'rule')} crashed"
        yield Problem(kind="infrastructure", title=title, detail=detail, log=crashes)
    elif (
        report.fail_under and report.grade and LETTERS.index(report.grade) > LETTERS.index(report.fail_under)
    ):
        weakest = min((each for each in report.families if each.grade), key=lambda each: each.score or 0)
        yield Problem(
            kind="checks",
            title=f"The grade is {report.grade}, under the required {report.fail_under}",
            detail=f"The weakest family is {weakest.family}, with {weakest.score} of 100.",
        )


def _blocked(title: str, blockers: Sequence[Finding]) -> Problem:
    first = blockers[0]
    where = f" in `{first.tool}`" if first.tool else ""
    more = f" The findings list {len(blockers) - 1:,} more." if blockers[1:] else ""
    detail = f"`{first.rule}`{where}: {first.message} {first.fix}{more}"
    acceptable = first.rule == BREAKING_CHANGE
    return Problem(kind="checks", title=title, detail=detail, location=first.location, acceptable=acceptable)

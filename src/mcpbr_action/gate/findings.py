"""What the checks mean for the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.checks.unstable_parts import steadied_tools, unstable_in_any
from mcpbr_action.gate.breaks import (
    STOPPED_WORKING,
    breaking_changes,
    breaks_of_the_snapshot,
    tool_changes,
    tools_before,
)
from mcpbr_action.record.check_report import BREAKING_CHANGE, LETTERS, CheckReport, waiver_reason
from mcpbr_action.record.run import Finding, Problem, Run
from mcpbr_action.util.text import plural

ACCEPTED = "Accepted as a change that is meant."


def judge_findings(run: Run, reference: Run | None) -> tuple[Run, list[Problem]]:
    """`run` with its findings set against the reference's and the base's, and the problems that follow."""
    if run.checks is None:
        return run, []
    base = run.base if run.base and run.base.checks else None
    checked = [each for each in (reference, base) if each and each.checks]
    findings = _findings(run, base or reference, checked)
    if base and reference:
        findings = _with_those_of_the_base(findings, _findings(run, reference, checked[:-1]))
    before, _ = tools_before(run.checks, base or reference)
    report = run.checks.model_copy(update={"compared": bool(checked), "changes": [], "tokens_before": None})
    if before is not None and run.server:
        report.tokens_before = sum(tool.tokens for tool in before)
        now = steadied_tools(before, run.server.tools, unstable_in_any(run, base or reference))
        report.changes = list(tool_changes(before, now))
    return run.model_copy(update={"checks": report, "findings": findings}), list(_problems(report, findings))


def is_a_question_for_the_base(run: Run, reference: Run | None) -> bool:
    """Whether the base's own checks could change what this run's mean."""
    if not (run.checks and run.base):
        return False
    if not (reference and reference.checks):
        return True
    judged, _ = judge_findings(run, reference)
    assert judged.checks
    behind = run.base.metadata.is_other_code_than(reference.metadata)
    return (
        any(_blocks(found) or (behind and found.rule == BREAKING_CHANGE) for found in judged.findings)
        or (behind and bool(judged.checks.changes))
        or any(tool in run.checks.broken for tool in reference.history.broken_tools)
    )


def stopped_working(findings: Sequence[Finding]) -> list[Finding]:
    """About the tools whose good call worked before, unless that is waived."""
    about_calls = (
        each for each in findings if (each.rule, each.subject) == (BREAKING_CHANGE, STOPPED_WORKING)
    )
    return [found for found in about_calls if found.waived is None]


def _findings(run: Run, earlier: Run | None, checked: Sequence[Run]) -> list[Finding]:
    """The breaks are since `earlier`. Any other finding is new if none of the `checked` runs has it."""
    known: Counter[object] = Counter()
    for each in checked:
        known |= Counter(_identity(found) for found in each.findings if found.waived is None)
    findings = list(_with_waivers(run, earlier, checked))
    for found in run.findings:
        if found.rule != BREAKING_CHANGE:
            known[_identity(found)] -= 1
            findings.append(found.model_copy(update={"new": known[_identity(found)] < 0, "on_base": False}))
    return findings


def _with_waivers(run: Run, earlier: Run | None, checked: Sequence[Run]) -> Iterator[Finding]:
    """A waiver covers the breaks of the change that brought it. Against a snapshot, those last."""
    assert run.checks
    old = earlier.checks.waivers if earlier and earlier.checks else []
    brought = [waiver for waiver in run.checks.waivers if waiver not in old]
    inherited = {_identity(found) for found in breaks_of_the_snapshot(run.checks, earlier)}
    accepted = {_identity(found) for each in checked for found in each.findings if found.waived == ACCEPTED}
    for found in breaking_changes(run, earlier):
        standing = waiver_reason(run.checks.waivers, BREAKING_CHANGE, found.tool)
        if _identity(found) in inherited and (standing or _identity(found) in accepted):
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
    return found.rule, found.tool, found.subject, found.severity


def _blocks(found: Finding) -> bool:
    return found.severity == "error" and found.new and found.waived is None


def _problems(report: CheckReport, findings: Sequence[Finding]) -> Iterator[Problem]:
    blockers = list(filter(_blocks, findings))
    breaking = [found for found in blockers if found.rule == BREAKING_CHANGE]
    others = [found for found in blockers if found.rule != BREAKING_CHANGE]
    if breaking:
        yield _blocked(plural(len(breaking), "breaking change"), breaking)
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

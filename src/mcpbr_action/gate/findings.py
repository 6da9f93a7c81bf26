"""What the checks mean for the verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mcpbr_action.checks.breaking_changes import breaks, output_breaks
from mcpbr_action.record.check_report import (
    BREAKING_CHANGE,
    LETTERS,
    CheckReport,
    Fields,
    ToolChange,
    waiver_reason,
)
from mcpbr_action.record.run import Finding, Problem, Run
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import compact_json
from mcpbr_action.util.text import clip, one_line, plural

_BREAKING_FIX = "Keep the old form working beside the new one. If the break is meant, {}."


def judge_findings(run: Run, reference: Run | None) -> tuple[Run, list[Problem]]:
    """`run` with its findings set against the reference's, and the problems that follow."""
    if run.checks is None:
        return run, []
    earlier = reference if reference and reference.checks else None
    report = run.checks.model_copy(
        update={"compared": earlier is not None, "changes": [], "tokens_before": None}
    )
    known = Counter(
        _identity(found) for found in (earlier.findings if earlier else ()) if found.waived is None
    )
    findings = []
    for found in run.findings:
        if found.rule != BREAKING_CHANGE:
            known[_identity(found)] -= 1
            findings.append(found.model_copy(update={"new": known[_identity(found)] < 0}))
    before, promised = report.snapshot, report.snapshot_outputs
    if before is None and reference and reference.server:
        before, promised = reference.server.tools, reference.checks.outputs if reference.checks else {}
    if before is not None and run.server:
        report.tokens_before = sum(tool.tokens for tool in before)
        report.changes = list(_changes(before, run.server.tools))
        findings = [*_breaking(before, run.server.tools, promised, report), *findings]
    if earlier and earlier.checks:
        findings = [*_stopped_working(earlier.checks.working, report), *findings]
    return run.model_copy(update={"checks": report, "findings": findings}), list(_problems(report, findings))


def _identity(found: Finding) -> tuple[str, str | None, str, str]:
    return found.rule, found.tool, found.subject, found.severity


def _changes(before: Sequence[Tool], now: Sequence[Tool]) -> Iterator[ToolChange]:
    had = {tool.name: tool for tool in before}
    for tool in {tool.name: tool for tool in now}.values():
        if (old := had.get(tool.name)) is None:
            yield ToolChange(tool=tool.name, change="added", now=clip(tool.description, 1000))
            continue
        if old.description != tool.description:
            texts = clip(old.description, 1000), clip(tool.description, 1000)
            yield ToolChange(tool=tool.name, change="description", before=texts[0], now=texts[1])
        if old.input_schema != tool.input_schema:
            yield ToolChange(tool=tool.name, change="schema")


def _broken(old: Tool, new: Tool | None, had: Fields, has: Fields | None) -> Iterator[tuple[str, str, str]]:
    """The subject, message and evidence of each break."""
    if new is None or new.input_schema != old.input_schema:
        evidence = _before_and_now(old.input_schema, new.input_schema if new else None)
        broken = breaks(old.input_schema, new.input_schema) if new else [("", "The tool was removed.")]
        yield from ((subject, message, evidence) for subject, message in broken)
    if new and has is not None:
        for path, message in output_breaks(had, has):
            yield path, message, _before_and_now(had[path], has.get(path))


def _before_and_now(*values: object) -> str:
    shown = ("absent" if value is None else clip(compact_json(value), 1000) for value in values)
    return "Before: {}\nNow: {}".format(*shown)


def _breaking(
    before: Sequence[Tool], now: Sequence[Tool], promised: dict[str, Fields], report: CheckReport
) -> Iterator[Finding]:
    has = {tool.name: tool for tool in now}
    for old in {tool.name: tool for tool in before}.values():
        outputs = promised.get(old.name, {}), report.outputs.get(old.name)
        for subject, message, evidence in _broken(old, has.get(old.name), *outputs):
            fix = _BREAKING_FIX.format("waive it" if report.snapshot is None else "update the snapshot")
            yield _break(report, old.name, subject, message, fix, evidence)


def _stopped_working(worked: Sequence[str], report: CheckReport) -> Iterator[Finding]:
    message = "A call that worked in the reference now fails every time."
    fix = "Mend the tool. If it now needs other arguments, give them under `checks.call`."
    for tool in worked:
        if tool in report.broken:
            yield _break(report, tool, "call", message, fix, report.broken[tool])


def _break(report: CheckReport, tool: str, subject: str, message: str, fix: str, evidence: str) -> Finding:
    return Finding(
        rule=BREAKING_CHANGE,
        family="contract",
        severity="error",
        tool=tool,
        subject=subject,
        message=one_line(message, 600),
        fix=fix,
        evidence=evidence,
        location=report.locations.get(tool),
        waived=waiver_reason(report.waivers, BREAKING_CHANGE, tool),
    )


def _problems(report: CheckReport, findings: Sequence[Finding]) -> Iterator[Problem]:
    blockers = [
        found for found in findings if found.severity == "error" and found.new and found.waived is None
    ]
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
    return Problem(kind="checks", title=title, detail=detail, location=first.location)

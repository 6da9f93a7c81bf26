"""How a server's tools differ from what they were, and which of that breaks a caller."""

from collections.abc import Iterator, Sequence

from mcpbr_action.checks.input_changes import Break, input_breaks, is_compared_in_part
from mcpbr_action.checks.output_changes import output_breaks
from mcpbr_action.checks.unstable_parts import steadied_tools, unstable_in_any
from mcpbr_action.config.dummies import dummy_host
from mcpbr_action.gate.behaviour.difference import Difference
from mcpbr_action.gate.behaviour.differences import differences
from mcpbr_action.gate.behaviour.narrowing import is_harmless
from mcpbr_action.gate.behaviour.new_faults import new_faults
from mcpbr_action.gate.behaviour.requests import named
from mcpbr_action.gate.closed_schemas import softened
from mcpbr_action.gate.earlier import Earlier
from mcpbr_action.gate.excerpts import of_schemas, of_texts
from mcpbr_action.gate.http_answers import lost_guards
from mcpbr_action.gate.losses import jump_in_tokens, lost_descriptions
from mcpbr_action.record.behaviour import Sweep
from mcpbr_action.record.check_report import BREAKING_CHANGE, CheckReport, Fields, Leniency, ToolChange
from mcpbr_action.record.run import Finding, Run
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import compact_json
from mcpbr_action.util.text import clip, one_line

_MOST_ALIKE = 5
STOPPED_WORKING = "call"
"""The subject of the finding about a tool whose good call now fails."""


def tools_before(report: CheckReport, earlier: Run | None) -> tuple[list[Tool] | None, dict[str, Fields]]:
    """The tools that callers rely on, and what their results promised."""
    if report.snapshot is None and earlier and earlier.server:
        return earlier.server.tools, earlier.checks.outputs if earlier.checks else {}
    return report.snapshot, report.snapshot_outputs


def tool_changes(before: Sequence[Tool], now: Sequence[Tool]) -> Iterator[ToolChange]:
    had = {tool.name: tool for tool in before}
    for tool in {tool.name: tool for tool in now}.values():
        if (old := had.get(tool.name)) is None:
            yield ToolChange(tool=tool.name, change="added", now=clip(tool.description, 1000))
            continue
        if old.description != tool.description:
            was, has = of_texts(old.description, tool.description)
            yield ToolChange(tool=tool.name, change="description", before=was, now=has)
        if old.input_schema != tool.input_schema:
            cut_short = is_compared_in_part(old.input_schema, tool.input_schema)
            was, has = of_schemas(old.input_schema, tool.input_schema)
            yield ToolChange(tool=tool.name, change="schema", before=was, now=has, compared_in_part=cut_short)


def breaking_changes(run: Run, since: Earlier) -> list[Finding]:
    """Or since the snapshot. None is waived yet."""
    assert run.checks
    earlier = since.latest
    found = [*_new_variables(run.checks, since.swept), *_of_behaviour(run.checks, since.swept)]
    found += _of_new_faults(run, since.swept, {each.tool for each in found})
    told = {each.tool for each in found if each.subject == STOPPED_WORKING}
    if earlier and earlier.checks:
        found += (each for each in _stopped_working(earlier.checks, run.checks) if each.tool not in told)
        found += _no_longer_taken(earlier.checks, run.checks)
        found += lost_guards(earlier.checks.http, run.checks.http)
    before, promised = tools_before(run.checks, earlier)
    if before is not None and run.server:
        now = steadied_tools(before, run.server.tools, unstable_in_any(run, earlier))
        did = since.swept.checks.sweep if since.swept and since.swept.checks else None
        found += [*_breaking(before, now, promised, run.checks, did), *_losses(before, now, run.checks)]
    return found


def breaks_of_the_snapshot(report: CheckReport, earlier: Run | None) -> list[Finding]:
    """Those that the `earlier` server already made in the snapshot that `report` has."""
    if report.snapshot is None or not (earlier and earlier.server and earlier.checks):
        return []
    tools = steadied_tools(report.snapshot, earlier.server.tools, earlier.checks.unstable)
    return list(_breaking(report.snapshot, tools, report.snapshot_outputs, earlier.checks, None))


def _stopped_working(earlier: CheckReport, report: CheckReport) -> Iterator[Finding]:
    message = "A call that worked before now fails every time."
    fix = "Mend the tool. If it now needs other arguments, give them under `checks.call`."
    for tool in report.stopped_working(earlier):
        yield _break(report, tool, STOPPED_WORKING, message, fix, report.broken[tool])


def behaviour_differences(report: CheckReport, earlier: Run | None) -> list[tuple[str, Difference]]:
    before = earlier.checks.sweep if earlier and earlier.checks else None
    given = set(map(dummy_host, report.variables.names))
    return differences(before, report.sweep, given) if before and report.sweep else []


def _new_variables(report: CheckReport, swept: Run | None) -> Iterator[Finding]:
    """The seal gives a server what its error asks for. Its users' configs will not."""
    if swept and swept.checks and (names := report.variables.newly_demanded(swept.checks.variables)):
        words = f"The server no longer starts without {named(names)}"
        fix = "Give it a default. If a new variable is meant to be required, list it in `.env.example`."
        yield _titled(_break(report, None, f"variable {' '.join(names)}", f"{words}.", fix, ""), words)


def _of_behaviour(report: CheckReport, earlier: Run | None) -> Iterator[Finding]:
    for tool, found in behaviour_differences(report, earlier):
        if found.fault:
            subject = STOPPED_WORKING if found.kind == "ending" else found.fault
            evidence = f"Before: {found.before}\nNow: {found.now}"
            finding = _break(
                report,
                tool,
                subject,
                f"It {found.fault}.",
                "Restore what it did, or accept the change.",
                evidence,
            )
            yield _titled(finding, f"`{one_line(tool, 60)}` {found.fault}")


def _of_new_faults(run: Run, earlier: Run | None, told: set[str | None]) -> Iterator[Finding]:
    """A tool that is `told` of has failed already, most likely for the same cause."""
    assert run.checks
    for found in (each for each in new_faults(run, earlier) if each.tool not in told):
        message = f"`{found.rule}` is new here. {found.message}"
        yield _break(run.checks, found.tool, found.rule, message, found.fix, found.evidence)


def _losses(before: Sequence[Tool], now: Sequence[Tool], report: CheckReport) -> Iterator[Finding]:
    had, fix = {tool.name: tool for tool in before}, "Put them back. A library's upgrade can drop them."
    for new in (tool for tool in now if tool.name in had):
        lost = lost_descriptions(old := had[new.name], new)
        words = f"has lost the descriptions of {named(lost)}" if lost else ""
        words = (
            "has lost its description" if old.description.strip() and not new.description.strip() else words
        )
        if words:
            finding = _break(report, new.name, "descriptions", f"It {words}.", fix, "")
            yield _titled(finding, f"`{one_line(new.name, 60)}` {words}")
    if jump := jump_in_tokens(before, now):
        words = "The tools' definitions grew from {:,} to {:,} tokens".format(*jump)
        fix = "Every request carries them. Offer fewer tools at once, or shorten their definitions."
        yield _titled(_break(report, None, "tokens", f"{words}.", fix, ""), words)


def _titled(finding: Finding, title: str) -> Finding:
    return finding.model_copy(update={"title": title})


def _no_longer_taken(earlier: CheckReport, report: CheckReport) -> Iterator[Finding]:
    """Warnings, since a server may well mean to be stricter."""
    taken = {(each.tool, each.subject) for each in earlier.leniencies if each.taken}
    fix = "Take it as before, or tell those who rely on it what to change."
    by_kind: dict[str, list[Leniency]] = {}
    for each in report.leniencies:
        if not each.taken and (each.tool, each.subject) in taken:
            by_kind.setdefault(each.subject.rpartition(" ")[2], []).append(each)
    for kind, lost in by_kind.items():
        told = [(each.tool, each.subject, f"It no longer takes {each.what}.", each.evidence) for each in lost]
        if len(lost) > _MOST_ALIKE:  # An upgrade of the SDK changes every tool at once.
            tools = named(list(dict.fromkeys(str(each.tool) for each in lost)))
            message = (
                f"{len(lost)} arguments of {tools} became stricter. The first no longer takes {lost[0].what}."
            )
            told = [(None, kind, message, lost[0].evidence)]
        for tool, subject, message, evidence in told:
            yield _break(report, tool, subject, message, fix, evidence).model_copy(
                update={"severity": "warning"}
            )


def _breaking(
    before: Sequence[Tool],
    now: Sequence[Tool],
    promised: dict[str, Fields],
    report: CheckReport,
    did: Sweep | None,
) -> Iterator[Finding]:
    has = {tool.name: tool for tool in now}
    meant = "waive it" if report.snapshot is None else "update the snapshot"
    fix = f"Keep the old form working beside the new one. If the break is meant, {meant}."
    for old in {tool.name: tool for tool in before}.values():
        new, outputs = has.get(old.name), (promised.get(old.name, {}), report.outputs.get(old.name))
        for each, evidence in _broken(old, new, *outputs):
            found = softened(_break(report, old.name, each.subject, each.message, fix, evidence))
            if new and is_harmless(each, old, new, did.tools.get(old.name) if did else None):
                found.severity = "warning"
            yield found


def _broken(old: Tool, new: Tool | None, had: Fields, has: Fields | None) -> Iterator[tuple[Break, str]]:
    """Each with its evidence."""
    if new is None or new.input_schema != old.input_schema:
        evidence = _before_and_now(old.input_schema, new.input_schema if new else None)
        broken = (
            input_breaks(old.input_schema, new.input_schema) if new else [Break("", "The tool was removed.")]
        )
        yield from ((each, each.example + evidence) for each in broken)
    if new and has is not None:
        for path, subject, message in output_breaks(had, has):
            yield Break(subject, message), _before_and_now(had[path], has.get(path))


def _before_and_now(*values: object) -> str:
    shown = ("absent" if value is None else clip(compact_json(value), 1000) for value in values)
    return "Before: {}\nNow: {}".format(*shown)


def _break(
    report: CheckReport, tool: str | None, subject: str, message: str, fix: str, evidence: str
) -> Finding:
    return Finding(
        rule=BREAKING_CHANGE,
        family="contract",
        severity="error",
        tool=tool,
        subject=subject,
        message=one_line(message, 600),
        fix=fix,
        evidence=evidence,
        location=report.locations.get(tool or ""),
    )

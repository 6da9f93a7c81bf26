"""Every rule applied to what was seen."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import get_args

from mcpbr_action.checks import grading, metrics
from mcpbr_action.checks.clients.hits import server_name
from mcpbr_action.checks.clients.objections import for_clients
from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.definitions import outputs, parsed
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.rule import Hit, NotMeasured, Rule, all_rules
from mcpbr_action.checks.starts import unstable_in
from mcpbr_action.checks.working_tools import note_working_and_broken
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.behaviour import Sweep
from mcpbr_action.record.check_report import BREAKING_CHANGE, CheckReport, waiver_reason
from mcpbr_action.record.clients import Client
from mcpbr_action.record.run import Finding, Severity
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import clip, one_line, printable
from mcpbr_action.util.validation import suggest

LONGEST_EVIDENCE = 2000
LONGEST_MESSAGE = 600
MOST_FINDINGS = 2000
"""Of one rule and severity."""
_WORST_FIRST = get_args(Severity)


def assess(
    seen: Observations, settings: ChecksConfig, rules: Sequence[Rule] | None = None
) -> tuple[CheckReport, list[Finding]]:
    """The grade and the findings, worst first. It is pure, and by default applies all the rules."""
    rules = list(all_rules().values()) if rules is None else rules
    report = CheckReport(rubric=grading.RUBRIC, fail_under=settings.fail_under, waivers=settings.waivers)
    report.rules = {each.id: each.live for each in rules}
    report.clients, report.server_name = list(dict.fromkeys(settings.clients)), server_name(seen)
    findings = []
    for each in rules:
        try:
            findings += [_finding(each, hit, settings) for hit in _hits(each, seen, report)]
        except NotMeasured as lack:
            report.not_measured[each.id] = str(lack)
        except Exception as crash:
            report.crashed[each.id] = one_line(f"{type(crash).__name__}: {crash}")
    findings.sort(key=lambda found: _WORST_FIRST.index(found.severity))
    report.metrics = metrics.figures(seen)
    report.tokens_by_tool = {tool.name: tool.tokens for tool in parsed(seen).tools}
    report.outputs = outputs(seen)
    note_working_and_broken(report, seen)
    report.leniencies = seen.live.leniencies if seen.live else []
    report.http = seen.live.http if seen.live else None
    if seen.live and (swept := seen.live.swept):
        report.sweep = Sweep(tools={name: tool.behaviour for name, tool in swept.tools.items()})
    report.package = seen.package
    report.unstable = unstable_in(seen)
    report.confusion, report.panel = metrics.confusion(seen), metrics.panel(seen)
    grading.grade(report, findings, rules)
    return report, findings


def require_known_rules(settings: ChecksConfig) -> None:
    known = [*all_rules(), BREAKING_CHANGE]
    for waiver in settings.waivers:
        if waiver.rule not in known:
            raise UsageError(
                f"`checks.waivers` names the rule `{waiver.rule}`, which does not exist. "
                f"{suggest(waiver.rule, known)}"
            )


def _hits(each: Rule, seen: Observations, report: CheckReport) -> list[Hit]:
    """With repeated probes, what any of them showed. Also notes the rule's pass^k."""
    if each.live and seen.live is None:
        raise NotMeasured("it needs a running server")
    rounds = [_bounded(each, seen, report.clients)]
    if not each.live:
        return rounds[0]
    for repeat in seen.repeats:
        with contextlib.suppress(NotMeasured):
            rounds.append(_bounded(each, seen.model_copy(update={"live": repeat}), report.clients))
    if len(rounds) > 1:
        passed = sum(all(each.severity_of(hit) == "note" for hit in hits) for hits in rounds)
        report.pass_all_k[each.id] = round((passed / len(rounds)) ** len(rounds), 4)
    # Many calls show the same fault, so only the worst hit of each tool and subject stays.
    distinct: dict[tuple[str | None, str], Hit] = {}
    for hit in sorted(chain(*rounds), key=lambda hit: _WORST_FIRST.index(each.severity_of(hit))):
        distinct.setdefault((hit.tool, hit.subject), hit)
    return list(distinct.values())


def _bounded(each: Rule, seen: Observations, clients: list[Client]) -> list[Hit]:
    """Lesser findings never crowd out the rule's worst."""
    counts: Counter[Severity] = Counter()
    kept = []
    for hit in filter(None, (for_clients(hit, clients) for hit in each.inspect(seen))):
        counts[severity := each.severity_of(hit)] += 1
        if counts[severity] <= MOST_FINDINGS:
            kept.append(hit)
        elif severity == each.severity:
            break
    return kept


def _finding(each: Rule, hit: Hit, settings: ChecksConfig) -> Finding:
    evidence = without_credentials(clip(hit.evidence, 10 * LONGEST_EVIDENCE))
    return Finding(
        rule=each.id,
        family=each.family,
        severity=each.severity_of(hit),
        tool=hit.tool,
        subject=hit.subject,
        message=one_line(without_credentials(hit.message), LONGEST_MESSAGE),
        fix=hit.fix or each.fix,
        evidence=printable(clip(evidence, LONGEST_EVIDENCE)),
        owasp=each.owasp,
        location=hit.location,
        clients=[client for client, _ in hit.objections],
        effects={client: rule.outcome for client, rule in hit.objections},
        waived=waiver_reason(settings.waivers, each.id, hit.tool),
    )

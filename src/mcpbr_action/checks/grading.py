"""From findings to a score for each family, and a letter."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from mcpbr_action.checks.rule import Rule
from mcpbr_action.record.check_report import CheckReport, Family, FamilyResult, Letter
from mcpbr_action.record.run import Finding

RUBRIC = "2"
WEIGHTS: dict[Family, int] = {
    "contract": 20,
    "cost": 30,
    "legibility": 25,
    "performance": 15,
    "security": 10,
    "safety": 10,
}
FLOORS: dict[Letter, int] = {"A": 90, "B": 80, "C": 70, "D": 60, "F": 0}
# What a rule costs for finding anything, and what more if it finds it in every tool.
PENALTIES = {"error": (45, 30), "warning": (10, 35), "note": (0, 5)}
FREE_TOKENS = 3000
POINTS_PER_DOUBLING = 10


def letter(score: int) -> Letter:
    return next(name for name, floor in FLOORS.items() if score >= floor)


def grade(report: CheckReport, findings: Sequence[Finding], rules: Sequence[Rule]) -> None:
    """Fill in the report's families, score and grade."""
    counted = [found for found in findings if found.waived is None]
    report.families = [
        _family(
            family,
            report,
            [found for found in counted if found.family == family],
            [each for each in rules if each.family == family],
        )
        for family in WEIGHTS
    ]
    measured = [(each.score, each.weight) for each in report.families if each.score is not None]
    # A crash could only raise the grade, so there is none.
    if measured and not report.crashed:
        report.score = round(sum(score * weight for score, weight in measured) / sum(w for _, w in measured))
        if any(each.grade == "F" for each in report.families):
            report.score = min(report.score, FLOORS["B"] - 1)
        if report.metrics.get("tools_called") and not report.metrics["tools_succeeded"]:
            report.score = min(report.score, FLOORS["A"] - 1)
        report.grade = letter(report.score)


def _family(family: Family, report: CheckReport, findings: list[Finding], rules: list[Rule]) -> FamilyResult:
    result = FamilyResult(family=family, weight=WEIGHTS[family])
    result.reason = _lack(family, report, rules)
    # What was found counts even where little else could be seen, but that is never worth an A.
    if not result.reason or any(found.severity != "note" for found in findings):
        best = FLOORS["A"] - 1 if result.reason else 100
        result.score = max(0, min(best, round(100 - _penalty(family, report, findings))))
        result.grade = letter(result.score)
    return result


def _lack(family: Family, report: CheckReport, rules: list[Rule]) -> str:
    if any(each.id in report.crashed for each in rules):
        return "a rule crashed"
    if family in ("contract", "performance", "safety") and report.metrics.get("tools_succeeded") == 0:
        return "no tool was called successfully"
    # These are about what the server does, which no definition shows.
    needed = [each for each in rules if each.live or family not in ("performance", "safety")]
    reasons = Counter(report.not_measured.get(each.id, "") for each in needed)
    return "" if reasons[""] else max(reasons, key=reasons.__getitem__, default="it has no rule")


def _penalty(family: Family, report: CheckReport, findings: list[Finding]) -> float:
    tools = max(report.metrics.get("tools", 0), 1)
    affected: defaultdict[tuple[str, str], set[str | None]] = defaultdict(set)
    for found in findings:
        affected[found.rule, found.severity].add(found.tool)
    points = 0.0
    for (_, severity), names in affected.items():
        flat, spread = PENALTIES[severity]
        # A finding about the whole server weighs as much as one about a third of its tools.
        share = 1 / 3 if names == {None} else min(len(names) / tools, 1)
        # How widespread a cost is shows in the tokens, which count below.
        points += flat if family == "cost" else flat + spread * share
    if family == "cost":
        points += POINTS_PER_DOUBLING * math.log2(max(report.metrics.get("tool_tokens", 0) / FREE_TOKENS, 1))
    return points

"""What was accepted, and how to accept what was not."""

from mcpbr_action.gate.findings import ACCEPTED
from mcpbr_action.record.run import ACCEPT_LABEL, Finding, Problem, ProblemKind, Run
from mcpbr_action.report import wording
from mcpbr_action.report.phrase import Phrase, code, prose
from mcpbr_action.util.text import plural

BY_THE_LABEL = f"add the label `{ACCEPT_LABEL}` to the pull request, or give the command `--accept`"
IF_MEANT = f"If this is meant, {BY_THE_LABEL}."
_OTHERWISE: dict[ProblemKind, str] = {
    "checks": "To accept a finding, add it to `checks.waivers`; for a grade, lower `checks.fail_under`.",
    "scenario": "To accept a failing scenario, add it to `exclude_task_ids`.",
    "limit": "To accept this figure, change its limit under `gate`.",
    "server": "To let the job pass all the same, leave `server` out of `fail-on`.",
}


def how_to_accept(problem: Problem) -> str:
    """Empty for an error, which is no finding."""
    return IF_MEANT if problem.acceptable else _OTHERWISE.get(problem.kind, "")


def ways_to_accept(run: Run) -> list[Phrase]:
    return [prose(way) for way in dict.fromkeys(map(how_to_accept, run.problems)) if way]


def accepted_counts(run: Run) -> str:
    """As in "2 regressions, 1 breaking change"."""
    counts = {
        "regression": len(run.having("accepted")),
        "breaking change": len(_accepted_findings(run)),
        "worse figure": len(run.accepted),
    }
    return ", ".join(plural(count, noun) for noun, count in counts.items() if count)


def accepted_sentences(run: Run) -> list[Phrase]:
    tasks = run.having("accepted")
    said = [
        *(wording.change_story(task, run) for task in tasks),
        *(
            Phrase(Phrase(code(found.tool), ": ") if found.tool else "", prose(found.message))
            for found in _accepted_findings(run)
        ),
        *(prose(f"{problem.title}. {problem.detail}") for problem in run.accepted),
    ]
    return [Phrase("Accepted: ", sentence) for sentence in said]


def _accepted_findings(run: Run) -> list[Finding]:
    return [found for found in run.findings if found.waived == ACCEPTED and found.new]

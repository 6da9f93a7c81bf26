"""Sweeps set against each other: neighbouring releases, fixes undone, and one build against itself."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from benchmarks.sweep.checking import Checked
from benchmarks.sweep.servers import Release, Server
from benchmarks.sweep.workspace import AFTER, Workspace
from mcpbr_action.record.check_report import BREAKING_CHANGE
from mcpbr_action.record.run import Finding

_SHOWN = 8


@dataclass(frozen=True)
class Fix:
    server: str
    fixed: str
    faulty: str
    word: str
    """A failure that is about this fault has it in its tool's name or in its message."""


_FIXES = (
    Fix("brave", "2.0.82", "2.0.80", "goggles"),
    Fix("gitlab", "2.0.35", "2.0.34", "issue_type"),
    Fix("gitlab", "2.1.49", "2.0.36", "my_issues"),
    Fix("atlassian", "0.23.1", "0.23.0", "confluence_"),
)


def pairs(servers: Iterable[Server], workspace: Workspace) -> None:
    """Whether a failure is right is for a reader of the two versions to say."""
    verdicts: Counter[str] = Counter()
    for server in servers:
        if len(server.versions) < 2:
            continue
        oldest, *later = (Release(server, version) for version in server.versions)
        previous, before = oldest, workspace.check(oldest)
        for release in later:
            now = workspace.check(release, before, AFTER)
            verdicts[_print_comparison(f"{previous} to {release.version}", before, now)] += 1
            previous, before = release, now
    print(f"In all: {dict(verdicts)}")


def reversed_fixes(servers: Iterable[Server], workspace: Workspace) -> None:
    """Going back also removes tools, which fails by itself. So only a failure of behaviour counts."""
    for server in servers:
        for fix in (each for each in _FIXES if each.server == server.name):
            before = workspace.reference(Release(server, fix.fixed))
            now = workspace.check(Release(server, fix.faulty), before, "-reversed")
            _print_comparison(f"{server.name}@{fix.fixed} back to {fix.faulty}", before, now)
            named = [
                each
                for each in _new_errors(now)
                if _is_of_behaviour(each) and fix.word in f"{each.tool} {each.message}"
            ]
            print(f"  {fix.word}: {'CAUGHT' if named else 'MISSED'}")
            _print_findings(named)


def repeats(releases: Iterable[Release], workspace: Workspace, times: int) -> None:
    for release in releases:
        first = workspace.check(release)
        for number in range(1, times + 1):
            again = workspace.check(release, first, f"-again{number}")
            _print_comparison(f"{release} again, {number} of {times}", first, again)


def _is_of_behaviour(finding: Finding) -> bool:
    """A broken schema has the same rule, but its sentence starts with the parameter."""
    return finding.rule != BREAKING_CHANGE or finding.message.startswith("It ")


def _new_errors(result: Checked) -> list[Finding]:
    return [each for each in result.run.findings if each.new and each.severity == "error"]


def _print_comparison(title: str, before: Checked, now: Checked) -> str:
    if trouble := before.trouble or now.trouble:
        print(f"{title}: NOT MEASURED: {trouble}")
        return "not measured"
    changes, errors = now.run.behaviour_changes, _new_errors(now)
    print(
        f"{title}: {now.run.verdict}, {len(changes)} changes of behaviour, "
        f"new errors {dict(Counter(each.rule for each in errors))}, {now.cost}"
    )
    for problem in now.run.problems:
        print(f"  problem: {problem.title}")
    _print_findings(errors)
    for change in changes[:_SHOWN]:
        print(f"  change: {change.tool}: {change.kind}: {change.before} => {change.now}")
    return now.run.verdict


def _print_findings(findings: list[Finding]) -> None:
    shown: Counter[str] = Counter()
    for finding in findings:
        shown[finding.rule] += 1
        if shown[finding.rule] <= _SHOWN:
            print(f"  {finding.rule}: {finding.tool}: {finding.message}")

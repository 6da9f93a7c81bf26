"""The run as JUnit XML: a suite for each arm with a case for each task, and one for the run itself."""

import io

from junitparser import Error, Failure, JUnitXml, Skipped, TestCase, TestSuite
from junitparser.junitparser import FinalResult

from mcpbr_action.gate.open_questions import FAILING_ANYWAY, open_questions
from mcpbr_action.record.run import Run, TaskChange
from mcpbr_action.record.trial import ARMS, Arm, ArmResult, Trial
from mcpbr_action.report import checks, wording
from mcpbr_action.report.accepting import IF_MEANT, how_to_accept
from mcpbr_action.report.headline import headline_with
from mcpbr_action.report.reservations import failing_anyway, reservations
from mcpbr_action.util.text import clip, one_line, printable

LONGEST_TEXT = 8000


def junit_xml(run: Run) -> bytes:
    document = JUnitXml("mcpbr-action")
    suites: dict[str, list[TestCase]] = {"run": _run_cases(run)}
    suites["checks"] = _check_cases(run)
    suites.update((arm, _arm_cases(run, arm)) for arm in ARMS)
    for name, cases in suites.items():
        if cases:
            suite = TestSuite(name)
            suite.timestamp = run.metadata.timestamp.isoformat(timespec="seconds")
            suite.add_testcases(cases)
            document.append(suite)  # type: ignore[no-untyped-call]
    document.update_statistics()  # type: ignore[no-untyped-call]
    output = io.BytesIO()
    document.write(output)
    return output.getvalue()


def _run_cases(run: Run) -> list[TestCase]:
    """A red case for each problem that no task's case shows, and a skipped one if the result is partial."""
    regressed = set(run.regressions)
    shown = any(task.mcp and task.instance_id in regressed for task in run.tasks)
    cases = []
    for number, problem in enumerate(wording.other_problems(run) if shown else run.problems, 1):
        kind = Error if problem.verdict == "error" else Failure
        result = _result(kind, problem.title, f"{problem.detail} {how_to_accept(problem)}\n\n{problem.log}")
        cases.append(_case("run", f"problem {number}: {problem.kind}", 0, result))
    if (questions := open_questions(run)).leave_partial(run):
        reasons = "\n".join(map(str, reservations(run, questions)))
        cases.append(_case("run", "verdict", 0, _result(Skipped, headline_with(run, questions), reasons)))
    # Some readers take a file with no case for a broken build.
    return cases if cases or run.tasks else [_case("run", "verdict", 0, None)]


def _check_cases(run: Run) -> list[TestCase]:
    """A case for each error and warning. Only one that fails the run is red."""
    cases = []
    for found in checks.ranked_findings(run) if run.checks else ():
        if found.severity != "note":
            excuse = checks.standing(found) or ("" if found.severity == "error" else "warning")
            message = f"{excuse.capitalize()}: {found.message}" if excuse else found.message
            result = _result(Skipped if excuse else Failure, message, f"{found.fix}\n\n{found.evidence}")
            name = " ".join(filter(None, [found.rule, found.tool, found.subject]))
            cases.append(_case("checks", one_line(name), 0, result))
    return cases


def _arm_cases(run: Run, arm: Arm) -> list[TestCase]:
    changes = wording.changes(run)
    cases = []
    for task in run.tasks:
        if result := task.arm(arm):
            if arm == "mcp":
                outcome = _with_server(result, changes.get(task.instance_id), run)
            else:
                outcome = _outcome(result, excuse="Not solved without the server, which is only a yardstick.")
            seconds = sum(trial.wall_seconds or trial.seconds for trial in result.trials)
            cases.append(_case(arm, f"{task.instance_id} [{arm}]", seconds, outcome))
    return cases


def _with_server(result: ArmResult, change: TaskChange | None, run: Run) -> FinalResult | None:
    if change and run.comparison:
        story = str(wording.change_story(change, run))
        if change.change == "suspected":
            return _outcome(result, excuse=f"Not confirmed as a regression: {story}")
        if change.change == "regressed" and wording.regressions_allowed(run):
            return _outcome(result, excuse=f"A regression within the threshold: {story}")
        if change.change == "regressed":
            return _result(Failure, f"Regression: {story}", f"{_evidence(result)}\n\n{IF_MEANT}")
        if change.change == "accepted":
            return _outcome(result, excuse=f"Accepted: {story}")
        if change.change in FAILING_ANYWAY:
            return _outcome(result, excuse=str(failing_anyway(change, run)))
        if change.change in wording.NO_REGRESSION:
            return _outcome(result, excuse=f"Not a regression ({change.change}): {story}")
    return _outcome(result)


def _outcome(result: ArmResult, excuse: str = "") -> FinalResult | None:
    """With an `excuse`, a miss is skipped rather than failed."""
    reason, evidence = wording.arm_reason(result), _evidence(result)
    match result.outcome:
        case "passed":
            return None
        case "error":
            return _result(Error, reason or "Could not be measured.", evidence)
        case "skipped":
            return _result(Skipped, reason or "Not run.", evidence)
    return _result(Skipped if excuse else Failure, excuse or reason or "Not solved.", evidence)


def _evidence(result: ArmResult) -> str:
    return "\n".join(line for trial in result.trials for line in _trial_lines(trial))


def _trial_lines(trial: Trial) -> list[str]:
    folder = f" ({trial.folder})" if trial.folder else ""
    lines = [f"Trial {trial.number}{folder}: {trial.outcome}. {trial.reason}".rstrip()]
    return lines + [f"  {test}" for test in trial.failing_tests]


def _result(kind: type[FinalResult], message: str, text: str) -> FinalResult:
    result = kind(one_line(message, 1000))
    # GitLab shows the text and not the message.
    result.text = printable(clip(f"{message}\n\n{text.strip()}".strip(), LONGEST_TEXT))
    return result


def _case(suite: str, name: str, seconds: float, result: FinalResult | None) -> TestCase:
    case = TestCase(printable(name), f"mcpbr.{suite}", round(seconds, 3))
    if result is not None:
        case.result = [result]
    return case

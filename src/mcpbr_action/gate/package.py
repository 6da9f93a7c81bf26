"""Whether a broken package is the change's doing."""

from mcpbr_action.gate.earlier import Earlier
from mcpbr_action.record.package import BROKEN_PACKAGE, Package
from mcpbr_action.record.run import Finding, Run


def with_package_standing(found: Finding, run: Run, earlier: Earlier) -> Finding:
    packages = [package for each in earlier.checked if (package := _package(each))]
    packed = any(each.was_tried and all(fault.stage != "pack" for fault in each.faults) for each in packages)
    severity = "error" if packed else found.severity
    return found.model_copy(
        update={"new": _is_new(found, run, earlier), "on_base": False, "severity": severity}
    )


def package_left_open(run: Run) -> str:
    """A sentence, if the package keeps a pass from being a full one."""
    if (package := _package(run)) is None:
        return ""
    if package.outcome == "missed":
        return f"The package `{package.name}` was not tried, because {package.reason}."
    untold = [
        each for each in run.findings if each.rule == BROKEN_PACKAGE and not (each.on_base or each.waived)
    ]
    if untold and (package.releases or _was_missed(run.base)):
        return f"This change is not shown to be the cause: {untold[0].message}"
    return ""


def _is_new(found: Finding, run: Run, earlier: Earlier) -> bool:
    now = _package(run)
    assert now
    tried = [package for each in earlier.checked if (package := _package(each)) and package.was_tried]
    # Nothing but its failure tells a maintainer of a scheduled run.
    if run.metadata.scheduled and (now.releases or any(each.works for each in tried)):
        return True
    # A release is the change's doing only if the base's package works today.
    if now.releases and (earlier.checked or run.base) and _base_is_silent(run):
        return False
    predates_the_rule = earlier.checked and not any(map(_had_the_rule, earlier.checked))
    if not tried and (predates_the_rule or _was_missed(run.base)):
        return False
    # What a release breaks first depends on the order of the imports, which a change may move.
    return not any(
        (now.releases and each.releases) or any(fault.subject == found.subject for fault in each.faults)
        for each in tried[-1:]
    )


def _base_is_silent(run: Run) -> bool:
    """One that has yet to be asked is not, so that a finding leads to the question."""
    return run.base is None or bool(run.base.stopped_by) or _was_missed(run.base)


def _had_the_rule(run: Run) -> bool:
    return run.checks is not None and run.checks.had_rule(BROKEN_PACKAGE)


def _was_missed(run: Run | None) -> bool:
    package = _package(run)
    return package is not None and package.outcome == "missed"


def _package(run: Run | None) -> Package | None:
    return run.checks.package if run and run.checks else None

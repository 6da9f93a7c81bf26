"""The runs that try the package otherwise than the config says."""

from typing import Literal

from mcpbr_action.config.project import Project
from mcpbr_action.record.run import Run


def on_a_schedule(project: Project) -> Project:
    """Its dependencies may have changed, though it has not."""
    return _with(project, "always") if project.config.checks.package else project


def for_the_base(project: Project, run: Run) -> Project:
    """The base's package is of interest only beside a broken one, and then as it installs now."""
    package = run.checks.package if run.checks else None
    return _with(project, "always" if package and package.faults else False)


def without_the_package(project: Project) -> Project:
    return _with(project, False)


def _with(project: Project, package: Literal["always", False]) -> Project:
    return project.with_settings(checks=project.config.checks.model_copy(update={"package": package}))

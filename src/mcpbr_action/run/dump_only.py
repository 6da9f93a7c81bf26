"""How a run of the checks alone begins and ends. A dump needs little more, and no event loop."""

from mcpbr_action.checks.judging import Dump, judge_dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.providers import ProviderTariff
from mcpbr_action.record.run import Run
from mcpbr_action.run.metadata import run_of_the_checks
from mcpbr_action.run.request import RunRequest


def check_dump(request: RunRequest, dump: Dump) -> tuple[Run, Observations]:
    """As `check_only` does it, where `checks.model` is not set."""
    run, reference = begin(request, dump)
    config = request.project.config
    checked = judge_dump(request.project, ProviderTariff(config.model, config, request.environ), dump)
    checked.enter_in(run)
    return end(request, run, reference, 0.0), checked.seen


def begin(request: RunRequest, dump: Dump | None) -> tuple[Run, Run | None]:
    """The new run, and its reference."""
    reference = None
    if request.reference:
        from mcpbr_action.record.store import read_run

        reference = read_run(request.reference.path)
        reference.spare_names(request.project.redact)
    run = run_of_the_checks(request)
    if dump:
        run.metadata.mcp_server = {"dump": dump.name}
    return run, reference


def end(request: RunRequest, run: Run, reference: Run | None, spent: float | None) -> Run:
    return conclude(run, reference, spent).redacted(request.project.redact)

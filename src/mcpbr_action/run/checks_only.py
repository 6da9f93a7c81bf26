"""A run of the checks alone, with no tasks and no run folder: `check`, `mcp` and the studio."""

import time
from collections.abc import Callable
from contextlib import aclosing

from mcpbr_action.checks.entry import Checked, Dump, run_checks
from mcpbr_action.checks.observations import Observations
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run, problem_of
from mcpbr_action.record.store import read_run
from mcpbr_action.run.metadata import metadata_of
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import InfraError, ServerFault


async def check_only(
    request: RunRequest, dump: Dump | None = None, say: Callable[[str], None] = lambda line: None
) -> tuple[Run, Observations | None]:
    """Of the `dump`, or else the server. Raises only UsageError. One that would not start is not observed."""
    began, project, checked = time.monotonic(), request.project, None
    reference = read_run(request.reference.path) if request.reference else None
    if reference:
        reference.spare_names(project.redact)
    run = Run(metadata=metadata_of(request))
    async with aclosing(Gateway(project.config, request.environ, say)) as gateway:
        try:
            if dump:
                run.metadata.mcp_server = {"dump": dump.name}
                checked = await run_checks(project, gateway, dump)
            else:
                checked = await _check_server(request, gateway, reference, say)
                run.metadata.seconds = round(time.monotonic() - began, 3)
            checked.enter_in(run)
        except (ServerFault, InfraError) as error:
            run.stopped_by = problem_of(error, "The checks could not finish")
    return conclude(run, reference, gateway.spent).redacted(project.redact), checked.seen if checked else None


async def _check_server(
    request: RunRequest, gateway: Gateway, reference: Run | None, say: Callable[[str], None]
) -> Checked:
    # A dump is spared these imports.
    from mcpbr_action.run.engine_and_server import open_engine_and_server
    from mcpbr_action.tasks.task import Suite

    async with open_engine_and_server(request, Suite([]), say) as (_, server):
        return await run_checks(request.project, gateway, server, reference=reference)

"""A run of the checks alone, with no tasks and no run folder: `check`, `mcp` and the studio."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from mcpbr_action.checks.entry import Checked, Dump, repeat_calls_of_the_base, run_checks
from mcpbr_action.checks.observations import Observations
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run, problem_of
from mcpbr_action.record.store import read_run
from mcpbr_action.run.metadata import run_of_the_checks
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
    run = run_of_the_checks(request)
    async with aclosing(Gateway(project.config, request.environ, say)) as gateway:
        try:
            if dump:
                run.metadata.mcp_server = {"dump": dump.name}
                (checked := await run_checks(project, gateway, dump)).enter_in(run)
            else:
                async with _checked_server(request, run, reference, gateway, say) as checked:
                    checked.enter_in(run)
                run.metadata.seconds = round(time.monotonic() - began, 3)
        except (ServerFault, InfraError) as error:
            run.stopped_by = problem_of(error, "The checks could not finish")
    run = conclude(run, reference, gateway.spent)
    return run.redacted(project.redact), checked.seen if checked else None


@asynccontextmanager
async def _checked_server(
    request: RunRequest, run: Run, reference: Run | None, gateway: Gateway, say: Callable[[str], None]
) -> AsyncIterator[Checked]:
    """Once the result is entered in `run`, the base is asked about it."""
    # A dump is spared these imports.
    from mcpbr_action.run.base.control import Base
    from mcpbr_action.run.engine_and_server import open_engine_and_server
    from mcpbr_action.tasks.task import Suite

    async with AsyncExitStack() as cleanup:
        engine, server = await cleanup.enter_async_context(open_engine_and_server(request, Suite([]), say))
        base = Base(request, run, reference, gateway, engine, Suite([]), None, say, cleanup)
        async with base.asked_about_the_start(checking=True):
            yield await run_checks(request.project, gateway, server, reference=reference)
        await repeat_calls_of_the_base(run, reference, request.project, server)

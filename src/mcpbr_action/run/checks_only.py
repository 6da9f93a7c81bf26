"""A run of the checks alone, with no tasks and no run folder: `check`, `mcp` and the studio."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from mcpbr_action.checks.entry import repeat_calls_of_the_base, run_checks
from mcpbr_action.checks.judging import Checked, Dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Run, problem_of
from mcpbr_action.run.dump_only import begin, end
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import InfraError, ServerFault


async def check_only(
    request: RunRequest, dump: Dump | None = None, say: Callable[[str], None] = lambda line: None
) -> tuple[Run, Observations | None]:
    """Of the `dump`, or else the server. Raises only UsageError. One that would not start is not observed."""
    began, project, checked = time.monotonic(), request.project, None
    run, reference = begin(request, dump)
    async with aclosing(Gateway(project.config, request.environ, say)) as gateway:
        try:
            if dump:
                (checked := await run_checks(project, gateway, dump)).enter_in(run)
            else:
                async with _checked_server(request, run, reference, gateway, say) as checked:
                    checked.enter_in(run)
                run.metadata.seconds = round(time.monotonic() - began, 3)
        except (ServerFault, InfraError) as error:
            run.stopped_by = problem_of(error, "The checks could not finish")
    return end(request, run, reference, gateway.spent), checked.seen if checked else None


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

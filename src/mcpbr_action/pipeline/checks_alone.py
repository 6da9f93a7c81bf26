"""The checks with no tasks and no run folder, as a run's record."""

import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass

import anyio

from mcpbr_action import __version__
from mcpbr_action.checks.entry import Inspection, Locate
from mcpbr_action.checks.observations import Observations
from mcpbr_action.config.project import Project
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Metadata, Run, problem_of
from mcpbr_action.util.errors import InfraError, ServerFault

Probe = Callable[[], Awaitable[Observations]]


@dataclass(frozen=True)
class Dump:
    """A saved `tools/list` reply, in place of a server to probe."""

    name: str
    seen: Observations
    locate: Locate


async def check_alone(
    project: Project,
    subject: Probe | Dump,
    environ: Mapping[str, str],
    origin: Origin,
    reference: Run | None = None,
) -> tuple[Run, Observations | None]:
    """Raises only UsageError. There are no observations of a server that would not start."""
    began, seen = time.monotonic(), None
    metadata = Metadata(
        **origin.model_dump(),
        version=__version__,
        config_location=project.location("mcp_server"),
        mcp_server=project.config.mcp_server.model_dump(
            include={"command", "args", "url"}, exclude_none=True
        ),
    )
    run = Run(metadata=metadata)
    async with aclosing(Gateway(project.config, environ)) as gateway:
        inspection = await anyio.to_thread.run_sync(Inspection, project, gateway)
        try:
            if isinstance(subject, Dump):
                seen, run.metadata.mcp_server = subject.seen, {"dump": subject.name}
                await inspection.record(seen, run, subject.locate)
            else:
                await inspection.record(seen := await subject(), run)
                run.metadata.seconds = round(time.monotonic() - began, 3)
        except (ServerFault, InfraError) as error:
            run.stopped_by = problem_of(error, "The checks could not finish")
    return conclude(run, reference, gateway.spent).redacted(project.redact), seen

"""A server, or a dump of its tools, put through the checks."""

import json
from contextlib import aclosing
from datetime import UTC, datetime

import anyio

from mcpbr_action import __version__
from mcpbr_action.checks import assess, server_info
from mcpbr_action.checks.dumps import from_dump
from mcpbr_action.checks.inspection import Inspection
from mcpbr_action.checks.probe import observe
from mcpbr_action.compare.verdict import conclude
from mcpbr_action.core.base import Json, Location, Record
from mcpbr_action.core.checks import ChecksConfig
from mcpbr_action.core.errors import UsageError
from mcpbr_action.core.options import RunOptions
from mcpbr_action.core.project import Project
from mcpbr_action.core.record import Metadata, Run
from mcpbr_action.core.task import Suite
from mcpbr_action.llm.gateway import Gateway
from mcpbr_action.pipeline.placement import placed
from mcpbr_action.suites.scenario_starter import starter_pack


class Checked(Record):
    run: Run
    resources: list[Json]
    prompts: list[Json]
    starter: str
    """A first pack for these tools."""


async def of_server(project: Project, options: RunOptions) -> Checked:
    run = _blank_run(project.location("mcp_server"))
    async with aclosing(Gateway(project.config, options.environ)) as gateway:
        inspection = await anyio.to_thread.run_sync(Inspection, project, gateway)
        async with placed(project, options, Suite([]), lambda line: None) as (_, server):
            seen = await observe(server, project.config.checks)
        await inspection.record(seen, run)
    return Checked(
        run=conclude(run, None, gateway.spent),
        resources=[*seen.resources, *seen.resource_templates],
        prompts=seen.prompts,
        starter=starter_pack(run.server.tools if run.server else []),
    )


def of_dump(content: bytes) -> Run:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError):
        raise UsageError("The request is not JSON; send the server's `tools/list` reply.") from None
    run, seen = _blank_run(Location(path="request")), from_dump(data, "The request")
    run.server = server_info(seen)
    run.checks, run.findings = assess(seen, ChecksConfig())
    return conclude(run, None, 0.0)


def _blank_run(source: Location) -> Run:
    return Run(metadata=Metadata(timestamp=datetime.now(UTC), version=__version__, config_location=source))

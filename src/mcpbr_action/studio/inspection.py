"""A server, or a dump of its tools, put through the checks."""

import json
from datetime import UTC, datetime

import anyio

from mcpbr_action.checks.dumps import from_dump
from mcpbr_action.checks.entry import Dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.config.server_line import server_config
from mcpbr_action.record.base import Origin, Record
from mcpbr_action.record.run import Run
from mcpbr_action.run.checks_only import check_only
from mcpbr_action.run.request import RunRequest
from mcpbr_action.tasks.scenarios.starter import starter_pack
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.json_data import Json

_POSTED = "request"


class Inspection(Record):
    run: Run
    resources: list[Json]
    prompts: list[Json]
    starter: str
    """A first pack for these tools."""


async def of_server(request: RunRequest) -> Inspection:
    project = request.project
    run, seen = await check_only(request)
    if seen is None:
        raise InfraError(run.problems[0].detail, run.problems[0].log)
    return Inspection(
        run=run,
        resources=project.redact([*seen.resources, *seen.resource_templates]),
        prompts=project.redact(seen.prompts),
        starter=starter_pack(run.server.tools if run.server else []),
    )


async def of_dump(content: bytes, checkout: Checkout) -> Run:
    dump = Dump(_POSTED, await anyio.to_thread.run_sync(_read_dump, content), lambda tools: {})
    # A config needs a server. This one is never started.
    project = load_project(checkout, server_config(_POSTED, {"command": _POSTED}), {}, {})
    run, _ = await check_only(RunRequest(project, {}, Origin(timestamp=datetime.now(UTC))), dump)
    return run


def _read_dump(content: bytes) -> Observations:
    try:
        return from_dump(json.loads(content), "The request")
    except (ValueError, RecursionError):
        raise UsageError("The request is not JSON; send the server's `tools/list` reply.") from None

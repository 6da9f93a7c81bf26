"""The checks alone, on this machine, as a run's record."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mcpbr_action import __version__
from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.inspection import Inspection
from mcpbr_action.checks.sources import locate_in
from mcpbr_action.cli._origin import origin_of
from mcpbr_action.cli._target import Target, read_target
from mcpbr_action.compare.verdict import conclude
from mcpbr_action.core.base import Json, Origin, ServerInfo
from mcpbr_action.core.checks import ChecksConfig
from mcpbr_action.core.documents import parse_yaml
from mcpbr_action.core.errors import InfraError, ServerFault, UsageError
from mcpbr_action.core.observations import Observations
from mcpbr_action.core.project import Checkout, Project, load_project
from mcpbr_action.core.record import Metadata, Problem, Run
from mcpbr_action.core.schemas import mapping_at
from mcpbr_action.llm.gateway import Gateway

DEFAULT_CONFIG = "mcpbr.yaml"


@dataclass(frozen=True)
class Request:
    target: str | None
    environ: Mapping[str, str]
    config: str | None = None
    server_name: str | None = None
    server: Json = field(default_factory=dict)
    """`env` and `headers` to add to the server's."""
    settings: Json = field(default_factory=dict)
    """Keys of `checks` that take the place of the config's."""
    reference: Run | None = None


async def run_checks(request: Request) -> tuple[Run, Observations | None]:
    """Raises only UsageError. There are no observations of a server that would not start."""
    began = time.monotonic()
    target = None if request.target is None else read_target(request.target, request.server_name)
    project = _project(request, target)
    gateway = Gateway(project.config, request.environ)
    inspection = Inspection(project, gateway)
    run = _blank_run(project, target)
    seen = target.dump if target else None
    try:
        if target and seen:
            await inspection.record(seen, run, partial(locate_in, Path(target.name), target.name))
        else:
            seen = await _observe(project, target)
            await inspection.record(seen, run)
            run.metadata.seconds = round(time.monotonic() - began, 3)
    except ServerFault as fault:
        run.stopped_by = Problem(
            kind="server", title="The server cannot be used", detail=str(fault), log=fault.log
        )
    except InfraError as error:
        title = "The checks could not finish"
        run.stopped_by = Problem(kind="infrastructure", title=title, detail=str(error), log=error.log)
    finally:
        await gateway.aclose()
    return _without_secrets(conclude(run, request.reference, gateway.spent), project), seen


async def _observe(project: Project, target: Target | None) -> Observations:
    # A dump needs neither.
    from mcpbr_action.checks.probe import observe
    from mcpbr_action.server import local_server

    config = project.config.mcp_server
    if config.image or config.dockerfile or config.network:
        raise UsageError("This server is set to run in a container; check it with `run --benchmark none`.")
    checkout = Checkout(target.folder) if target and target.folder else project.checkout
    return await observe(local_server(config, checkout, project.redact), project.config.checks)


def _project(request: Request, target: Target | None) -> Project:
    checkout = Checkout(Path.cwd())
    if target is None and not request.config and not checkout.path(DEFAULT_CONFIG).exists():
        raise UsageError("Give a TARGET: a command in quotes, a URL, an mcp.json or a `tools/list` dump.")
    if target and not request.config:
        document = parse_yaml(target.name, b"mcp_server:")
    else:
        document = checkout.yaml(request.config or DEFAULT_CONFIG)
    server = target.server if target else mapping_at(document.data, "mcp_server")
    server = server | {key: mapping_at(server, key) | added for key, added in request.server.items() if added}
    project = load_project(
        checkout, replace(document, data=document.data | {"mcp_server": server}), request.environ, {}
    )
    checks = ChecksConfig.model_validate(project.config.checks.model_dump() | request.settings)
    return replace(project, config=project.config.model_copy(update={"checks": checks}))


def _blank_run(project: Project, target: Target | None) -> Run:
    server = project.config.mcp_server.model_dump(include={"command", "args", "url"}, exclude_none=True)
    if target and target.dump:
        # The time at which the server was seen, so that a dump always gives the same bytes.
        origin = Origin(timestamp=datetime.fromtimestamp(int(Path(target.name).stat().st_mtime), UTC))
        server = {"dump": target.name}
    else:
        origin = origin_of(project.checkout)
    location = project.location("mcp_server")
    return Run(
        metadata=Metadata(
            **origin.model_dump(), version=__version__, config_location=location, mcp_server=server
        )
    )


def _without_secrets(run: Run, project: Project) -> Run:
    if run.server and any(found.rule == "secret-in-definition" for found in run.findings):
        run.server = ServerInfo.model_validate_json(without_credentials(run.server.model_dump_json()))
    data = run.model_dump(mode="json", exclude={"server": {"tool_tokens"}})
    return run if (clean := project.redact(data)) is data else Run.model_validate(clean)

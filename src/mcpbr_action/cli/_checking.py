"""What `check` and `mcp` are asked, as a project to check on this machine."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.source_lines import locate_in
from mcpbr_action.cli._config import DEFAULT_CONFIG
from mcpbr_action.cli._origin import origin_of
from mcpbr_action.cli._target import Target, read_target
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project, load_project
from mcpbr_action.config.sections import ChecksConfig
from mcpbr_action.config.server_line import server_config
from mcpbr_action.pipeline.checks_alone import Dump, check_alone
from mcpbr_action.record.base import Origin
from mcpbr_action.record.run import Run
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json, mapping_at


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


async def check_request(request: Request) -> tuple[Run, Observations | None]:
    target = None if request.target is None else read_target(request.target, request.server_name)
    project = _project(request, target)
    if target and target.dump:
        dump = Dump(target.name, target.dump, partial(locate_in, Path(target.name), target.name))
        return await check_alone(project, dump, request.environ, _when_saved(target.name), request.reference)
    probe = partial(_probe, project, target)
    return await check_alone(project, probe, request.environ, origin_of(project.checkout), request.reference)


def _when_saved(dump: str) -> Origin:
    """The time at which the server was seen, so that a dump always gives the same bytes."""
    return Origin(timestamp=datetime.fromtimestamp(int(Path(dump).stat().st_mtime), UTC))


async def _probe(project: Project, target: Target | None) -> Observations:
    # A dump needs neither.
    from mcpbr_action.checks.probe import observe
    from mcpbr_action.server.launcher import local_server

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
        document = server_config(target.name, target.server)
    else:
        document = checkout.yaml(request.config or DEFAULT_CONFIG)
    server = target.server if target else mapping_at(document.data, "mcp_server")
    server = server | {key: mapping_at(server, key) | added for key, added in request.server.items() if added}
    project = load_project(
        checkout, replace(document, data=document.data | {"mcp_server": server}), request.environ, {}
    )
    checks = ChecksConfig.model_validate(project.config.checks.model_dump() | request.settings)
    return replace(project, config=project.config.model_copy(update={"checks": checks}))

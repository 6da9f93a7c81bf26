"""What `check` and `mcp` are asked, as a request to check a server or a dump."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mcpbr_action.checks.entry import Dump
from mcpbr_action.checks.source_lines import locate_in
from mcpbr_action.cli.check.target import Target, read_target
from mcpbr_action.cli.flags import DEFAULT_CONFIG
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project, load_project
from mcpbr_action.config.sections import ChecksConfig
from mcpbr_action.config.server_line import server_config
from mcpbr_action.record.base import Origin
from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json, mapping_at


@dataclass(frozen=True)
class CheckOptions:
    target: str | None
    environ: Mapping[str, str]
    config: str | None = None
    server_name: str | None = None
    server: Json = field(default_factory=dict)
    """`env` and `headers` to add to the server's."""
    settings: Json = field(default_factory=dict)
    """Keys of `checks` that take the place of the config's."""
    reference: ReferenceFile | None = None


def check_request(options: CheckOptions) -> tuple[RunRequest, Dump | None]:
    target = None if options.target is None else read_target(options.target, options.server_name)
    project, dump = _project(options, target), None
    if target and target.dump:
        dump = Dump(target.name, target.dump, partial(locate_in, Path(target.name), target.name))
    origin = _when_saved(dump.name) if dump else local_origin(project.checkout)
    folder = target.folder if target else None
    return RunRequest(project, options.environ, origin, folder, reference=options.reference), dump


def _when_saved(dump: str) -> Origin:
    """The time at which the server was seen, so that a dump always gives the same bytes."""
    return Origin(timestamp=datetime.fromtimestamp(int(Path(dump).stat().st_mtime), UTC))


def _project(options: CheckOptions, target: Target | None) -> Project:
    checkout = Checkout(Path.cwd())
    if target is None and not options.config and not checkout.path(DEFAULT_CONFIG).exists():
        raise UsageError("Give a TARGET: a command in quotes, a URL, an mcp.json or a `tools/list` dump.")
    if target and not options.config:
        document = server_config(target.name, target.server)
    else:
        document = checkout.yaml(options.config or DEFAULT_CONFIG)
    server = target.server if target else mapping_at(document.data, "mcp_server")
    server = server | {key: mapping_at(server, key) | added for key, added in options.server.items() if added}
    project = load_project(
        checkout, replace(document, data=document.data | {"mcp_server": server}), options.environ, {}
    )
    checks = ChecksConfig.model_validate(project.config.checks.model_dump() | options.settings)
    return project.with_settings(checks=checks)

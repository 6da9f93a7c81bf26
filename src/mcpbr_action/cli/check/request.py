"""What `check` and `mcp` are pointed at (a command, a URL, an `mcp.json` or a dump), as a request."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mcpbr_action.checks.dumps import from_dump
from mcpbr_action.checks.judging import Dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.source_lines import locate_in
from mcpbr_action.cli.flags import DEFAULT_CONFIG, read_config
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.client_launch import Launch, launch_in
from mcpbr_action.config.documents import Document
from mcpbr_action.config.project import VARIABLE, Project, load_project
from mcpbr_action.config.server_line import server_config, server_of_a_dump, typed_server
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.base import Origin
from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import Json, mapping_at, scalars


@dataclass(frozen=True)
class Target:
    name: str
    """The file, or what else a message calls it."""
    launch: Launch
    dump: Observations | None = None


def read_target(
    text: str, server_name: str | None, environ: Mapping[str, str], *, sealed: bool = False
) -> Target:
    text = text.strip()
    # Unlike Path's, these allow for a command that is longer than any file name.
    is_file, is_folder = os.path.isfile(text), os.path.isdir(text)  # noqa: PTH112, PTH113
    if is_folder and not shutil.which(text):
        raise UsageError(f"{text} is a folder; give the command that starts its server, in quotes.")
    if is_file and text.lower().endswith((".yaml", ".yml")):
        raise UsageError(f"{text} is not a TARGET; a config goes after -c.")
    named_json = text.lower().endswith((".json", ".jsonc")) and (
        is_file or not (" " in text or "://" in text)
    )
    if not named_json and not (is_file and not os.access(text, os.X_OK)):
        return Target("TARGET", Launch(typed_server(text)))
    if not named_json and Path(text).suffix in (".py", ".js", ".mjs", ".ts"):
        raise UsageError(
            f'{text} is not executable; give the whole command in quotes, such as "node index.js".'
        )
    data = read_json(Path(text), text)
    if launch := launch_in(text, data, server_name, environ, sealed=sealed):
        return Target(text, launch)
    return Target(text, Launch(server_of_a_dump(text)), from_dump(data, text))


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
    sealed, target = bool(options.settings.get("sealed")), None
    if options.target is not None:
        target = read_target(options.target, options.server_name, options.environ, sealed=sealed)
        options = replace(options, environ={**options.environ, **target.launch.variables})
    if sealed:
        options = replace(options, environ=_with_blanks(options, target))
    project, dump = _project(options, target), None
    if target and target.dump:
        dump = Dump(target.name, target.dump, partial(locate_in, Path(target.name), target.name))
    origin = _when_saved(dump.name) if dump else local_origin(project.checkout)
    folder = target.launch.folder if target else None
    return RunRequest(project, options.environ, origin, folder, reference=options.reference), dump


def _with_blanks(options: CheckOptions, target: Target | None) -> Mapping[str, str]:
    """The seal fills in dummies, so the server's variables need not be set."""
    server = _document(options, target).data["mcp_server"]
    texts = scalars(server) if server.get("command") else ()
    return {found[1]: "" for text in texts for found in VARIABLE.finditer(text)} | dict(options.environ)


def _when_saved(dump: str) -> Origin:
    """The time at which the server was seen, so that a dump always gives the same bytes."""
    return Origin(timestamp=datetime.fromtimestamp(int(Path(dump).stat().st_mtime), UTC))


def _document(options: CheckOptions, target: Target | None) -> Document:
    checkout = Checkout(Path.cwd())
    if target is None and not options.config and not checkout.path(DEFAULT_CONFIG).exists():
        raise UsageError("Give a TARGET: a command in quotes, a URL, an mcp.json or a `tools/list` dump.")
    if target and not options.config:
        document = server_config(target.name, target.launch.server)
    else:
        document = read_config(checkout, options.config or DEFAULT_CONFIG)
    server = target.launch.server if target else mapping_at(document.data, "mcp_server")
    server = server | {key: mapping_at(server, key) | added for key, added in options.server.items() if added}
    unset = target.launch.unset if target else {}
    return replace(document, data=document.data | {"mcp_server": server}, unset=unset)


def _project(options: CheckOptions, target: Target | None) -> Project:
    project = load_project(Checkout(Path.cwd()), _document(options, target), options.environ, {})
    checks = ChecksConfig.model_validate(project.config.checks.model_dump() | options.settings)
    return project.with_settings(checks=checks)

"""What `check` and `mcp` are pointed at (a command, a URL, an `mcp.json` or a dump), as a request."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from mcpbr_action.checks.dumps import from_dump
from mcpbr_action.checks.entry import Dump
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.source_lines import locate_in
from mcpbr_action.cli.flags import DEFAULT_CONFIG
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document
from mcpbr_action.config.mcp_json import WORKSPACE, ServerEntry, server_in, servers_in
from mcpbr_action.config.project import VARIABLE, Project, load_project
from mcpbr_action.config.server_line import server_config, server_of_a_dump, typed_server
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.record.base import Origin
from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json
from mcpbr_action.util.json_data import Json, mapping_at, objects_at, scalars, text_at

_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",)}


@dataclass(frozen=True)
class Target:
    name: str
    """The file, or what else a message calls it."""
    server: Json
    """As a config's `mcp_server`."""
    dump: Observations | None = None
    folder: Path | None = None
    """Where the server starts, if not in the current directory."""


def read_target(text: str, server_name: str | None) -> Target:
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
        return Target("TARGET", typed_server(text))
    if not named_json and Path(text).suffix in (".py", ".js", ".mjs", ".ts"):
        raise UsageError(
            f'{text} is not executable; give the whole command in quotes, such as "node index.js".'
        )
    data = read_json(Path(text), text)
    if servers_in(data) is not None:
        return _configured(text, server_in(text, data, server_name))
    if isinstance(data, dict) and data.keys() & {"packages", "remotes"}:
        return Target(text, _published(text, data))
    return Target(text, server_of_a_dump(text), from_dump(data, text))


def _configured(file: str, entry: ServerEntry) -> Target:
    path = Path(file).absolute()
    workspace = path.parent.parent if path.parent.name in (".vscode", ".cursor") else path.parent

    def here(text: str) -> str:
        return WORKSPACE.sub(lambda _: str(workspace), text)

    server = {
        "name": entry.name,
        "command": here(entry.command),
        "args": [here(word) for word in entry.args],
        "env": {name: here(value) for name, value in entry.env.items()},
        "url": entry.url,
        "headers": entry.headers,
        "transport": "sse" if entry.url and entry.type == "sse" else "",
    }
    folder = workspace / here(entry.cwd)
    if not folder.is_dir():
        raise UsageError(f"In {file}, the `cwd` of `{entry.name}` is not a folder.")
    return Target(file, {key: value for key, value in server.items() if value}, folder=folder)


def _published(file: str, data: Json) -> Json:
    """The registry's `server.json`, which names packages and addresses but no command."""
    for package in objects_at(data, "packages"):
        runner = _RUNNERS.get(text_at(package, "registryType"))
        if runner and text_at(mapping_at(package, "transport"), "type") in ("stdio", ""):
            spec = "@".join(filter(None, (text_at(package, key) for key in ("identifier", "version"))))
            return {"command": runner[0], "args": [*runner[1:], spec]}
    for remote in objects_at(data, "remotes"):
        return {
            "url": text_at(remote, "url"),
            "transport": "sse" if text_at(remote, "type") == "sse" else None,
        }
    raise UsageError(f"{file} has no npm or PyPI package on stdio and no remote; give the command instead.")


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
    if options.settings.get("sealed"):
        options = replace(options, environ=_with_blanks(options, target))
    project, dump = _project(options, target), None
    if target and target.dump:
        dump = Dump(target.name, target.dump, partial(locate_in, Path(target.name), target.name))
    origin = _when_saved(dump.name) if dump else local_origin(project.checkout)
    folder = target.folder if target else None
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
        document = server_config(target.name, target.server)
    else:
        document = checkout.yaml(options.config or DEFAULT_CONFIG)
    server = target.server if target else mapping_at(document.data, "mcp_server")
    server = server | {key: mapping_at(server, key) | added for key, added in options.server.items() if added}
    return replace(document, data=document.data | {"mcp_server": server})


def _project(options: CheckOptions, target: Target | None) -> Project:
    project = load_project(Checkout(Path.cwd()), _document(options, target), options.environ, {})
    checks = ChecksConfig.model_validate(project.config.checks.model_dump() | options.settings)
    return project.with_settings(checks=checks)

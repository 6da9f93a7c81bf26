"""The Action's inputs, and the request that they make."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from mcpbr_action.cli.flags import parse_flags, read_config
from mcpbr_action.cli.run import request_from_flags, run
from mcpbr_action.cli.saved_runs import MergeOptions, merge, merge_options
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document
from mcpbr_action.config.project import VARIABLE, load_project
from mcpbr_action.config.server_line import typed_server
from mcpbr_action.gate.experiment import departures
from mcpbr_action.model.endpoints import endpoint_of
from mcpbr_action.model.providers import PROVIDERS
from mcpbr_action.record.store import MARKER
from mcpbr_action.run.request import RunRequest
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_LARGE_FILE_BYTES, read_text
from mcpbr_action.util.json_data import digest, scalars
from mcpbr_action.util.secrets import Redactor, credentials_in, has_secret_name
from mcpbr_action.util.text import one_line

MAX_TEMPLATE_BYTES = 200_000

_CREDENTIALS = (
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "ANTHROPIC_BASE_URL",
    "OPENAI_BASE_URL",
    "GITHUB_TOKEN",
)

# A hosted job is killed after 360, and has to set up before and upload after.
DEADLINE_MINUTES = 345
MERGED_FOLDER = "mcpbr-results/merged"

_FOR_A_URL = ("url", "headers", "transport")
_FOR_A_COMMAND = (
    "command",
    "args",
    "env",
    "build",
    "setup_command",
    "image",
    "dockerfile",
    "context",
    "network",
    "services",
)


def with_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` with the keys, the models' addresses and the token under their usual names."""
    given = {name: environ.get(f"INPUT_{name}", "").strip() for name in _CREDENTIALS}
    return {**environ, **{name: value for name, value in given.items() if value}}


@dataclass(frozen=True)
class Inputs:
    environ: Mapping[str, str]

    def __getitem__(self, name: str) -> str:
        return self.environ.get(f"INPUT_{name.upper().replace('-', '_')}", "").strip()

    def leg(self) -> str:
        """The `id`, which has to fit in an artifact's name and a comment's marker."""
        if not re.fullmatch(r"(?!.*--)[\w.+@-]{0,80}", self["id"]):
            raise UsageError("The input `id` may hold up to 80 letters, digits, `_.+@` and single hyphens.")
        return self["id"] or _leg_of(self._folder)

    @property
    def _folder(self) -> str:
        return os.path.relpath(Path(self._workspace, self["working-directory"]), self._workspace)

    @property
    def _workspace(self) -> Path:
        return Path(self.environ.get("GITHUB_WORKSPACE", ""))

    def checkout(self) -> Checkout:
        """Its folder need not exist yet: a job that only posts or merges has checked nothing out."""
        root = Checkout(self._workspace, confined=True).path(self._folder)
        return Checkout(root, confined=True, within=self._workspace)

    def as_flags(self) -> dict[str, str]:
        """The inputs that mean what a flag of the command does, under that flag's name in the code."""
        names = ("config", "budget", "output-dir", "fail-on", "shard")
        return {name.replace("-", "_"): self[name] for name in names if self[name]}

    def flags(self) -> dict[str, Any]:
        return parse_flags(run, self.extra_args(), self.as_flags())

    def extra_args(self) -> list[str]:
        try:
            return shlex.split(self.line("extra-args"))
        except ValueError as error:
            raise UsageError(f"Cannot split the input `extra-args`: {str(error).lower()}.") from None

    def line(self, name: str) -> str:
        """As in a shell, a backslash at the end of a line only continues it."""
        return re.sub(r"\\\r?\n", "", self[name])

    def suggests_a_fix(self) -> bool:
        if self["fix"] not in ("", "off", "suggest"):
            raise UsageError(
                f"The input `fix` must be `suggest` or `off`, and not `{one_line(self['fix'])}`."
            )
        return self["fix"] == "suggest"

    def template(self, checkout: Checkout) -> str | None:
        name = self["comment-template"]
        return (
            read_text(checkout.path(name), f"the comment template {name}", MAX_TEMPLATE_BYTES)
            if name
            else None
        )


def _leg_of(folder: str) -> str:
    """Each server of a repository has its own comment and reference, with no `id` given."""
    if folder == ".":
        return ""
    if re.fullmatch(r"(?!.*--)[\w/+@-]{1,80}", folder, re.ASCII):
        return folder.replace("/", ".")
    return f"{'.'.join(re.findall(r'[A-Za-z0-9_]+', folder))[-60:]}@{digest(folder)[:8]}"


def read_request(inputs: Inputs, checkout: Checkout, workflow: str) -> RunRequest:
    """Where an input and a flag in `extra-args` say the same thing, the flag counts."""
    if not checkout.root.is_dir():
        raise UsageError(
            f"The input `working-directory` names {one_line(inputs['working-directory'])}, which is no "
            "folder in the workspace; check the repository out first."
        )
    flags, document = inputs.flags(), None
    if inputs["server"] and flags["config"] is None:
        document = _server_alone(inputs.line("server"), checkout, workflow)
    elif inputs["server"]:
        document = with_server(read_config(checkout, flags["config"]), inputs.line("server"))
    request = request_from_flags(flags, inputs.environ, checkout, document)
    if inputs.suggests_a_fix() and request.shard:
        raise UsageError("`fix: suggest` needs all the scenarios in one job; leave out `fix` or `shard`.")
    if request.shard:
        # The verdict is the merge's. A shard fails only if running it again could help.
        minds_errors = request.fail_on is None or "error" in request.fail_on
        request = replace(request, fail_on=frozenset(["error"] if minds_errors else []))
    deadline = request.project.config.deadline_minutes or DEADLINE_MINUTES
    return replace(request, project=request.project.with_settings(deadline_minutes=deadline))


def read_merge_options(inputs: Inputs) -> MergeOptions:
    options = [each for each in merge.params if isinstance(each, click.Option)]
    command = click.Command("merge", params=[*options, click.Argument(["folders"], nargs=-1)])
    try:
        flags = parse_flags(command, inputs.extra_args(), {"output_dir": MERGED_FOLDER} | inputs.as_flags())
    except UsageError as error:
        raise UsageError(f"merge: {error}") from None
    if flags["folders"]:
        raise UsageError("The merge fetches the shards itself, so `extra-args` may hold only its flags.")
    return merge_options(flags, inputs.environ)


def with_server(document: Document, line: str) -> Document:
    """A config with the input `server` in place of its own command or address."""
    given, written = typed_server(line), document.data.get("mcp_server") or {}
    if not isinstance(written, dict):
        return document
    # A `url` beside a `command` is where that command listens, so it stays.
    dropped = _FOR_A_COMMAND if "url" in given else () if written.get("command") else _FOR_A_URL
    kept = {key: value for key, value in written.items() if key not in dropped}
    if "env" in given and isinstance(kept.get("env"), dict):
        given["env"] = kept["env"] | given["env"]
    return replace(document, data=document.data | {"mcp_server": kept | given})


def _server_alone(line: str, checkout: Checkout, workflow: str) -> Document:
    """With no config file, the workflow's `server:` line stands in for it, so annotations have a place."""
    data = {"mcp_server": typed_server(line), "benchmark": "none"}
    files = [checkout.path(file) for file in sorted(checkout.top.glob(".github/workflows/*.y*ml"))]
    for file in [file for file in files if file == checkout.top / workflow] or files:
        lines = read_text(file, file.name, MAX_LARGE_FILE_BYTES, errors="replace").split("\n")
        if found := [at for at, text in enumerate(lines) if text.lstrip().startswith("server:")]:
            own = min(found, key=lambda at: line not in lines[at])
            return Document(checkout.display(file), data, first_line=own + 1)
    # A URL needs no checkout, but the repository has the workflow all the same.
    return Document(workflow and checkout.display(checkout.top / workflow), data)


def run_folder(checkout: Checkout, given: str | Path) -> Path:
    """All of it is uploaded, so it must never take in other files, such as git's stored token."""
    folder = checkout.path(given)
    name = checkout.display(folder)
    # The upload step reads its path as patterns, one a line.
    if re.search(r"[*?\[\]\\]|[^\S ]|\s$", name):
        raise UsageError("The run folder's name may not hold `*?[]\\` or a line break; choose another.")
    if name == "." or (folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists()):
        raise UsageError(
            f"The run folder `{name}` holds other files, which would be uploaded; choose a new one."
        )
    return folder


def departures_of(request: RunRequest, inputs: Inputs) -> dict[str, object]:
    """All that the workflow adds to the committed config."""
    project, flags = request.project, inputs.flags()
    written = load_project(project.checkout, project.document, request.environ, {}).config
    given = {name[6:].lower(): value for name, value in inputs.environ.items() if name.startswith("INPUT_")}
    given.pop("extra_args", None)
    read = {found[1] for text in scalars(project.document.data) for found in VARIABLE.finditer(text)}
    values = {name: request.environ.get(name) for name in read if not has_secret_name(name)}
    provider = project.config.provider
    surroundings = {
        # A password that was renewed is no other experiment.
        "variables": {
            name: Redactor(credentials_in(value))(value) for name, value in values.items() if value
        },
        "anthropic_base_url": request.environ.get("ANTHROPIC_BASE_URL"),
        # It counts only where it is used, so that a server's own OPENAI_BASE_URL is no departure.
        "openai_base_url": None
        if PROVIDERS[provider].speaks_messages
        else endpoint_of(provider, request.environ).url,
    }
    return departures(written, project.config, given | flags | surroundings)

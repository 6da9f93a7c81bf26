"""What the step is asked to run, and where it may write."""

import re
from dataclasses import replace
from pathlib import Path

from mcpbr_action.action.inputs import Inputs
from mcpbr_action.action.server_input import WithServer
from mcpbr_action.cli.run import parse
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project, load_project
from mcpbr_action.core.options import RunOptions
from mcpbr_action.gate.experiment import is_same_experiment
from mcpbr_action.record.store import MARKER
from mcpbr_action.record.trial import ARMS
from mcpbr_action.util.errors import UsageError

# A hosted job is killed after 360, and has to set up before and upload after.
DEADLINE_MINUTES = 345


def read_request(inputs: Inputs, checkout: Checkout, workflow: str) -> tuple[Project, RunOptions]:
    source, arguments = checkout, inputs.run_arguments()
    if inputs["server"]:
        stand_in = None if inputs.names_a_config() else workflow
        source = WithServer(checkout.root, confined=True, server=inputs.line("server"), workflow=stand_in)
        if stand_in is not None:
            arguments.append(f"--config={stand_in}")
    project, options = parse(arguments, inputs.environ, source)
    deadline = project.config.deadline_minutes or DEADLINE_MINUTES
    config = project.config.model_copy(update={"deadline_minutes": deadline})
    if options.shard:
        # The verdict is the merge's. A shard fails only if running it again could help.
        minds_errors = options.fail_on is None or "error" in options.fail_on
        options = replace(options, fail_on=frozenset(["error"] if minds_errors else []))
    return replace(project, checkout=checkout, config=config), options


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


def is_narrowed(project: Project, options: RunOptions) -> bool:
    """Whether flags made this run measure something other than what the config says."""
    written = load_project(project.checkout, project.document, options.environ, {}).config
    return options.arms != ARMS or not is_same_experiment(written, project.config)

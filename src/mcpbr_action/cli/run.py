"""`mcpbr-action run`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli._gating import gate_options, gate_with, parse_fail_on
from mcpbr_action.core.errors import UsageError

if TYPE_CHECKING:
    from mcpbr_action.core.options import RunOptions
    from mcpbr_action.core.project import Checkout, Project


# A flag whose name is a config key overrides that key.
@click.command()
@click.option("-c", "--config", default="mcpbr.yaml", show_default=True, metavar="FILE", help="The config.")
@click.option("-m", "--model", help="opus, sonnet, haiku or an exact id.")
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to run.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Run this task. Repeatable.")
@click.option("--prompt", "agent_prompt", help="The prompt for both arms, with {problem_statement} in it.")
@click.option("--trials", type=int, help="Attempts at each task in each arm.")
@click.option("--budget", type=float, metavar="USD", help="The most that the run may spend.")
@click.option("-M", "--mcp-only", is_flag=True, help="Run only with the server.")
@click.option("-B", "--baseline-only", is_flag=True, help="Run only without the server.")
@click.option("--baseline-results", metavar="PATH", help="The reference: a run folder or a results file.")
@click.option("--fresh", is_flag=True, help="Call the model for every trial; use no recording.")
@gate_options
@click.option("--output-dir", metavar="DIR", help="The run folder.")
@click.option("-o", "--output", metavar="FILE", help="Also write results.json here.")
@click.option("-r", "--report", metavar="FILE", help="Also write summary.md here.")
@click.option("--output-junit", metavar="FILE", help="Also write junit.xml here.")
@click.option("-v", "--verbose", count=True, help="Print a line for each trial.")
def run(**flags: Any) -> int:
    """Run the tasks with and without the server, and compare with a reference."""
    from mcpbr_action.core.project import Checkout

    project, options = _interpret(flags, os.environ, Checkout(Path.cwd()))

    from mcpbr_action.pipeline import execute

    return execute(project, options).job_status(options.fail_on)


def parse(
    argv: list[str], environ: Mapping[str, str], checkout: "Checkout"
) -> tuple["Project", "RunOptions"]:
    """What `mcpbr-action run` would do with these flags."""
    try:
        flags = run.make_context("run", list(argv), help_option_names=[]).params
    except click.ClickException as error:
        raise UsageError(error.format_message()) from None
    return _interpret(flags, environ, checkout)


def _interpret(
    flags: Mapping[str, Any], environ: Mapping[str, str], checkout: "Checkout"
) -> tuple["Project", "RunOptions"]:
    from mcpbr_action import store
    from mcpbr_action.cli._origin import origin_of
    from mcpbr_action.core.config import Config
    from mcpbr_action.core.options import Reference, RunOptions
    from mcpbr_action.core.project import load_project
    from mcpbr_action.core.trial import ARMS

    if flags["mcp_only"] and flags["baseline_only"]:
        raise UsageError("Give --mcp-only or --baseline-only, not both.")
    overrides = {
        key: value for key, value in flags.items() if key in Config.model_fields and value not in (None, ())
    }
    if flags["task_ids"]:
        # A sample from the config must not drop a task that was asked for by name.
        overrides.setdefault("sample_size", None)
    project = load_project(checkout, checkout.yaml(flags["config"]), environ, overrides)
    gate = gate_with(project.config.gate, flags["regression_threshold"])
    project = replace(project, config=project.config.model_copy(update={"gate": gate}))
    copies = {
        store.RESULTS: flags["output"],
        store.SUMMARY: flags["report"],
        store.JUNIT: flags["output_junit"],
    }
    for target in filter(None, copies.values()):
        if checkout.path(target).is_dir():
            raise UsageError(f"{target} is a folder; name a file, or use --output-dir.")
    return project, RunOptions(
        environ=environ,
        origin=origin_of(checkout),
        arms=("mcp",) if flags["mcp_only"] else ("baseline",) if flags["baseline_only"] else ARMS,
        reference=Reference(checkout.path(flags["baseline_results"])) if flags["baseline_results"] else None,
        copies={name: checkout.path(target) for name, target in copies.items() if target},
        fresh=flags["fresh"],
        fail_on=parse_fail_on(flags["fail_on"]),
        verbose=bool(flags["verbose"]),
    )

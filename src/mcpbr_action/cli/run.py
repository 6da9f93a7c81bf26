"""`mcpbr-action run`."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.alerts.settings import Alerts
from mcpbr_action.cli.advice import McpbrAdvice
from mcpbr_action.cli.flags import (
    alert_options,
    base_from,
    base_options,
    config_option,
    configured_project,
    gate_options,
    gate_with,
    with_alert_flags,
)
from mcpbr_action.util.errors import UsageError

if TYPE_CHECKING:
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.config.documents import Document
    from mcpbr_action.run.request import RunRequest


@click.command(cls=McpbrAdvice)
@config_option
@click.option("-m", "--model", help="opus, sonnet, haiku or an exact id.")
@click.option("-p", "--provider", help="anthropic, bedrock, vertex, openai, gemini or openai-compatible.")
@click.option("--harness", "agent_harness", help="The agent: claude-code or builtin.")
@click.option("-b", "--benchmark", help="The suite that the tasks come from.")
@click.option("--level", "cybergym_level", type=int, help="How much help a CyberGym task gives, 0 to 3.")
@click.option("--no-prebuilt", is_flag=True, help="Never pull a benchmark's ready task image.")
@click.option("--filter-category", multiple=True, metavar="NAME", help="Run this category. Repeatable.")
@click.option("--random-seed", type=int, help="Chooses another sample.")
@click.option("-n", "--sample", "sample_size", type=int, help="How many tasks to run.")
@click.option("-t", "--task", "task_ids", multiple=True, metavar="ID", help="Run this task. Repeatable.")
@click.option("--prompt", "agent_prompt", help="The prompt for both arms, with {problem_statement} in it.")
@click.option("--trials", type=int, help="Attempts at each task in each arm.")
@click.option("--budget", type=float, metavar="USD", help="The most that the run may spend.")
@click.option("-M", "--mcp-only", is_flag=True, help="Run only with the server.")
@click.option("-B", "--baseline-only", is_flag=True, help="Run only without the server.")
@click.option("--baseline-results", metavar="PATH", help="The reference: a run folder or a results file.")
@base_options
@click.option("--fresh", is_flag=True, help="Call the model for every trial; use no recording.")
@click.option("--resume", is_flag=True, help="Do only what the run in --output-dir is missing.")
@click.option("--shard", metavar="I/N", help="Run the I-th of N parts of the tasks, for `merge`.")
@click.option("--deadline", "deadline_minutes", type=float, metavar="MINUTES", help="End cleanly by then.")
@gate_options
@click.option("--output-dir", metavar="DIR", help="The run folder.")
@click.option("-o", "--output", metavar="FILE", help="Also write results.json here.")
@click.option("-r", "--report", "--output-markdown", metavar="FILE", help="Also write summary.md here.")
@click.option("--output-junit", metavar="FILE", help="Also write junit.xml here.")
@click.option("--output-html", metavar="FILE", help="Also write report.html here.")
@click.option("-l", "--log-file", metavar="FILE", help="Also write all transcripts here, as JSON lines.")
@click.option("--log-dir", metavar="DIR", help="Also write each trial's transcript here.")
@alert_options
@click.option("-v", "--verbose", count=True, help="Print a line for each trial.")
def run(**flags: Any) -> int:
    """Run the tasks with and without the server. With a reference, gate on it."""
    from mcpbr_action.config.checkout import Checkout

    request = request_from_flags(flags, os.environ, Checkout(Path.cwd()))

    from mcpbr_action.run.terminal import run_in_terminal

    return run_in_terminal(request).job_status(request.fail_on)


def request_from_flags(
    flags: Mapping[str, Any],
    environ: Mapping[str, str],
    checkout: "Checkout",
    document: "Document | None" = None,
) -> "RunRequest":
    """`document` takes the place of the file that --config names."""
    from mcpbr_action.gate.verdict import parse_fail_on
    from mcpbr_action.record import store
    from mcpbr_action.record.trial import ARMS
    from mcpbr_action.run.request import ReferenceFile, RunRequest, local_origin

    if flags["mcp_only"] and flags["baseline_only"]:
        raise UsageError("Give --mcp-only or --baseline-only, not both.")
    for name in ("baseline_results", "shard"):
        # An unset shell variable would otherwise turn the gate off, or run every task on every runner.
        if flags[name] == "":
            raise UsageError(f"--{name.replace('_', '-')} is empty; give it a value, or leave it out.")
    environ = with_alert_flags(flags, environ)
    project = configured_project(flags, environ, checkout, document)
    if flags["resume"] and "output_dir" not in project.config.model_fields_set:
        raise UsageError("--resume needs --output-dir, to say which run goes on.")
    gate = gate_with(project.config.gate, flags["regression_threshold"])
    project = project.with_settings(gate=gate)
    copies = {
        store.RESULTS: flags["output"],
        store.SUMMARY: flags["report"],
        store.JUNIT: flags["output_junit"],
        store.REPORT: flags["output_html"],
    }
    for target in filter(None, [*copies.values(), flags["log_file"]]):
        if checkout.path(target).is_dir():
            raise UsageError(f"{target} is a folder; name a file, or use --output-dir.")
    if flags["log_dir"] and checkout.path(flags["log_dir"]).is_file():
        raise UsageError(f"{flags['log_dir']} is a file; --log-dir must name a folder.")
    return RunRequest(
        project=project,
        environ=environ,
        origin=local_origin(checkout),
        arms=("mcp",) if flags["mcp_only"] else ("baseline",) if flags["baseline_only"] else ARMS,
        reference=ReferenceFile(checkout.path(flags["baseline_results"]))
        if flags["baseline_results"]
        else None,
        base=base_from(flags, checkout),
        accept=flags["accept"],
        copies={name: checkout.path(target) for name, target in copies.items() if target},
        fresh=flags["fresh"],
        shard=_shard(flags["shard"]) if flags["shard"] else None,
        resume="yes" if flags["resume"] else "no",
        fail_on=parse_fail_on(flags["fail_on"]),
        verbose=bool(flags["verbose"]),
        log_file=checkout.path(flags["log_file"]) if flags["log_file"] else None,
        log_dir=checkout.path(flags["log_dir"]) if flags["log_dir"] else None,
        alerts=Alerts.of(environ),
    )


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r" *(\d{1,3}) */ *(\d{1,3}) *", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise UsageError(f"The shard must be I/N with I from 1 to N, such as 2/3, and not `{text}`.")
    return int(found[1]), int(found[2])

"""`mcpbr-action fix`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli.flags import config_option, configured_project
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.text import loggable

if TYPE_CHECKING:
    from mcpbr_action.fix.flow import Fix, FixRequest


@click.command()
@config_option
@click.option("--tool", metavar="NAME", help="Reword this tool. By default, the one that fails most.")
@click.option("--from", "failures", metavar="RUN", help="Take the failures from this run folder.")
@click.option("--candidates", type=click.IntRange(1, 10), metavar="N", help="Wordings to try.  [default: 3]")
@click.option("--trials", type=int, help="Attempts at each scenario with each wording.  [default: 3]")
@click.option("-m", "--model", help="The agent's model.")
@click.option("--proposer", metavar="MODEL", help="The model that writes. By default, the agent's.")
@click.option("--budget", type=float, metavar="USD", help="The most that it may spend.")
@click.option("--apply", is_flag=True, help="Write a proven wording into the source.")
@click.option("--pr", is_flag=True, help="Open a pull request with a proven wording and its evidence.")
@click.option("--unproven", is_flag=True, help="Let --apply and --pr take a wording that is not proven.")
@click.option("--saved", metavar="DIR", help="Use the result of an earlier `fix`, and spend nothing.")
@click.option("--output-dir", metavar="DIR", help="Keep the result and the transcripts here.")
@click.option("-v", "--verbose", is_flag=True, help="Print a line for each trial.")
def fix(**flags: Any) -> int:
    """Propose a better description, and test it.

    The test is on scenarios that its writer never saw.
    """
    request = _request(flags)
    project = request.run.project
    try:
        return _perform(request, as_pull_request=flags["pr"])
    except McpbrError as error:
        raise type(error)(project.redact(str(error)), project.redact(error.log)) from None


def _request(flags: dict[str, Any]) -> "FixRequest":
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.fix.flow import FixRequest
    from mcpbr_action.run.request import RunRequest, local_origin

    if flags["apply"] and flags["pr"]:
        raise UsageError("Give --apply or --pr, not both.")
    if flags["unproven"] and not (flags["apply"] or flags["pr"]):
        raise UsageError("--unproven goes with --apply or --pr.")
    named = {"--tool": "tool", "--from": "failures", "--proposer": "proposer", "--saved": "saved"}
    if empty := [flag for flag, name in named.items() if flags[name] == ""]:
        raise UsageError(f"{empty[0]} is empty; give it a value, or leave it out.")
    measuring = ("tool", "failures", "candidates", "trials", "model", "proposer")
    if flags["saved"] and any(flags[name] is not None for name in measuring):
        raise UsageError("--saved measures nothing again, so it goes only with --apply, --pr and --unproven.")
    checkout = Checkout(Path.cwd())
    project = configured_project(flags | {"task_ids": ()}, os.environ, checkout)
    return FixRequest(
        RunRequest(project, os.environ, local_origin(checkout), verbose=flags["verbose"]),
        tool=flags["tool"],
        proposer=flags["proposer"],
        patch="apply" if flags["apply"] else "check" if flags["pr"] else "show",
        unproven=flags["unproven"],
        failures=flags["failures"] and checkout.path(flags["failures"]),
        saved=flags["saved"] and checkout.path(flags["saved"]),
        **{name: flags[name] for name in ("candidates", "trials") if flags[name]},
    )


def _perform(request: "FixRequest", *, as_pull_request: bool) -> int:
    from mcpbr_action.fix.flow import perform_fix
    from mcpbr_action.fix.views import console_text
    from mcpbr_action.run.progress import open_progress
    from mcpbr_action.util.concurrency import run_with_signals

    project, destination = request.run.project, None

    def say(text: str) -> None:
        click.echo(loggable(project.redact(text)))

    if as_pull_request:
        from mcpbr_action.fix import pull_request

        destination = pull_request.find_destination(project, request.run.environ)
    with open_progress(request.run.environ, project.redact, verbose=request.run.verbose) as progress:
        found = run_with_signals(lambda interruption: perform_fix(request, progress, interruption))
    if found.interrupted and not (found.result.stopped or found.result.tool):
        raise click.Abort
    say(f"\n{console_text(found)}\n\n{_next_step(request, found)}".rstrip())
    if destination and found.checked:
        say(f"Pull request: {pull_request.open_for(found, project, destination)}")
    return _exit_status(request, found)


def _next_step(request: "FixRequest", found: "Fix") -> str:
    folder = request.run.project.checkout.display(request.saved or request.folder)
    lines = [f"Results: {folder}"]
    if found.checked and request.patch == "apply":
        lines.append(
            f"Applied to {', '.join(each.path for each in found.changes)}. The server lists the new text."
        )
    elif request.patch != "show" and not (found.checked or found.still_patched):
        lines.append("The source is as it was.")
    if found.changes and not (found.checked or found.no_patch):
        command = f"mcpbr-action fix --saved {shlex.quote(folder)} --apply"
        proven = found.result.verdict == "proven"
        lines.append(f"To take it: {command}" if proven else f"To take it all the same: {command} --unproven")
    return "\n".join(lines)


def _exit_status(request: "FixRequest", found: "Fix") -> int:
    result = found.result
    if found.interrupted:
        return 130
    if found.checked or (result.verdict == "proven" and request.patch == "show"):
        return 0
    stopped = result.stopped and not request.saved
    return 3 if stopped or isinstance(found.no_patch, InfraError) else int(bool(result.tool))

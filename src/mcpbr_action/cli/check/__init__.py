"""`mcpbr-action check`."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli.advice import QuotingAdvice
from mcpbr_action.cli.flags import base_from, base_options
from mcpbr_action.record.clients import CLIENTS
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import write_file
from mcpbr_action.util.text import loggable, loggable_json

if TYPE_CHECKING:
    from mcpbr_action.checks.judging import Dump
    from mcpbr_action.checks.observations import Observations
    from mcpbr_action.record.run import Run
    from mcpbr_action.run.request import RunRequest

_SETTINGS = (
    "fail_under",
    "sealed",
    "all",
    "allow_writes",
    "reliability",
    "snapshot",
    "sarif",
    "model",
    "clients",
)
_CLIENT = click.Choice(CLIENTS, case_sensitive=False)


@click.command(cls=QuotingAdvice)
@click.argument("target", required=False)
@click.option(
    "-c", "--config", metavar="FILE", help="Take `checks`, and with no TARGET the server, from here."
)
@click.option("--server", metavar="NAME", help="Which server of an mcp.json.")
@click.option("--env", multiple=True, metavar="NAME[=VALUE]", help="A variable for the server. Repeatable.")
@click.option("--header", multiple=True, metavar="'NAME: VALUE'", help="For a URL. Repeatable.")
@click.option("--sign-in", is_flag=True, help="For a URL with OAuth: sign in first, in your browser.")
@click.option(
    "--fail-under",
    type=click.Choice(list("ABCDF"), case_sensitive=False),
    help="The worst grade that passes.",
)
@click.option(
    "--client",
    "clients",
    type=_CLIENT,
    multiple=True,
    metavar="ID",
    help="Check for this client only. Repeatable.",
)
@click.option(
    "--seen-by", type=_CLIENT, metavar="ID", help="Print the tools as this client's model sees them."
)
@click.option("--tool", metavar="NAME", help="With --seen-by, only this tool.")
@click.option("--sealed", is_flag=True, help="Call every tool, in a container with no way out.")
@click.option("--all", is_flag=True, help="Also put load on a remote server.")
@click.option("--allow-writes", is_flag=True, help="Also call tools that may write or reach the network.")
@click.option("--reliability", type=click.IntRange(1, 20), metavar="K", help="Probe K times, for pass^k.")
@click.option(
    "-m",
    "--model",
    multiple=True,
    help="Also ask this model, or several, to choose among the tools. It costs money.",
)
@click.option("--sarif", multiple=True, metavar="FILE", help="Another scanner's results, to fold in.")
@click.option("--baseline-results", metavar="PATH", help="A reference run; only new findings then fail.")
@base_options
@click.option("--snapshot", metavar="FILE", help="Fail on breaking changes against this snapshot.")
@click.option("--write-snapshot", metavar="FILE", help="Save the tools as a snapshot.")
@click.option("--json", "as_json", is_flag=True, help="Print the run's record.")
@click.option("-o", "--output", metavar="FILE", help="Also write the record here.")
@click.option("-r", "--report", metavar="FILE", help="Also write Markdown here.")
@click.option("--output-sarif", metavar="FILE", help="Also write SARIF here.")
@click.option("--output-junit", metavar="FILE", help="Also write JUnit XML here.")
def check(**flags: Any) -> int:
    """Grade a server, with no model, key or Docker.

    TARGET is a command in quotes, a URL, an mcp.json or a saved `tools/list` reply. By default it is
    the server in mcpbr.yaml. A command runs on this machine, unless it is sealed or the config
    gives it a container.
    """
    from mcpbr_action.checks.dumps import snapshot_of
    from mcpbr_action.cli.check.request import CheckOptions, check_request
    from mcpbr_action.run.request import ReferenceFile

    if flags["tool"] is not None and not flags["seen_by"]:
        raise UsageError("--tool goes with --seen-by, which names a client.")
    settings = {key: flags[key] for key in _SETTINGS if flags[key]}
    options = CheckOptions(
        target=flags["target"],
        environ=os.environ,
        config=flags["config"],
        server_name=flags["server"],
        server={"env": _variables(flags["env"]), "headers": _headers(flags["header"])},
        settings=settings | ({"snapshot": None} if flags["write_snapshot"] else {}),
        reference=ReferenceFile(Path(flags["baseline_results"])) if flags["baseline_results"] else None,
    )
    request, dump = check_request(options)
    if dump and flags["against"] is not None:
        raise UsageError("--against needs a server to start; compare a saved list with --snapshot.")
    request = replace(request, base=base_from(flags, request.project.checkout), accept=flags["accept"])
    run, seen = _checked(request, dump, sign_in=flags["sign_in"])
    if not (seen and flags["seen_by"]):
        click.echo(_record(run) if flags["as_json"] else _summary(run))
    if seen and flags["write_snapshot"]:
        write_file(flags["write_snapshot"], snapshot_of(seen).encode())
    _write_views(run, flags)
    if seen and flags["seen_by"]:
        from mcpbr_action.cli.check.seen_by import seen_by

        click.echo(seen_by(flags["seen_by"], seen, flags["tool"], as_json=flags["as_json"]))
        for problem in run.problems:
            _say(f"{problem.verdict.upper()}: {problem.title}")
    return run.exit_code


def _checked(
    request: "RunRequest", dump: "Dump | None", *, sign_in: bool
) -> "tuple[Run, Observations | None]":
    # Starting an event loop would take longer than the checks of a small dump do.
    if dump and not (request.project.config.checks.model or sign_in):
        from mcpbr_action.run.dump_only import check_dump

        return check_dump(request, dump)
    from mcpbr_action.cli.check.sign_in import signing_in
    from mcpbr_action.cli.signals import run_until_signalled
    from mcpbr_action.run.checks_only import check_only

    return run_until_signalled(
        lambda: signing_in(request, lambda: check_only(request, dump, _say), first=sign_in)
    )


def _summary(run: "Run") -> str:
    from mcpbr_action.report.console import check_summary

    return check_summary(run)


def _say(line: str) -> None:
    click.echo(loggable(line), err=True)


def _variables(given: Iterable[str]) -> dict[str, str]:
    """A bare name passes this process's value on."""
    parts = (each.partition("=") for each in given)
    return {name: value if equals else f"${{{name}}}" for name, equals, value in parts}


def _headers(given: Iterable[str]) -> dict[str, str]:
    parts = [each.partition(":") for each in given]
    if not all(name.strip() and colon for name, colon, _ in parts):
        raise UsageError("Write --header as 'Name: value'.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _record(run: "Run") -> str:
    return loggable_json(run.model_dump_json(indent=1))


def _write_views(run: "Run", flags: Mapping[str, Any]) -> None:
    if flags["output"]:
        write_file(flags["output"], _record(run).encode())
    if flags["output_sarif"]:
        from mcpbr_action.report.sarif import sarif_json

        write_file(flags["output_sarif"], sarif_json(run))
    if flags["output_junit"]:
        from mcpbr_action.report.junit import junit_xml

        write_file(flags["output_junit"], junit_xml(run))
    if flags["report"]:
        from mcpbr_action.report.markdown import render_summary

        write_file(flags["report"], render_summary(run).encode())

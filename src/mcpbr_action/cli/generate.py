"""`mcpbr-action generate`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcpbr_action.cli.flags import base_from, config_option, configured_project
from mcpbr_action.util.errors import McpbrError, UsageError
from mcpbr_action.util.text import loggable, plural

if TYPE_CHECKING:
    from mcpbr_action.generate.packs import Packs

_WITH_A_SERVER = ("tool", "changed", "against", "calls", "live")


@click.command()
@config_option
@click.option("-m", "--model", help="The model that explores, drafts and is tried.")
@click.option("--budget", type=float, metavar="USD", help="The most that it may spend.")
@click.option(
    "-o", "--output", metavar="FILE", help="The new pack.  [default: generated.yaml, by your packs]"
)
@click.option("--output-dir", metavar="DIR", help="Keep the trials, and the drafts that are not kept, here.")
@click.option("--tool", multiple=True, metavar="NAME", help="Cover this tool. Repeatable.")
@click.option("--changed", is_flag=True, help="Cover the tools that this branch touches.")
@click.option("--against", metavar="REF", help="For --changed: the git revision before the change.")
@click.option(
    "--per-tool",
    type=click.IntRange(1, 6),
    default=1,
    show_default=True,
    help="Scenarios to keep for each tool.",
)
@click.option(
    "--trials",
    "passes",
    type=click.IntRange(1, 20),
    default=2,
    show_default=True,
    help="Fresh trials that each must pass.",
)
@click.option("--like", metavar="PACK", help="Start from this pack's files, commands and variables.")
@click.option("--live", is_flag=True, help="Read from the real service, in place of its recordings.")
@click.option("--calls", is_flag=True, help="Write `calls` and use no model, as it does with no key.")
@click.option("--from-trial", metavar="DIR", help="Turn a saved trial into a scenario.")
@click.option("--import", "questions", metavar="FILE", help="Import mcp-builder's questions and answers.")
def generate(**flags: Any) -> int:
    """Write a pack of proven scenarios for the tools that have none."""
    from mcpbr_action.config.checkout import Checkout
    from mcpbr_action.generate.packs import read_packs

    _require_one_source(flags)
    project = configured_project(flags | {"task_ids": ()}, os.environ, Checkout(Path.cwd()))
    packs = read_packs(project, flags["output"])
    try:
        if flags["from_trial"] is not None:
            status, lines = 0, _from_trial(packs, flags)
        elif flags["questions"] is not None:
            status, lines = 0, _from_questions(packs, flags)
        else:
            status, lines = _from_the_server(packs, flags)
    except McpbrError as error:
        error.args, error.log = (project.redact(str(error)),), project.redact(error.log)
        raise
    click.echo(loggable(project.redact("\n".join(lines))))
    return status


def _require_one_source(flags: dict[str, Any]) -> None:
    files = [
        flag
        for flag, key in (("--from-trial", "from_trial"), ("--import", "questions"))
        if flags[key] is not None
    ]
    given = [*files, *(f"--{key}" for key in _WITH_A_SERVER if flags[key])]
    if files and len(given) > 1:
        raise UsageError(f"{given[0]} does not go with {given[1]}; leave one out.")


def _from_trial(packs: "Packs", flags: dict[str, Any]) -> list[str]:
    from mcpbr_action.generate.from_trial import HEADING, from_trial

    folder = packs.project.checkout.path(flags["from_trial"])
    return packs.save(HEADING, from_trial(packs, folder, flags["like"]))


def _from_questions(packs: "Packs", flags: dict[str, Any]) -> list[str]:
    from mcpbr_action.generate.from_questions import from_questions

    path = packs.project.checkout.path(flags["questions"])
    if not (scenarios := from_questions(packs, path, flags["questions"])):
        return ["The packs have all of these questions already, so there is nothing to write."]
    heading = [f"Imported from {path.name} by `mcpbr-action generate`. They have not been tried."]
    pack = packs.fixture(flags["like"]) | {"scenarios": scenarios}
    return [f"Imported {plural(len(scenarios), 'question')}.", *packs.save(heading, pack)]


def _from_the_server(packs: "Packs", flags: dict[str, Any]) -> tuple[int, list[str]]:
    from mcpbr_action.generate.flow import Generation, Wishes
    from mcpbr_action.run.base.revision import where_the_branch_began
    from mcpbr_action.run.progress import Progress
    from mcpbr_action.run.request import RunRequest, local_origin
    from mcpbr_action.util.concurrency import run_with_signals

    project, checkout = packs.project, packs.project.checkout
    base = base_from(flags, checkout)
    if flags["changed"] and not base:
        base = where_the_branch_began(checkout, os.environ.get("GITHUB_BASE_REF"))
    request = RunRequest(project, os.environ, local_origin(checkout), base=base)
    as_named = {key: flags[key] for key in ("per_tool", "like", "live", "calls")}
    wishes = Wishes(tools=flags["tool"], trials=flags["passes"], **as_named)
    generation = Generation(request, wishes, packs, Progress(project.redact).say)
    return run_with_signals(generation.perform), generation.lines

"""The tools that a change touches: in their definitions, in what they do, or in their part of the source."""

import contextlib
import difflib
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from mcpbr_action.checks.source_lines import locate
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.server_info import Tool
from mcpbr_action.run.base.control import Base
from mcpbr_action.run.engine_and_server import start_and_check
from mcpbr_action.run.metadata import run_of_the_checks
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.task import Suite
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_text


async def changed_tools(
    request: RunRequest,
    gateway: Gateway,
    engine: Engine,
    server: Server,
    suite: Suite,
    say: Callable[[str], None],
) -> set[str]:
    """Raises UsageError if the base cannot be asked, since every tool would then look new."""
    run, project, task = run_of_the_checks(request), request.project, suite.tasks[0]
    # Only a sweep shows behaviour, and only a server in a container gets one.
    sweeping = server.container_host is not None and project.config.checks.sealed is not False
    async with contextlib.AsyncExitStack() as cleanup:
        base = Base(request, run, None, gateway, engine, suite, task, say, cleanup)
        async with base.asked_about_the_start(checking=sweeping):
            await start_and_check(run, None, project, gateway, engine, server, task, checking=sweeping)
        await base.server()
    assert run.base and run.server
    if stop := run.base.stopped_by:
        raise UsageError(f"--changed needs the base, which could not be asked. {stop.detail}", stop.log)
    before: Sequence[Tool] = run.base.server.tools if run.base.server else []
    redefined = {tool.name for tool in run.server.tools if tool not in before}
    behaving = {change.tool for change in conclude(run, None, 0.0).behaviour_changes}
    edited = await anyio.to_thread.run_sync(_edited, request, {tool.name for tool in run.server.tools})
    return redefined | behaving | edited


def _edited(request: RunRequest, tools: Collection[str]) -> set[str]:
    """A tool's part of a file runs from the line that defines it to the next tool's."""
    assert request.base
    checkout, found = request.project.checkout, set()
    places = locate(checkout.path("."), tools, request.project.config.mcp_server.args)
    with TemporaryDirectory(prefix="mcpbr-base-") as scratch:
        request.base.unpack(Path(scratch))
        earlier = checkout.moved_to(Path(scratch)).root
        for name in {place.path for place in places.values()}:
            old, new = _lines(earlier / name), _lines(checkout.path(name))
            starts = sorted((_top(new, at.line), tool) for tool, at in places.items() if at.path == name)
            for line in _edited_lines(old, new):
                found.update([tool for start, tool in starts if start <= line][-1:])
    return found


def _lines(path: Path) -> list[str]:
    return read_text(path, path.name, errors="replace").split("\n") if path.is_file() else []


def _top(lines: Sequence[str], line: int) -> int:
    """The decorators and comments just above a definition are its own."""
    while 1 < line <= len(lines) and lines[line - 2].lstrip().startswith(("@", "#", "//", "/*", "*")):
        line -= 1
    return line


def _edited_lines(old: Sequence[str], new: Sequence[str]) -> Iterator[int]:
    """In `new`. A removal counts for the line above it."""
    for kind, _, _, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind == "delete":
            yield first
        elif kind != "equal":
            yield from (index + 1 for index in range(first, last) if new[index].strip())

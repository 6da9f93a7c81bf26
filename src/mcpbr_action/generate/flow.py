"""`generate` with the server running, step by step. However it ends, what has been proven is written."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import anyio

from mcpbr_action.agents.builtin import BuiltinAgent
from mcpbr_action.config.server import LIVE, ServerConfig
from mcpbr_action.generate import drafting
from mcpbr_action.generate.changed import changed_tools
from mcpbr_action.generate.from_model import ScenarioWriter
from mcpbr_action.generate.from_sweep import write_calls
from mcpbr_action.generate.outcome import Outcome, Tried
from mcpbr_action.generate.packs import Packs, unused_folder, write_new
from mcpbr_action.generate.permission import GuardedServer, permission, with_plain_checks
from mcpbr_action.generate.workbench import Workbench, load
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.model.tools import offered
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.store import RunFolder
from mcpbr_action.report.wording import money
from mcpbr_action.run.engine_and_server import handshake, open_engine_and_server
from mcpbr_action.run.metadata import run_of_the_checks
from mcpbr_action.run.request import RunRequest
from mcpbr_action.run.trial import TrialSetup
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.task import Suite
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import BudgetSpent, McpbrError, ServerFault, UsageError, own_fault
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line, plural
from mcpbr_action.util.validation import suggest

SET_APART = "set-apart.yaml"
DROPPED = "dropped.txt"
_MOST_NOTES = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Wishes:
    tools: Sequence[str] = ()
    """By default those that the change touches if the request has a base, and else those with no test."""
    per_tool: int = 1
    trials: int = 2
    like: str | None = None
    live: bool = False
    calls: bool = False


@dataclass
class Generation:
    request: RunRequest
    wishes: Wishes
    packs: Packs
    say: Callable[[str], None]
    lines: list[str] = field(default_factory=list)
    """The summary."""

    async def perform(self, interruption: anyio.CancelScope) -> int:
        """Returns the exit status. What it raises, it raises before any draft is paid for."""
        self._settle_the_project()
        project, bench = self.request.project, None
        async with contextlib.AsyncExitStack() as cleanup:
            gateway = Gateway(project.config, self.request.environ, self.say)
            cleanup.push_async_callback(gateway.aclose)
            outcome = Outcome("scenario" if gateway.has_key and not self.wishes.calls else "call")
            if not (gateway.has_key or self.wishes.calls):
                self.say("There is no model key, so this writes `calls`, which need none.")
            status = 130
            with interruption:
                bench, server, suite = await cleanup.enter_async_context(self._workbench(gateway))
                outcome.wanted = await self._wanted(bench, server, suite, outcome)
                outcome.withheld = [name for name in outcome.wanted if not bench.may_call(name)]
                status = await self._fill(bench, server, outcome)
            if bench:
                self._write(bench, outcome)
        return status or int(bool(outcome.wanted) and not outcome.having("kept"))

    def _settle_the_project(self) -> None:
        project = with_plain_checks(self.request.project)
        server = project.config.mcp_server
        if self.wishes.live and not server.recordings:
            raise UsageError(
                "--live is for a server whose `upstream` is a folder of recordings; leave it out."
            )
        if self.wishes.live:
            project = project.with_settings(mcp_server=server.model_copy(update={"upstream": LIVE}))
        elif server.recordings:
            raise project.document.error(
                ["mcp_server", "upstream"],
                "no recording can answer a new scenario; pass --live to read from the real service, "
                "and run `record` afterwards.",
            )
        self.request = replace(self.request, project=project)

    @contextlib.asynccontextmanager
    async def _workbench(self, gateway: Gateway) -> AsyncIterator[tuple[Workbench, Server, Suite]]:
        request, project = self.request, self.request.project
        # Under --live, what may be borrowed is not what the config's own `upstream` allows.
        fixture = replace(self.packs, project=project).fixture(self.wishes.like)
        folder = RunFolder(unused_folder(request.folder), project.redact)
        with locked(folder.path):
            folder.claim(replace=True)
            start = {"id": "start", "prompt": "Start.", "rubric": [{"max_calls": 0}]}
            suite = await load(project, folder, "start", fixture | {"scenarios": [start]})
            suite = replace(suite, answers=[*suite.answers, *self.packs.by_file, folder.path])
            async with open_engine_and_server(request, suite, self.say) as (engine, server):
                self.say("Building and starting the server.")
                try:
                    tools = (await handshake(server, engine, suite.tasks[0])).tools
                except ServerFault as fault:
                    if not _gets_an_empty_folder(server.config, fixture):
                        raise
                    advice = (
                        "If it needs something in `{workdir}`, give --like a file with `files` or `setup`."
                    )
                    raise ServerFault(f"{fault} {advice}", fault.log) from None
                may_call = permission(tools, server.config)
                guarded = GuardedServer(server, may_call)
                setup = TrialSetup(
                    project.config, engine, guarded, lambda _: BuiltinAgent(), gateway, project.redact
                )
                bench = Workbench(project, setup, folder, request.origin, tools, may_call, fixture, [suite])
                yield bench, server, suite

    async def _wanted(self, bench: Workbench, server: Server, suite: Suite, outcome: Outcome) -> list[str]:
        names = list(dict.fromkeys(tool.name for tool in bench.tools))
        if unknown := [name for name in self.wishes.tools if name not in names]:
            raise UsageError(f"The server has no tool `{one_line(unknown[0])}`. {suggest(unknown[0], names)}")
        chosen = set(self.wishes.tools)
        if self.request.base:
            setup = bench.setup
            chosen |= await changed_tools(self.request, setup.gateway, setup.engine, server, suite, self.say)
        elif not chosen:
            called = {call.tool for call in self.packs.calls}
            tested = self.packs.in_scenarios(names) if outcome.noun == "scenario" else called
            chosen = set(names) - tested
        return [name for name in names if name in chosen]

    async def _fill(self, bench: Workbench, server: Server, outcome: Outcome) -> int:
        """Not 0 if it was stopped."""
        by_name = {tool.name: tool for tool in bench.tools}
        if not (tools := [by_name[name] for name in outcome.wanted if bench.may_call(name)]):
            return 0
        if outcome.noun == "scenario":
            shown = offered(server.config.name, bench.tools)
            await bench.setup.gateway.check([tool.definition(name) for name, tool in shown.items()])
        try:
            await (
                self._scenarios(bench, tools, outcome)
                if outcome.noun == "scenario"
                else self._calls(bench, server, tools, outcome)
            )
        except Exception as caught:
            error = caught if isinstance(caught, McpbrError) else own_fault(caught)
            cause = (
                "The budget is spent." if isinstance(error, BudgetSpent) else f"{error}\n{error.log}".strip()
            )
            self.lines += [f"Stopped early. {cause}", "Run it again to go on with the tools that are left."]
            return 2 if isinstance(error, UsageError) else 3
        return 0

    async def _scenarios(self, bench: Workbench, tools: Sequence[Tool], outcome: Outcome) -> None:
        config, wishes = bench.project.config, self.wishes
        self.say(
            f"Writing scenarios for {plural(len(tools), 'tool')} with {bench.setup.gateway.tariff.model}, "
            f"for {money(config.budget)} at most."
        )
        needs_files = _gets_an_empty_folder(config.mcp_server, bench.fixture)
        if needs_files and (files := await drafting.sample_files(bench)):
            bench.fixture = bench.fixture | {"files": files}
        writer = ScenarioWriter(
            bench, self.packs, outcome, partial(self._note, outcome), wishes.per_tool, wishes.trials
        )
        is_general = not (wishes.tools or self.request.base)
        lacks_restraint = is_general and not any(check.max_calls == 0 for check in self.packs.checks)
        await self._each(bench, writer.cover, [*tools, *[None] * lacks_restraint])

    async def _calls(self, bench: Workbench, server: Server, tools: Sequence[Tool], outcome: Outcome) -> None:
        self.say("Calling the tools, to find arguments that work.")
        await write_calls(bench, server, self.packs, tools, partial(self._note, outcome))

    async def _each(
        self, bench: Workbench, work: Callable[[Item], Awaitable[None]], items: Sequence[Item]
    ) -> None:
        """A few at a time and each to its end, so that a small budget buys some whole scenarios."""
        waiting, done = iter(items), 0

        async def worker() -> None:
            nonlocal done
            for item in waiting:
                await work(item)
                done += 1
                spent = bench.setup.gateway.budget.spent
                self.say(f"{done} of {len(items)} done{f', for {money(spent)}' if spent else ''}.")

        at_once = 1 if bench.fixture.get("serial") else bench.project.config.max_concurrent
        async with plain_task_group() as workers:
            for _ in range(at_once or (await bench.setup.engine.machine()).concurrency):
                workers.start_soon(worker)

    def _note(self, outcome: Outcome, tried: Tried) -> None:
        outcome.tried.append(tried)
        self.say(f"{tried.entry['id']}: {tried.fate}")

    def _write(self, bench: Workbench, outcome: Outcome) -> None:
        if not outcome.wanted:
            nothing = (
                "The change touches no tool" if self.request.base else f"Every tool has a {outcome.noun}"
            )
            self.lines.append(f"{nothing}, so there is nothing to write. --tool names one all the same.")
            return
        self.lines += outcome.lines()
        gateway, display, kept = bench.setup.gateway, bench.project.checkout.display, outcome.having("kept")
        if bench.model_calls:
            each = f", {bench.model_calls / len(kept):.1f} for each scenario kept" if kept else ""
            cost = "an unknown price" if gateway.spent is None else money(gateway.spent)
            self.lines += [
                f"Made {plural(bench.model_calls, 'model call')}{each}, for {cost}.",
                *gateway.budget.notes(),
            ]
        # The pack first: it is what was paid for.
        if kept:
            pack = bench.fixture | {f"{outcome.noun}s": [each.entry for each in kept]}
            self.lines += self.packs.save(list(_heading(bench, outcome)), pack)
        if apart := outcome.having("set apart"):
            heading = ["Model-written scenarios that a fresh agent could not do. Each may show a fault."]
            pack = bench.fixture | {"scenarios": [each.entry for each in apart]}
            path = write_new(bench.folder.path / SET_APART, heading, pack)
            self.lines.append(f"Those set apart are in {display(path)}.")
        if outcome.tried or outcome.obstacles:
            bench.folder.save(DROPPED, bench.project.redact(outcome.dropped()).encode())
            self.lines.append(
                f"The trials, and the reason for each drop, are in {display(bench.folder.path)}."
            )
        no_trials = run_of_the_checks(self.request)
        self.lines += [note for suite in bench.suites for note in suite.notes(no_trials)][:_MOST_NOTES]


def _gets_an_empty_folder(server: ServerConfig, fixture: Json) -> bool:
    return "workdir" in server.placeholders and fixture.keys().isdisjoint({"files", "files_from", "setup"})


def _heading(bench: Workbench, outcome: Outcome) -> Iterator[str]:
    if outcome.noun == "call":
        yield "Written by `mcpbr-action generate`, with no model. Each call expects what the server did then."
    else:
        yield f"Model-written, by {bench.setup.gateway.tariff.model} through `mcpbr-action generate`."
    yield "Read it before you commit it, and edit it as you like: `generate` never changes a file."

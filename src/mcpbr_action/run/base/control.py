"""Asking the base. It is fetched, read and built only as far as a question needs."""

import contextlib
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

from mcpbr_action.checks.package.occasions import for_the_base
from mcpbr_action.gate.edits import edits
from mcpbr_action.gate.findings import is_a_question_for_the_base
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.run import Problem, Run, problem_of
from mcpbr_action.run.base import tree
from mcpbr_action.run.engine_and_server import handshake, needs_containers, server_of, start_and_check
from mcpbr_action.run.metadata import enter_safeguards, task_result
from mcpbr_action.run.request import RunRequest
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.server.downloads import may_download
from mcpbr_action.server.launcher import Server
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.tasks.task import Suite, Task
from mcpbr_action.util.errors import FailsOnTheBase, McpbrError, ServerFault, UsageError


@dataclass
class Base:
    """What is learnt goes into `run.base`, and so does the reason why nothing can be."""

    request: RunRequest
    run: Run
    reference: Run | None
    gateway: Gateway
    engine: Engine
    suite: Suite
    task: Task | None
    """One for its server to start with."""
    say: Callable[[str], None]
    cleanup: contextlib.AsyncExitStack
    _read: tuple[RunRequest, Suite] | None = None
    _server: Server | None = None

    @contextlib.asynccontextmanager
    async def asked_about_the_start(self, *, checking: bool) -> AsyncIterator[None]:
        """Around the start and the checks of the change's own server."""
        try:
            yield
        except ServerFault as fault:
            # Once it has started, its fault is in what it offers.
            if self.run.server is None and self.run.has_base:
                await self._start(checking=checking and not self.task, own_fault=fault)
                stop = self.run.base and self.run.base.stopped_by
                if stop and self._is_the_same_fault(stop, fault):
                    raise FailsOnTheBase(f"{fault} So this change is not the cause.", fault.log) from None
            raise
        if is_a_question_for_the_base(self.run, self.reference):
            await self._start(checking=True)
        elif self.run.has_base and self._may_know_other_edits():
            with self._failure_noted():
                await self._request_and_suite()

    async def server(self) -> Server | None:
        """None if it cannot be asked."""
        if self.run.has_base and not self._server:
            await self._start(checking=False)
        return self._server if self.run.has_base else None

    def _is_the_same_fault(self, stop: Problem, fault: ServerFault) -> bool:
        """With no `build`, a base that only lacks what was built beforehand may exit with that status."""

        def words(log: str) -> set[str]:
            return set(filter(str.isalpha, (word.strip(".,:'\"") for word in log.split())))

        server = self.request.project.config.mcp_server
        alike = bool(server.has_a_build or server.dockerfile) or words(fault.log) <= words(stop.log)
        return alike and stop.kind == "server" and stop.detail == str(fault)

    def _may_know_other_edits(self) -> bool:
        assert self.run.base
        if self.reference is None:
            return True
        behind = self.run.base.metadata.is_other_code_than(self.reference.metadata)
        return behind and bool(edits(self.run, self.reference))

    async def _start(self, *, checking: bool, own_fault: ServerFault | None = None) -> None:
        record = self.run.base
        assert record
        with self._failure_noted():
            if not self.request.project.config.mcp_server.command:
                raise UsageError("The server is a remote one, so it has no earlier version to start.")
            request, suite = await self._request_and_suite()
            if needs_containers(request.project, suite) > needs_containers(self.request.project, suite):
                raise UsageError("Its server runs in a container, and this run has none.")
            await self._require_its_own_code(request, suite, own_fault)
            self.say(f"Building and starting the base, {record.metadata.short_commit}.")
            server = server_of(request, suite, self.engine, "base")
            self.cleanup.push_async_callback(server.aclose)
            await start_and_check(
                record,
                self.reference,
                for_the_base(request.project, self.run),
                self.gateway,
                self.engine,
                server,
                self.task,
                checking=checking,
            )
            self._server = server

    @contextlib.contextmanager
    def _failure_noted(self) -> Iterator[None]:
        assert self.run.base
        try:
            yield
        except (McpbrError, OSError) as error:
            known = error if isinstance(error, McpbrError) else UsageError(f"{error}.")
            self.run.base.stopped_by = problem_of(known, "The base could not be asked")

    async def _request_and_suite(self) -> tuple[RunRequest, Suite]:
        if self._read is None:
            self._read = await anyio.to_thread.run_sync(self._unpack, self._scratch(), abandon_on_cancel=True)
        return self._read

    def _unpack(self, root: Path) -> tuple[RunRequest, Suite]:
        request, project, record = self.request, self.request.project, self.run.base
        assert request.base and record
        request.base.unpack(root)
        checkout = project.checkout.moved_to(root)
        if not checkout.root.is_dir():
            raise UsageError(f"It has no folder {project.checkout.subfolder}.")
        own = tree.own_project(project, checkout, request.environ)
        answers = [tree.moved_to(root, path, project.checkout) for path in self.suite.answers]
        if own:
            project.redact.absorb(own.redact)
            enter_safeguards(record.metadata, own.config)
            record.metadata.gate = own.config.gate
            # Its tasks show what the change edits. Those that cannot be read say nothing of its server.
            with contextlib.suppress(UsageError):
                suite = load_suite(own, self.run) if self.suite.tasks else Suite([])
                record.tasks, answers = list(map(task_result, suite.tasks)), [*answers, *suite.answers]
        server = tree.server_in(root, (own or project).config.mcp_server, project.checkout)
        # What answers its requests is part of the experiment.
        server = server.model_copy(update={"upstream": project.config.mcp_server.upstream})
        tree.furnish(checkout, server, project.checkout)
        folder = request.server_folder and tree.moved_to(root, request.server_folder, project.checkout)
        moved = replace(
            request, project=tree.with_server(project, checkout, server, own), server_folder=folder
        )
        return moved, replace(self.suite, answers=answers)

    async def _require_its_own_code(
        self, request: RunRequest, suite: Suite, own_fault: ServerFault | None
    ) -> None:
        """A package that is installed from the checkout, or an image made of it, is the change itself.

        Such a server does just the same with no files at all, and would excuse every break.
        """
        now, empty = self.request.project.config.mcp_server, self._scratch()
        server = tree.server_in(empty, request.project.config.mcp_server, request.project.checkout)
        here = not needs_containers(self.request.project, suite)
        outside = not may_download(server.argv) if here else server.image not in (None, "task")
        same = tree.server_in(empty, now, self.request.project.checkout)
        # A build on this machine could also install the base over the change.
        if not outside or (
            (server.argv, server.image) != (same.argv, same.image) and not (here and server.has_a_build)
        ):
            return
        services = {name: each.model_copy(update={"files": {}}) for name, each in server.services.items()}
        unbuilt = server.model_copy(update={"build": None, "services": services})
        bare = request.project.with_settings(mcp_server=unbuilt)
        nowhere = self.request.project.checkout.moved_to(empty)
        nowhere.root.mkdir(parents=True, exist_ok=True)
        nothing = replace(request, project=replace(bare, checkout=nowhere))
        if self.request.server_folder != request.server_folder:
            nothing = replace(nothing, server_folder=None)
        try:
            async with contextlib.aclosing(server_of(nothing, suite, self.engine)) as without_files:
                await handshake(without_files, self.engine, self.task)
        except ServerFault as fault:
            if not (own_fault and fault.log and fault.log == own_fault.log):
                return
        raise UsageError(
            "The server does not run from the repository's files, so the base would be the same server; "
            "start it from them, with a `build` if it needs one."
        )

    def _scratch(self) -> Path:
        folder = TemporaryDirectory(prefix="mcpbr-base-", ignore_cleanup_errors=True)
        return Path(self.cleanup.enter_context(folder)).resolve()

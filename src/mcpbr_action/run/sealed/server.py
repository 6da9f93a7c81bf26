"""The server of a run whose `upstream` is not live. Each start for a trial is in the seal."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

import anyio

from mcpbr_action.checks.sealing import MOST_TRIES, SealedVariables
from mcpbr_action.config.project import Project
from mcpbr_action.config.without_secrets import WithoutSecrets
from mcpbr_action.run.sealed.session import SealedSession
from mcpbr_action.run.sealed.traffic import Traffic, keys_of
from mcpbr_action.run.sealed.unanswered import require_answers
from mcpbr_action.sandbox.interface import Environment, Sandbox
from mcpbr_action.server.interface import ServedTask, ServerSession
from mcpbr_action.server.launcher import Server
from mcpbr_action.server.sealed_host import SealedHost
from mcpbr_action.upstream.recordings.recorder import Recorder
from mcpbr_action.upstream.recordings.scrubbing import Scrubber
from mcpbr_action.upstream.script import Script
from mcpbr_action.upstream.seal import Seal
from mcpbr_action.util.concurrency import Once
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.secrets import Redactor


@dataclass(frozen=True)
class _Prepared:
    variables: SealedVariables
    downloaded: Environment | None
    """None where each task has an image of its own."""


class SealedInTrials(Server):
    """The checks still meet it as it is configured, and seal it themselves."""

    def __init__(self, server: Server, project: Project, recorder: Recorder | None) -> None:
        assert server.container_host
        super().__init__(server.config, server.container_host, server.redact)
        self._unsealed = server.container_host
        self._project = project
        self._recorder = recorder
        self._seal = Seal(self._unsealed.engine)
        self._prepared: Once[_Prepared] = Once(lasting=ServerFault)
        self._known_to_start: tuple[WithoutSecrets, Server] | None = None

    async def aclose(self) -> None:
        await self._seal.aclose()
        await super().aclose()

    @asynccontextmanager
    async def start(self, task: ServedTask | None, sandbox: Sandbox | None) -> AsyncIterator[ServerSession]:
        prepared = await self._prepared.get(None, self._prepare)
        environment = prepared.downloaded or (await self._unsealed.images.get(task)).environment
        async with AsyncExitStack() as stack:
            for tries_left in reversed(range(MOST_TRIES)):
                given, server = self._known_to_start or self._with_dummies(prepared.variables)
                traffic = self._traffic(task, given)
                place = SealedHost(self._unsealed, environment, self._seal, given, answer=traffic.attach)
                if self._recorder:
                    place = replace(place, server=WithoutSecrets(self.config, [], True, {}))
                try:
                    session = await stack.enter_async_context(server.start_on(place, task, sandbox))
                    break
                except ServerFault as fault:
                    require_answers(task, traffic.requests)
                    settled = self._known_to_start or self._recorder or not tries_left
                    if settled or not prepared.variables.adapt_to(fault):
                        raise
            self._known_to_start = given, server
            yield SealedSession(session, traffic, task)

    async def _prepare(self) -> _Prepared:
        variables = await anyio.to_thread.run_sync(SealedVariables, self._project, self._unsealed)
        return _Prepared(variables, None if self.config.image == "task" else await self.with_downloads())

    def _with_dummies(self, variables: SealedVariables) -> tuple[WithoutSecrets, Server]:
        """To be recorded, it needs its real credentials."""
        given = variables.server()
        self.redact.add([*given.replaced, *given.credentials])
        return given, Server(self.config if self._recorder else given.config, None, self.redact)

    def _traffic(self, task: ServedTask | None, given: WithoutSecrets) -> Traffic:
        settings = [*given.config.argv, *given.config.env.values()]
        live = (self._recorder, _scrubber(given, settings, self.redact)) if self._recorder else None
        script = (task.upstream if task else None) or Script()
        return Traffic(script, "\n".join(settings), self.redact, live)


def _scrubber(given: WithoutSecrets, settings: Sequence[str], redact: Redactor) -> Scrubber:
    """A value that the sealed server gets too, such as a mode, must stay for its requests to match."""
    names = {
        real: dummy
        for real, dummy in given.stand_for.items()
        if dummy and dummy not in given.credentials and real not in given.replaced
    }
    withheld = [
        secret
        for secret in (*redact.named.values(), *given.stand_for)
        if not any(secret in text for text in settings)
    ]
    return Scrubber([*withheld, *given.credentials, *keys_of(redact)], names)

"""Where the probe runs: in the seal if the server starts there, and else with caution."""

from dataclasses import replace
from pathlib import Path

import anyio

from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.package.trial import PackageTrial, package_trial
from mcpbr_action.checks.probe import observe
from mcpbr_action.checks.probed import Probed
from mcpbr_action.config.dummies import dummy, kind_of
from mcpbr_action.config.needed_variables import declared_variables, named_as_missing
from mcpbr_action.config.project import Project
from mcpbr_action.config.without_secrets import WithoutSecrets, without_secrets
from mcpbr_action.record.check_report import SuppliedVariables
from mcpbr_action.record.run import Run
from mcpbr_action.server.container_host import ContainerHost
from mcpbr_action.server.launcher import Server
from mcpbr_action.server.sealed_host import SealedHost, upstream_ports
from mcpbr_action.upstream.seal import Seal, open_seal
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.text import one_line

MOST_TRIES = 8
_NAMES_SHOWN = 8
_NOTHING_WHEN_SEALED = (
    "The server offers nothing when it is sealed, so it got the cautious probe. It would help to list "
    "its tools without asking another service. `checks.sealed: false` skips the attempt."
)
_NO_ISSUER_WHEN_SEALED = "A sealed server cannot reach its OAuth issuer, so this one got the cautious probe."
_FIRST_STARTS = 2
"""One for each handshake."""


async def probe(server: Server, project: Project, reference: Run | None) -> Probed:
    """Raises ServerFault if the server starts neither way."""
    settings, host = project.config.checks, server.container_host
    if host is None or settings.sealed is False:
        remote = (
            ["A remote server cannot be sealed, so it got the cautious probe."] if settings.sealed else []
        )
        return Probed(await observe(server, settings, reference), remote)
    if server.config.oauth:
        return Probed(await observe(server, settings, reference), [_NO_ISSUER_WHEN_SEALED])
    variables = await anyio.to_thread.run_sync(SealedVariables, project, host)
    server.redact.add(variables.server().replaced)
    async with open_seal(host.engine) as seal:
        await _build_and_prepare(host, seal, upstream_ports(variables.server().config))
        try:
            async with package_trial(host, variables.server(), settings, reference) as package:
                sealed: Probed | ServerFault = await _probe_sealed(
                    server, host, seal, variables, project, reference, package
                )
        except ServerFault as fault:
            sealed = fault
    if isinstance(sealed, Probed) and not sealed.seen.offers_nothing:
        return sealed
    try:
        seen = await observe(server, settings, reference)
    except ServerFault as unsealed:
        if isinstance(sealed, Probed):
            return sealed
        # Out there it may only lack the variables, which would hide what is wrong with it.
        cause = sealed if variables.were_lacking else unsealed
        raise ServerFault(f"{cause}{_container_advice(project)}", cause.log) from None
    if isinstance(sealed, ServerFault):
        return Probed(seen, [_why_not_sealed(sealed)])
    # It may learn its tools from its service, which the stand-in cannot play.
    return sealed if seen.offers_nothing else Probed(seen, [_NOTHING_WHEN_SEALED])


async def _build_and_prepare(host: ContainerHost, seal: Seal, ports: set[int]) -> None:
    """The seal's own containers start during the build. Services bring a network of their own."""
    async with plain_task_group() as tasks:
        tasks.start_soon(host.build)
        tasks.start_soon(host.engine.prepare_toolbox)
        for _ in range(0 if host.services else _FIRST_STARTS):
            tasks.start_soon(seal.prepare, ports)


async def _probe_sealed(
    server: Server,
    host: ContainerHost,
    seal: Seal,
    variables: "SealedVariables",
    project: Project,
    reference: Run | None,
    package: PackageTrial | None,
) -> Probed:
    environment = await server.with_downloads()
    best: Probed | None = None
    for tries_left in reversed(range(MOST_TRIES)):
        given = variables.server()
        server.redact.add(given.credentials)
        place = SealedHost(host, environment, seal, given)
        sealed = Server(given.config, place, server.redact)
        try:
            seen = await observe(sealed, project.config.checks, reference)
        except ServerFault as fault:
            if best:
                break
            if not (tries_left and variables.adapt_to(fault)):
                raise
        else:
            best, best_place = Probed(seen, variables.notes(), variables.record()), place
            if not variables.complete_for(seen):
                break
    assert best
    if package:
        best.seen.package = await package.result(best_place, best.seen)
    return best


class SealedVariables:
    """The server's own, as dummies. If they hold no credential, those that it needs are looked for."""

    def __init__(self, project: Project, host: ContainerHost) -> None:
        self._declared = declared_variables(host.images.checkout)
        given = without_secrets(project, host.config, host.images.checkout, self._declared)
        files = {
            name: data
            for name, data in given.files.items()
            if not any(map(host.images.leave_out, (Path(name), *Path(name).parents[:-1])))
        }
        self._given = replace(given, files=files)
        self._searching = not given.has_a_credential
        self._configured = host.config.env
        required = [name for name, each in self._declared.items() if each.required]
        self.supplied = SuppliedVariables(declared=self._lacking(required, SuppliedVariables()))
        self._doubted = False

    @property
    def were_lacking(self) -> bool:
        return bool(self.supplied.names or self._doubted) or not all(self._configured.values())

    def server(self) -> WithoutSecrets:
        added = {
            name: self._declared[name].value if name in self._declared else dummy(name)
            for name in self.supplied.names
        }
        config = self._given.config.model_copy(update={"env": self._given.config.env | added})
        keys = [value for name, value in added.items() if kind_of(name) == "credential"]
        return replace(self._given, config=config, credentials=[*self._given.credentials, *keys])

    def adapt_to(self, fault: ServerFault) -> bool:
        """Whether another start is worth trying."""
        if missing := self._lacking(named_as_missing(fault.log), self.supplied):
            self.supplied.demanded.append(missing)
            return True
        if self.supplied.declared and not self._doubted:
            # An optional one, such as a cache's address, may be what stops it.
            self.supplied, self._doubted = SuppliedVariables(), True
            return True
        return False

    def complete_for(self, seen: Observations) -> bool:
        """A server may start without its key, and then offer no tools or have them ask for it."""
        named = named_as_missing("\n".join(_complaints(seen))) if seen.tools else self._declared
        missing = self._lacking(
            [name for name in named if kind_of(name) in ("credential", "url", "email", "account")],
            self.supplied,
        )
        self.supplied.declared += missing
        return bool(missing)

    def record(self) -> SuppliedVariables:
        configured = [name for name, value in self._given.config.env.items() if value]
        return self.supplied.model_copy(
            update={"configured": configured, "listed": list(self._declared)}, deep=True
        )

    def notes(self) -> list[str]:
        demanded = (name for names in self.supplied.demanded for name in names)
        if not (names := [name for name in demanded if name not in self._declared]):
            return []
        listed = ", ".join(f"`{name}`" for name in names[:_NAMES_SHOWN])
        return [
            f"The server asked for {listed} at start-up, and was given dummies; list them in `.env.example`."
        ]

    def _lacking(self, names: list[str], supplied: SuppliedVariables) -> list[str]:
        env = self._given.config.env
        return [
            name
            for name in names
            if name not in supplied.names and (not env[name] if name in env else self._searching)
        ]


def _complaints(seen: Observations) -> list[str]:
    """What the tools that sent nothing answered."""
    swept = seen.live.swept.tools.values() if seen.live and seen.live.swept else ()
    return [tool.behaviour.said for tool in swept if not tool.behaviour.requests]


def _why_not_sealed(fault: ServerFault) -> str:
    lines = [line for line in fault.log.splitlines() if line.strip()]
    telling = next((line for line in reversed(lines) if "error" in line.lower()), lines[-1] if lines else "")
    said = f" It said: `{one_line(telling.replace('`', ''), 200)}`." if telling else ""
    return (
        f"The server does not start sealed, so it got the cautious probe. {fault}{said} It would help to "
        "fetch what it needs in `build`, to give it its database in `mcp_server.services`, "
        "and to connect to other services at the first call. "
        "`checks.sealed: false` skips the attempt."
    )


def _container_advice(project: Project) -> str:
    server = project.config.mcp_server
    if project.config.checks.sealed and not (server.build or server.image or server.dockerfile):
        return " To be sealed it runs in a container, where `build` must install what it needs."
    return ""

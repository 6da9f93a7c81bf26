"""Talks to a running server and records what it does. The rules do the judging."""

from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.probe.steps import Probe
from mcpbr_action.config.sections import ChecksConfig
from mcpbr_action.server.launcher import Server
from mcpbr_action.util.errors import ServerFault

__all__ = ["observe"]


async def observe(server: Server, settings: ChecksConfig) -> Observations:
    """Raises ServerFault, with the server's output, if it will not build, start or complete a handshake."""
    await server.prepare()
    seen = await Probe(server, settings).run()
    for done in range(1, settings.reliability):
        try:
            again = await Probe(server, settings).run()
        except ServerFault as fault:
            raise ServerFault(f"{fault} It had started on {done} of the tries before.", fault.log) from None
        assert again.live
        seen.repeats.append(again.live)
    return seen

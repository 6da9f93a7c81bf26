"""From the config to services that can be started: their files are found, and their images pulled."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.sandbox.interface import Engine
from mcpbr_action.upstream.services.service import Service
from mcpbr_action.util.errors import EngineLost, InfraError, RunAborted, UsageError
from mcpbr_action.util.secrets import Redactor


async def load_services(
    server: ServerConfig,
    engine: Engine,
    checkout: Checkout,
    leave_out: Callable[[Path], bool],
    redact: Redactor,
) -> list[Service]:
    """Raises UsageError for one that could never work."""
    services, seconds = [], server.startup_timeout_ms / 1000
    for name, config in server.services.items():
        files = {target: _source(name, path, checkout, leave_out) for target, path in config.files.items()}
        try:
            image = await engine.image(config.image)
        except (EngineLost, RunAborted):
            raise
        except InfraError as error:
            raise InfraError(f"The image of the service `{name}` is missing: {error}", error.log) from None
        defaults = await engine.defaults_of(image)
        service = Service(
            name, config, image, defaults, seconds, "startup_timeout_ms", files, leave_out, redact
        )
        if not service.argv:
            raise UsageError(f"The image of the service `{name}` starts nothing; give it a `command`.")
        if not (config.tcp_ports or defaults.ports or service.health_command):
            raise UsageError(
                f"Nothing tells when the service `{name}` is ready; give it `ports`, or a `--health-cmd`."
            )
        services.append(service)
    require_ports_of_their_own(services, server.port)
    return services


def _source(name: str, given: str, checkout: Checkout, leave_out: Callable[[Path], bool]) -> Path:
    """The server can read what its service holds, so what is kept from one is kept from the other."""
    path = checkout.path(given)
    if not (path.is_file() or path.is_dir()):
        raise UsageError(f"`files` of the service `{name}` names {given}, which does not exist.")
    if any(leave_out(each) for each in (path, *path.parents) if not checkout.top.is_relative_to(each)):
        raise UsageError(f"`files` of the service `{name}` names {given}, which the server may not see.")
    return path


def require_ports_of_their_own(services: list[Service], server_port: int | None = None) -> None:
    users = {
        f"the service `{each.name}`": set(each.config.tcp_ports or each.defaults.ports) for each in services
    }
    users["the server"] = {server_port} if server_port else set()
    for (one, ports), (other, others) in combinations(users.items(), 2):
        if shared := ports & others:
            raise UsageError(
                f"Both {one} and {other} use port {min(shared)}, and they share one network; "
                "have one of them listen on another, and name a service's in `ports`."
            )

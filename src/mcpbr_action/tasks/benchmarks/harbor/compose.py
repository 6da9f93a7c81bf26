"""A task's Compose file, which is taken only where it restates the task's one container."""

import re
from pathlib import Path
from typing import Any

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.util.json_data import mapping_at, scalars

_NAMES = ("docker-compose.yaml", "docker-compose.yml")
_NO_EFFECT = {"container_name", "pull_policy", "tty", "stdin_open", "init", "restart", "expose", "labels"}
# What Harbor's own files say of the container. Harbor fills in the variables from task.toml.
_AS_HARBOR_HAS_IT = {
    "build": r"\./?|(\./)?Dockerfile|\$\{CONTEXT_DIR\}",
    "image": r"\$\{(MAIN|PREBUILT)_IMAGE_NAME\}",
    "command": r"(ba)?sh|-c|sleep|infinity|sleep infinity|tail|-f|/dev/null|tail -f /dev/null",
    "environment": r"TEST_DIR=\$\{TEST_DIR\}",
    "volumes": r"\$\{HOST_\w+_PATH\}:\$\{ENV_\w+_PATH\}",
    "deploy": r"\$\{(CPUS|MEMORY)\}",
    "network_mode": r"\$\{NETWORK_MODE(:-bridge)?\}",
}


def require_one_container(checkout: Checkout, environment: Path) -> None:
    for name in _NAMES:
        if not (environment / name).exists():
            continue
        document = checkout.yaml(checkout.display(environment / name))
        services = mapping_at(document.data, "services")
        beyond = [["services", service] for service in services if service != "main"] + [
            ["services", "main", key]
            for key, value in mapping_at(services, "main").items()
            if not _is_restated(key, value)
        ]
        if beyond:
            raise document.error(
                beyond[0],
                f"a task is one container and Compose is not supported, so `{'.'.join(map(str, beyond[0]))}` "
                "cannot be honoured; leave the task out.",
            )


def _is_restated(key: str, value: Any) -> bool:
    usual = _AS_HARBOR_HAS_IT.get(key)
    return key in _NO_EFFECT or bool(usual and all(re.fullmatch(usual, text) for text in scalars(value)))

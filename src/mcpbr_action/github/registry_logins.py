"""The job's registry logins, from what scripts/action/logins.sh found on the host."""

import base64
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_CONFIG = "DOCKER_CONFIG_JSON"
_ANSWER = "DOCKER_LOGIN "
# Docker's mark on a secret that is a token to exchange, and no password.
_TOKEN_USER = "<token>"


def logins_in(entries: Mapping[str, str]) -> dict[str, Any]:
    """As the `auths` of a Docker config that needs no credential helper."""
    logins: dict[str, Any] = {}
    with contextlib.suppress(KeyError, TypeError, ValueError):
        logins |= json.loads(entries[_CONFIG])["auths"]
    for name, answer in entries.items():
        if name.startswith(_ANSWER):
            # A helper with no login for a registry says so in words.
            with contextlib.suppress(KeyError, TypeError, ValueError):
                logins |= _from_helper(name.removeprefix(_ANSWER), json.loads(answer))
    return logins


def store(logins: Mapping[str, Any], home: Path) -> None:
    """`home` is the runner container's own, which is in no other container and no image."""
    (home / ".docker").mkdir(mode=0o700, exist_ok=True)
    (home / ".docker/config.json").write_text(json.dumps({"auths": logins}))


def _from_helper(registry: str, answer: Mapping[str, str]) -> dict[str, dict[str, str]]:
    user, secret = answer["Username"], answer["Secret"]
    if user == _TOKEN_USER:
        return {registry: {"identitytoken": secret}}
    return {registry: {"auth": base64.b64encode(f"{user}:{secret}".encode()).decode()}} if secret else {}

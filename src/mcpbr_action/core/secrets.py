"""Which values are secret, and their removal from anything that is shown or stored."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast
from urllib.parse import quote

MASK = "[redacted]"
# Masking anything shorter would shred ordinary text, and protect little.
SHORTEST_SECRET = 6

_OURS = re.compile(
    r"ANTHROPIC_(API_KEY|AUTH_TOKEN)|(GITHUB|GH)_TOKEN|ACTIONS_.*TOKEN|INPUT_.*(KEY|TOKEN)"
    # Whatever `provider` says, since a pull request can change that.
    r"|AWS_(BEARER_TOKEN_BEDROCK|ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN)|CLOUDSDK_AUTH_ACCESS_TOKEN"
    r"|MCPBR_((SLACK|DISCORD)_WEBHOOK|SMTP_PASSWORD)"
)
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|webhook", re.IGNORECASE)
_HARMLESS_VALUE = re.compile(r"[A-Za-z]{1,12}|[\d.]{1,8}|/[\w./-]*")

Value = TypeVar("Value")


def held_credentials(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables with the model's, the workflow's and the alerts' credentials, which no server may get."""
    return {name: value for name, value in environ.items() if _OURS.fullmatch(name)}


def has_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def may_be_secret(name: str, value: str) -> bool:
    """Everything from the environment is secret, except plain words, small numbers and paths."""
    return has_secret_name(name) or not _HARMLESS_VALUE.fullmatch(value)


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        forms = set(self._forms)
        for secret in map(str.strip, secrets):
            if len(secret) >= SHORTEST_SECRET:
                encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
                forms |= {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace"), encoded}
        # Longest first, so that a secret which contains another goes whole.
        self._forms = sorted(forms, key=len, reverse=True)

    def __call__(self, value: Value) -> Value:
        """`value` without secrets: text, or JSON data with text inside."""
        return cast(Value, self._scrub(value)) if self._forms else value

    def _scrub(self, value: Any) -> Any:
        if isinstance(value, str):
            for form in self._forms:
                value = value.replace(form, MASK)
            return value
        if isinstance(value, dict):
            return {self._scrub(key): self._scrub(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._scrub(item) for item in value]
        return value

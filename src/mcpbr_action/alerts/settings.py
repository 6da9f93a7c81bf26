"""Where regression alerts go. Flags and the environment say so, never a file that a pull request can edit."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import is_http_address

_MAILBOX = re.compile(r"[^\s@<>]+@[^\s@<>]+\.[^\s@<>]+")


def variable_for(flag: str) -> str:
    return f"MCPBR_{flag.upper().replace('-', '_')}"


@dataclass(frozen=True, repr=False)
class Mail:
    to: tuple[str, ...]
    sender: str
    host: str
    port: int
    user: str
    password: str


@dataclass(frozen=True, repr=False)
class Alerts:
    slack: str = ""
    discord: str = ""
    mail: Mail | None = None

    @classmethod
    def of(cls, environ: Mapping[str, str]) -> Self:
        """An empty value is no value, as a fork's pull request has it for every secret."""
        hooks = {flag: _given(environ, flag) for flag in ("slack-webhook", "discord-webhook")}
        for flag, url in hooks.items():
            if url and not is_http_address(url):
                raise UsageError(f"--{flag} must be the webhook's whole https:// address.")
        return cls(hooks["slack-webhook"], hooks["discord-webhook"], _mail(environ))


def _given(environ: Mapping[str, str], flag: str) -> str:
    return environ.get(variable_for(flag), "").strip()


def _mail(environ: Mapping[str, str]) -> Mail | None:
    to = tuple(_given(environ, "email-to").replace(",", " ").split())
    if not to:
        return None
    sender, host = _given(environ, "email-from"), _given(environ, "smtp-host")
    port = _given(environ, "smtp-port") or "587"
    if not (sender and host):
        raise UsageError("--email-to needs --email-from and --smtp-host.")
    for address in (*to, sender):
        if not _MAILBOX.fullmatch(address):
            raise UsageError(f"`{address}` is not a plain email address, such as ci@example.com.")
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise UsageError("--smtp-port must be a port number, such as 587.")
    return Mail(to, sender, host, int(port), _given(environ, "smtp-user"), _given(environ, "smtp-password"))

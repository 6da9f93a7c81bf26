"""Where a provider's API is, and with which key. Both come from the environment alone."""

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import is_http_address

_USUAL_ADDRESSES = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
}
_LOCAL_SUFFIXES = (".localhost", ".local", ".docker.internal")


@dataclass(frozen=True)
class Endpoint:
    prefix: str
    """Of its two variables."""
    url: str
    key: str

    def checked_url(self) -> str:
        if not self.url:
            raise UsageError(f"This `provider` needs {self.prefix}_BASE_URL; set it in the environment.")
        if not is_http_address(self.url):
            raise UsageError(f"{self.prefix}_BASE_URL must be an http:// or https:// address.")
        return self.url

    @property
    def sent_key(self) -> str:
        """The SDKs insist on one, and would otherwise go looking for it."""
        return self.key or "none"

    @property
    def is_nearby(self) -> bool:
        """On this machine or its private network, going by the address alone."""
        try:
            host = urlsplit(self.url).hostname or ""
        except ValueError:
            return False
        try:
            return not ipaddress.ip_address(host).is_global
        except ValueError:
            return bool(host) and ("." not in host or host.endswith(_LOCAL_SUFFIXES))


def endpoint_of(provider: str, environ: Mapping[str, str]) -> Endpoint:
    """The two variables are read as a pair, so that no key goes to another's address."""
    prefix = provider.upper().replace("-", "_")
    if provider == "openai-compatible" and not environ.get(f"{prefix}_BASE_URL", "").strip():
        prefix = "OPENAI"
    url, key = (environ.get(f"{prefix}_{part}", "").strip() for part in ("BASE_URL", "API_KEY"))
    return Endpoint(prefix, url or _USUAL_ADDRESSES.get(provider, ""), key)

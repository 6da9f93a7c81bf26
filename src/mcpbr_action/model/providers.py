"""Who serves the model: their credentials, their backend, their names for it and their markup."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mcpbr_action.config.settings import Config
from mcpbr_action.model.backend import Backend
from mcpbr_action.model.prices import Tariff
from mcpbr_action.record.messages import Usage

REGIONAL_MARKUP = 1.1
MANTLE_URL, RUNTIME_URL = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL"
_BEDROCK_AFFIXES = re.compile(r"^([a-z-]+\.)?anthropic\.|-v1(:0)?$")
# Outside GovCloud, Bedrock serves these only through an inference profile.
_ONLY_BY_PROFILE = ("claude-sonnet-5-5",)


def _messages_api(provider: str, environ: Mapping[str, str]) -> Backend:
    from mcpbr_action.model.messages_api import MessagesApi

    return MessagesApi(provider, environ)


@dataclass(frozen=True)
class Provider:
    description: str
    credentials: tuple[str, ...]
    """Any one of these variables is enough."""
    open_backend: Callable[[str, Mapping[str, str]], Backend] = _messages_api
    """Takes the provider's name and the environment. It runs in a thread, and imports its SDK only then."""

    def has_key(self, environ: Mapping[str, str]) -> bool:
        return any(environ.get(name, "").strip() for name in self.credentials)


PROVIDERS = {
    "anthropic": Provider("Anthropic, or the endpoint in ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)),
    "bedrock": Provider("Amazon Bedrock, in AWS_REGION", ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID")),
    "vertex": Provider(
        "Vertex AI, in ANTHROPIC_VERTEX_PROJECT_ID",
        ("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS"),
    ),
}


def vertex_region(environ: Mapping[str, str]) -> str:
    return environ.get("CLOUD_ML_REGION", "").strip() or "global"


def aws_region(environ: Mapping[str, str]) -> str:
    return environ.get("AWS_REGION", "").strip() or environ.get("AWS_DEFAULT_REGION", "").strip()


def has_only_mantle(environ: Mapping[str, str]) -> bool:
    """Whoever names an address for Mantle, and none for the runtime, wants nothing to go round it."""
    mantle, runtime = (environ.get(name, "").strip() for name in (MANTLE_URL, RUNTIME_URL))
    return bool(mantle and not runtime)


def _bedrock_id(model: str, environ: Mapping[str, str]) -> str:
    on_mantle = aws_region(environ).startswith("us-gov-") or has_only_mantle(environ)
    return (
        f"global.anthropic.{model}" if model in _ONLY_BY_PROFILE and not on_mantle else f"anthropic.{model}"
    )


class ProviderTariff(Tariff):
    """`model` is Anthropic's own id, which a run records; `wire_id` is the provider's."""

    def __init__(self, model: str, config: Config, environ: Mapping[str, str]) -> None:
        provider = config.provider
        plain = model if provider == "anthropic" else _BEDROCK_AFFIXES.sub("", model).replace("@", "-")
        own = config.prices.get(model)
        super().__init__(plain, config.prices | ({plain: own} if own else {}))
        self.wire_id, regional = self.model, False
        if provider == "bedrock":
            is_theirs = plain != model or model.startswith("arn:")
            self.wire_id = model if is_theirs else _bedrock_id(self.model, environ)
            regional = not self.wire_id.startswith("global.")
        elif provider == "vertex":
            self.wire_id = re.sub(r"-(\d{8})$", r"@\1", self.model)
            regional = vertex_region(environ) != "global"
        self._markup = REGIONAL_MARKUP if regional and not (own or self.model in config.prices) else 1

    def charge(self, usage: Usage) -> float:
        return super().charge(usage) * self._markup

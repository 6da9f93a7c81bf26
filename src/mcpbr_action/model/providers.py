"""Who serves the model: their credentials, their backend, their names for it and their markup."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mcpbr_action.config.settings import Config, split_provider
from mcpbr_action.model.backend import Backend
from mcpbr_action.model.endpoints import endpoint_of
from mcpbr_action.model.prices import Tariff
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.model_aliases import MODEL_ALIASES
from mcpbr_action.util.errors import UsageError

REGIONAL_MARKUP = 1.1
MANTLE_URL, RUNTIME_URL = "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_BEDROCK_BASE_URL"
_BEDROCK_AFFIXES = re.compile(r"^([a-z-]+\.)?anthropic\.|-v1(:0)?$")
# Outside GovCloud, Bedrock serves these only through an inference profile.
_ONLY_BY_PROFILE = ("claude-sonnet-5-5",)
# Nobody runs these on a machine of their own, so a nearby address that serves one is a proxy.
_ONLY_SOLD = re.compile(r"(?:^|[/.])(?:claude|gpt-\d|o\d\b|gemini|grok)", re.IGNORECASE)


def _messages_api(provider: str, environ: Mapping[str, str]) -> Backend:
    from mcpbr_action.model.messages_api import MessagesApi

    return MessagesApi(provider, environ)


def _responses_api(provider: str, environ: Mapping[str, str]) -> Backend:
    from mcpbr_action.model.responses_api import ResponsesApi

    return ResponsesApi(provider, environ)


def _chat_api(provider: str, environ: Mapping[str, str]) -> Backend:
    from mcpbr_action.model.chat_api import ChatApi

    return ChatApi(provider, environ)


@dataclass(frozen=True)
class Provider:
    description: str
    credentials: tuple[str, ...]
    """Any one of these variables is enough."""
    open_backend: Callable[[str, Mapping[str, str]], Backend] = _messages_api
    """Takes the provider's name and the environment. It runs in a thread, and imports its SDK only then."""

    @property
    def speaks_messages(self) -> bool:
        return self.open_backend is _messages_api


PROVIDERS = {
    "anthropic": Provider("Anthropic, or the endpoint in ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",)),
    "bedrock": Provider("Amazon Bedrock, in AWS_REGION", ("AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID")),
    "vertex": Provider(
        "Vertex AI, in ANTHROPIC_VERTEX_PROJECT_ID",
        ("CLOUDSDK_AUTH_ACCESS_TOKEN", "GOOGLE_APPLICATION_CREDENTIALS"),
    ),
    "openai": Provider(
        "OpenAI, or the Responses API in OPENAI_BASE_URL", ("OPENAI_API_KEY",), _responses_api
    ),
    "gemini": Provider("Google's Gemini API", ("GEMINI_API_KEY",), _chat_api),
    "openai-compatible": Provider("Chat Completions, in OPENAI_BASE_URL", ("OPENAI_API_KEY",), _chat_api),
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
    """A model as the config names it: who serves it, under which id and at what price.

    `model` is its maker's id, which a run records; `wire_id` is the provider's.
    """

    def __init__(self, name: str, config: Config, environ: Mapping[str, str]) -> None:
        named, model = split_provider(name)
        self.provider = named or config.provider
        if not (named or PROVIDERS[self.provider].speaks_messages) and config.model != model in MODEL_ALIASES:
            # A pack's `judge_model: haiku` means Claude, whoever serves the agent.
            self.provider = "anthropic"
        in_a_cloud = self.provider in ("bedrock", "vertex")
        plain = _BEDROCK_AFFIXES.sub("", model).replace("@", "-") if in_a_cloud else model
        own = config.prices.get(f"{self.provider}:{model}") or config.prices.get(model)
        super().__init__(plain, config.prices | ({plain: own} if own else {}))
        self._has_own_prices = bool(own or self.model in config.prices)
        self._endpoint = endpoint = endpoint_of(self.provider, environ)
        self._listed: Callable[[Usage], float] | None = None
        self.wire_id, self._markup, self.is_local = self.model, 1.0, False
        if in_a_cloud:
            self.has_key = any(environ.get(each, "").strip() for each in PROVIDERS[self.provider].credentials)
            self._as_in_the_cloud(model, plain, environ)
            return
        self.is_local = endpoint.is_nearby and not (endpoint.key or _ONLY_SOLD.search(self.model))
        self.has_key = bool(endpoint.key) or self.is_local
        if not PROVIDERS[self.provider].speaks_messages:
            # The aliases are Claude's.
            self.model = self.wire_id = model
        if not self._has_own_prices:
            self._find_prices()

    def _as_in_the_cloud(self, model: str, plain: str, environ: Mapping[str, str]) -> None:
        if self.provider == "bedrock":
            is_theirs = plain != model or model.startswith("arn:")
            self.wire_id = model if is_theirs else _bedrock_id(self.model, environ)
            regional = not self.wire_id.startswith("global.")
        else:
            self.wire_id = re.sub(r"-(\d{8})$", r"@\1", self.model)
            regional = vertex_region(environ) != "global"
        self._markup = REGIONAL_MARKUP if regional and not self._has_own_prices else 1

    def _find_prices(self) -> None:
        if self.is_local:
            self._listed, self.known = lambda usage: 0.0, True
        elif not PROVIDERS[self.provider].speaks_messages:
            from mcpbr_action.model.listed_prices import listed_charge

            by_name = bool(_ONLY_SOLD.search(self.model))
            self._listed = listed_charge(self.model, self._endpoint.url, by_name=by_name)
            self.known = self._listed is not None

    def charge(self, usage: Usage) -> float:
        return self._listed(usage) if self._listed else super().charge(usage) * self._markup

    def require_a_price(self) -> None:
        """Claude's dearest price is a fair bound for another Claude, or for a server of one's own."""
        is_own_server = self.provider == "openai-compatible" and self._endpoint.is_nearby
        if not (self.known or PROVIDERS[self.provider].speaks_messages or is_own_server):
            self._endpoint.checked_url()
            raise UsageError(
                f"`{self.provider}` has no model `{self.model}` with a known price, so the budget could not "
                "be kept; correct the name, or give its `prices`."
            )

    def no_key(self) -> UsageError:
        if self.provider == "anthropic":
            return UsageError(
                "There is no model key; set ANTHROPIC_API_KEY, or the Action's `anthropic-api-key`."
            )
        names = " or ".join(PROVIDERS[self.provider].credentials)
        if self.provider == "openai-compatible":
            prefix = self._endpoint.prefix
            names = (
                f"{prefix}_API_KEY" if self._endpoint.url else f"{prefix}_BASE_URL, and any {prefix}_API_KEY"
            )
        if self._endpoint.is_nearby:
            names += f", or set `model` to a local one, which `{self.model}` is not"
        return UsageError(f"There are no credentials for `{self.provider}`; set {names}.")

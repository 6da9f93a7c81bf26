"""The SDK's client for each provider.

Credentials are always handed over, or the SDK would look in profiles and metadata services.
"""

import re
from collections.abc import Mapping
from typing import Any

import anthropic
import httpx2

from mcpbr_action.model.endpoints import endpoint_of
from mcpbr_action.model.providers import MANTLE_URL, RUNTIME_URL, aws_region, has_only_mantle, vertex_region
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import is_http_address

# The API sends pings while the model thinks, so a silence this long is a dead connection.
_PATIENCE: dict[str, Any] = {"max_retries": 0, "timeout": httpx2.Timeout(180, connect=10)}

Client = (
    anthropic.AsyncAnthropic
    | anthropic.AsyncAnthropicBedrock
    | anthropic.AsyncAnthropicBedrockMantle
    | anthropic.AsyncAnthropicVertex
)


class Clients:
    """Bedrock has two endpoints, and a run's agent and its judge may each need another."""

    def __init__(self, provider: str, environ: Mapping[str, str]) -> None:
        given = {name: value.strip() for name, value in environ.items() if value.strip()}
        self._usual = {"anthropic": _anthropic, "bedrock": _mantle, "vertex": _vertex}[provider](given)
        has_two = provider == "bedrock" and not has_only_mantle(given)
        self._runtime = _bedrock_runtime(given) if has_two else None

    def serving(self, model: str) -> Client:
        """Mantle takes a model's plain id, and the runtime inference profiles and ARNs."""
        return self._runtime if self._runtime and not model.startswith("anthropic.") else self._usual

    async def close(self) -> None:
        for client in filter(None, [self._usual, self._runtime]):
            await client.close()


def _anthropic(given: Mapping[str, str]) -> Client:
    endpoint = endpoint_of("anthropic", given)
    # A local server sends no pings, and may take minutes to read a prompt. The gateway still ends a stall.
    waits: dict[str, Any] = {} if endpoint.key else {"timeout": httpx2.Timeout(None, connect=10)}
    patience = _PATIENCE | waits
    return anthropic.AsyncAnthropic(api_key=endpoint.sent_key, base_url=endpoint.checked_url(), **patience)


def _mantle(given: Mapping[str, str]) -> Client:
    region, url = _aws_region(given), _address(given, MANTLE_URL)
    credentials = _aws_credentials(given)
    return anthropic.AsyncAnthropicBedrockMantle(aws_region=region, base_url=url, **credentials, **_PATIENCE)


def _bedrock_runtime(given: Mapping[str, str]) -> Client:
    region = _aws_region(given)
    url = _address(given, RUNTIME_URL) or f"https://bedrock-runtime.{region}.amazonaws.com"
    client = anthropic.AsyncAnthropicBedrock(aws_region=region, base_url=url, **_PATIENCE)
    # Set afterwards, as the constructor refuses keys beside an AWS_BEARER_TOKEN_BEDROCK that is only empty.
    for name, value in ({"api_key": None} | _aws_credentials(given)).items():
        setattr(client, name, value)
    return client


def _aws_region(given: Mapping[str, str]) -> str:
    return _region(aws_region(given) or _required(given, "AWS_REGION"))


def _aws_credentials(given: Mapping[str, str]) -> dict[str, Any]:
    if token := given.get("AWS_BEARER_TOKEN_BEDROCK"):
        return {"api_key": token}
    return {
        "aws_access_key": given["AWS_ACCESS_KEY_ID"],
        "aws_secret_key": _required(given, "AWS_SECRET_ACCESS_KEY"),
        "aws_session_token": given.get("AWS_SESSION_TOKEN"),
    }


def _vertex(given: Mapping[str, str]) -> Client:
    token = given.get("CLOUDSDK_AUTH_ACCESS_TOKEN")
    return anthropic.AsyncAnthropicVertex(
        region=_region(vertex_region(given)),
        project_id=_required(given, "ANTHROPIC_VERTEX_PROJECT_ID"),
        access_token=token,
        credentials=None if token else _google_credentials(given["GOOGLE_APPLICATION_CREDENTIALS"]),
        base_url=_address(given, "ANTHROPIC_VERTEX_BASE_URL"),
        **_PATIENCE,
    )


def _google_credentials(file: str) -> Any:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        scopes = ["https://www.googleapis.com/auth/cloud-platform"]
        return google.auth.load_credentials_from_file(file, scopes=scopes)[0]  # type: ignore[no-untyped-call]
    except (GoogleAuthError, OSError):
        raise UsageError(
            f"GOOGLE_APPLICATION_CREDENTIALS names {file}, which holds no usable credentials."
        ) from None


def _required(given: Mapping[str, str], name: str) -> str:
    if name not in given:
        raise UsageError(f"This `provider` needs {name}; set it in the environment.")
    return given[name]


def _region(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9-]+", name):
        raise UsageError(f"`{name}` is not a region's id, such as us-east-1 or global.")
    return name


def _address(given: Mapping[str, str], name: str) -> str | None:
    if name in given and not is_http_address(given[name]):
        raise UsageError(f"{name} must be an http:// or https:// address.")
    return given.get(name)

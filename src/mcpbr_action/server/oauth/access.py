"""The credentials that go with a request to an HTTP server, and whose fault it is if they are refused."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from pathlib import Path

import httpx2
from mcp.client import oauth

from mcpbr_action.config.server import OAuthConfig, ServerConfig
from mcpbr_action.server.interface import Lost
from mcpbr_action.util.errors import InfraError, SignInNeeded, UsageError
from mcpbr_action.util.secrets import Redactor, has_secret_name
from mcpbr_action.util.text import one_line

_NAME = "mcpbr-action"
_USER = "local"
_ADVICE = {
    "client_rejected": "Check `client_id` and `client_secret` in `mcp_server.oauth`.",
    "token_request_refused": "Check `scopes` and `resource` in `mcp_server.oauth`, and the client's grants.",
    "resource_mismatch": "If that is meant, name it as `mcp_server.oauth.resource`.",
    "insecure_server_url": "Use an https:// address.",
}


class Access:
    """One for each server, so that all its connections share a token."""

    def __init__(self, config: ServerConfig, redact: Redactor, tokens: Path | None) -> None:
        """`tokens` is where a person's are kept, if one may sign in."""
        self._config, self._redact, self._tokens = config, redact, tokens
        self._url = str(config.url)
        self._in_memory = oauth.InMemoryOAuthStore()

    def auth(self, socket: str | None, *, renewing: bool = True) -> httpx2.Auth | None:
        """None unless OAuth is in use. A server in a container is reached through `socket`.

        Unless it is `renewing`, a 401 is an answer like any other.
        """
        if client := self._config.oauth:
            try:
                return _Tokens(
                    self._client_credentials(client, socket), self._redact, self._failure, renewing
                )
            except ValueError as invalid:
                raise UsageError(f"In `mcp_server.oauth`, {self._redact(one_line(str(invalid)))}.") from None
        if self._tokens and self._tokens.is_dir():
            return _Tokens(as_a_person(self._url, self._tokens), self._redact, self._failure, renewing)
        return None

    def refusal(self, response: httpx2.Response) -> Exception:
        """For a 401 where OAuth is not in use."""
        challenge = oauth.Challenge.from_response(response, self._url)
        assert challenge
        given = self._config.possible_credentials
        # A server that offers OAuth is not asking for a header such as `X-Tenant`.
        if any(map(has_secret_name, given)) if challenge.resource_metadata_url else given:
            return Lost("refused the credentials in `headers` (HTTP 401)")
        return self._sign_in_needed("The server asks for credentials (HTTP 401), and has none.", challenge)

    def _client_credentials(self, client: OAuthConfig, socket: str | None) -> oauth.UserAuth:
        if not client.client_secret:
            raise UsageError(
                "`mcp_server.oauth.client_secret` is empty; set its variable. "
                "GitHub gives no secrets to a fork's or Dependabot's pull request."
            )
        # With an issuer of our own, the SDK ignores those that the server lists.
        settings = oauth.ServerSettings(
            client=oauth.RegisteredClient(
                issuer=client.issuer, client_id=client.client_id, client_secret=client.client_secret
            ),
            issuer=client.issuer,
            grant=oauth.client_credentials,
            scopes=client.scopes,
            resource=client.resource,
        )

        def connect() -> httpx2.AsyncClient:
            own = httpx2.URL(self._url)
            if socket is None:
                return httpx2.AsyncClient()
            tunnel = httpx2.AsyncHTTPTransport(uds=socket)
            return httpx2.AsyncClient(mounts={f"{own.scheme}://{own.netloc.decode()}": tunnel})

        app = oauth.OAuthApp(
            _NAME, store=self._in_memory, server_settings={self._url: settings}, http_client_factory=connect
        )
        return app.auth(self._url, user_id=_USER)

    def _failure(self, error: oauth.OAuthError) -> Exception:
        what = self._redact(sentence_of(error))
        if isinstance(error, oauth.OAuthUnavailableError):
            return InfraError(f"Could not get a token for the server. {what} Try again.")
        if not self._config.oauth:
            challenge = error.challenge if isinstance(error, oauth.AuthorizationRequiredError) else None
            return self._sign_in_needed("The server asks you to sign in again.", challenge)
        if error.reason in ("new_token_rejected", "token_rejected"):
            return Lost("refused a new token from the issuer in `oauth` (HTTP 401)")
        advice = _ADVICE.get(error.reason, "Check `mcp_server.oauth.issuer`.")
        return UsageError(f"Could not get a token for the server. {what} {advice}")

    def _sign_in_needed(self, what: str, challenge: oauth.Challenge | None) -> SignInNeeded:
        advice = "a token in `mcp_server.headers` (or --header), or a client in `mcp_server.oauth`"
        if self._tokens:
            advice = f"Sign in with `mcpbr-action check --sign-in`, or give {advice}."
        elif self._config.headers and not self._config.possible_credentials:
            advice = f"Its headers are empty, as secrets are on a fork's pull request; give {advice}."
        else:
            advice = f"Give {advice}."
        return SignInNeeded(f"{what} {advice}", challenge.params if challenge else {})


def as_a_person(url: str, tokens: Path) -> oauth.UserAuth:
    """It never opens a browser by itself. The SDK makes the folder and its file for their owner alone."""
    app = oauth.OAuthApp(_NAME, store=oauth.FileOAuthStore(tokens, encryption_key=None))
    return app.auth(url, user_id=_USER)


def sentence_of(error: oauth.OAuthError) -> str:
    """Without the SDK's advice, which is for programmers, or the issuer's words, which may quote a token."""
    return f"{one_line(str(error).partition('. ')[0], 300)}."


class _Tokens(httpx2.Auth):
    """The SDK's flow, with each token masked before a server can repeat it, and with our kinds of error."""

    def __init__(
        self,
        user: oauth.UserAuth,
        redact: Redactor,
        failure: Callable[[oauth.OAuthError], Exception],
        renewing: bool,
    ) -> None:
        self._renewing = renewing
        self._user, self._redact, self._failure = user, redact, failure
        self._masked = ""

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        try:
            async with aclosing(self._user.async_auth_flow(request)) as flow:
                with suppress(StopAsyncIteration):
                    response = yield self._noted(await anext(flow))
                    # A call that needs more scopes fails alone, as it would with a token in `headers`.
                    while self._renewing and response.status_code != httpx2.codes.FORBIDDEN:
                        response = yield self._noted(await flow.asend(response))
        except oauth.OAuthError as error:
            raise self._failure(error) from None

    def _noted(self, request: httpx2.Request) -> httpx2.Request:
        if (token := request.headers.get("Authorization", "").partition(" ")[2]) != self._masked:
            self._redact.add([token])
            self._masked = token
        return request

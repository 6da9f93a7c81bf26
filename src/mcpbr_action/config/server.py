"""The config's `mcp_server` section."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, field_validator, model_validator

from mcpbr_action.config.services import ServiceConfig, ServiceName
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.validation import Milliseconds, Strict, Text

LIVE, STAND_IN = "live", "stand-in"
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_BLANK = ("", "bearer", "basic", "token")


class OAuthConfig(Strict):
    """A client that gets its own tokens, by OAuth's client credentials grant."""

    issuer: Text
    """The authorization server's address. The secret goes there alone, whatever the MCP server says."""
    client_id: Text
    """The client's id at the issuer."""
    client_secret: Annotated[str, Field(repr=False)]
    """Its secret. Write it as `${VAR}`."""
    scopes: list[str] = []
    """Those to ask for. By default, the issuer chooses."""
    resource: Text | None = None
    """What the token is for, if that is not `url`."""

    @field_validator("issuer")
    @classmethod
    def _is_an_issuer(cls, issuer: str) -> str:
        if urlsplit(issuer).scheme not in ("http", "https"):
            raise ValueError("this must be an https:// address.")
        return issuer

    @field_validator("client_id", "client_secret")
    @classmethod
    def _without_a_pasted_line_break(cls, text: str) -> str:
        return text.strip()

    @field_validator("scopes")
    @classmethod
    def _one_by_one(cls, scopes: list[str]) -> list[str]:
        return " ".join(scopes).split()


class ServerConfig(Strict):
    """The MCP server under test."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")] = "mcpbr"
    """The agent sees each tool as `mcp__NAME__TOOL`."""
    command: Text | None = None
    """The program that starts the server, in the server's own container."""
    args: list[str] = []
    """Its arguments. `{workdir}` stands for the task's workspace."""
    env: dict[str, str] = {}
    """The only variables that the server and its build receive."""
    url: Text | None = None
    """An HTTP server: a remote one, or with `command`, where it listens inside its container."""
    headers: dict[str, str] = {}
    """Sent with every HTTP request to the server."""
    oauth: OAuthConfig | None = None
    """Client credentials for an HTTP server that asks for OAuth."""
    transport: Literal["stdio", "http", "sse"] | None = None
    """By default: stdio with no `url`, SSE for a `url` that ends in /sse, else Streamable HTTP."""
    build: Text | None = None
    """A shell command that runs once per run, in the server's copy of the project, or `none`. By default, the
    one that the project's lock file calls for."""
    image: Text | None = None
    """The server's image, or `task` for each task's own. By default, the runner image."""
    dockerfile: Text | None = None
    """A Dockerfile to build the server's image from."""
    context: Text | None = None
    """The folder that `dockerfile` is built from. By default, the project."""
    network: Text | None = None
    """`none`, `host` or a Docker network's name. By default, the engine's own."""
    upstream: Text = LIVE
    """What answers the server's requests in trials: `live`, `stand-in`, or a folder of HAR recordings."""
    services: dict[ServiceName, ServiceConfig] = {}
    """Containers such as a database that start beside the server, fresh for each trial, by host name."""
    startup_timeout_ms: Milliseconds = 60_000
    """How long the server may take to complete its handshake and list its tools."""
    tool_timeout_ms: Milliseconds = 120_000
    """How long one tool call may take."""
    build_timeout_ms: Milliseconds = 900_000
    """How long `build`, or building `dockerfile`, may take."""
    setup_command: Text | None = None
    """A shell command that runs in the server's container before each start, such as an indexer."""
    setup_timeout_ms: Milliseconds = 900_000
    """How long `setup_command` may take."""
    system_prompt_append: str = ""
    """Added to the system prompt in the arm with the server alone."""
    disallowed_native_tools: list[str] = []
    """The agent's own tools that the arm with the server does without."""

    _is_guessed: bool = PrivateAttr(default=False)

    @property
    def has_a_build(self) -> bool:
        return self.build not in (None, "none")

    @property
    def is_sealed_in_trials(self) -> bool:
        return self.upstream != LIVE

    @property
    def recordings(self) -> str | None:
        """Their folder."""
        return None if self.upstream in (LIVE, STAND_IN) else self.upstream

    @property
    def build_is_guessed(self) -> bool:
        return self._is_guessed

    def with_guessed(self, settings: Json) -> Self:
        guessed = self.model_copy(update=settings)
        guessed._is_guessed = True
        return guessed

    @property
    def argv(self) -> list[str]:
        return [self.command or "", *self.args]

    @property
    def wire(self) -> Literal["stdio", "http", "sse"]:
        if self.transport:
            return self.transport
        if self.url is None:
            return "stdio"
        return "sse" if urlsplit(self.url).path.rstrip("/").endswith("/sse") else "http"

    @property
    def port(self) -> int | None:
        parts = urlsplit(self.url or "")
        return parts.port or {"http": 80, "https": 443}.get(parts.scheme)

    @property
    def possible_credentials(self) -> list[str]:
        """The names of the headers that hold something. A secret that CI withholds leaves one blank."""
        return [name for name, value in self.headers.items() if value.strip().lower() not in _BLANK]

    @property
    def placeholders(self) -> set[str]:
        """The names, such as `workdir`, that its start needs a value for."""
        words = " ".join([*self.argv, *self.env.values(), self.setup_command or ""])
        return set(re.findall(r"\{(workdir|instance_id|repo|repo_name|base_commit)\}", words))

    def is_a_service(self, host: str) -> bool:
        return bool(self.services) and host.lower() in (*map(str.lower, self.services), *_LOOPBACK)

    @field_validator("url")
    @classmethod
    def _is_http(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("this must be an http:// or https:// address.")
        return url

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not (self.command or self.url):
            raise ValueError("give `command` to start the server, or `url` to reach one.")
        if self.image and self.dockerfile:
            raise ValueError("give `image` or `dockerfile`, not both.")
        if self.context and not self.dockerfile:
            raise ValueError("`context` needs `dockerfile`.")
        if (self.wire == "stdio") != (self.url is None):
            raise ValueError("`url` goes with the transports `http` and `sse`, and they need it.")
        if self.headers and not self.url:
            raise ValueError("`headers` needs `url`.")
        if self.oauth and not self.url:
            raise ValueError("`oauth` needs `url`.")
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise ValueError("give `oauth` or an `Authorization` header, not both.")
        if self.is_sealed_in_trials and not self.command:
            raise ValueError(
                "`upstream` needs `command`; a remote server's requests cannot be answered here."
            )
        if self.is_sealed_in_trials and self.oauth:
            raise ValueError("with `upstream` the server is sealed, and cannot reach the issuer of `oauth`.")
        if not self.command:
            for key in (
                "args",
                "env",
                "build",
                "setup_command",
                "image",
                "dockerfile",
                "network",
                "services",
            ):
                if getattr(self, key):
                    raise ValueError(f"`{key}` needs `command`; a remote server is not started here.")
        return self

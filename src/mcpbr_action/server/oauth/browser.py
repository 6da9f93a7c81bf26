"""A person signs in, in this machine's browser."""

from collections.abc import Mapping
from pathlib import Path

from mcp.client import oauth

from mcpbr_action.server.oauth.access import as_a_person, sentence_of
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor


async def sign_in(url: str, tokens: Path, challenge: Mapping[str, str], redact: Redactor) -> None:
    """`challenge` has the parameters of the server's 401, if one has been seen."""
    asked = oauth.Challenge(server_url=url, params=dict(challenge)) if challenge else None
    try:
        await oauth.authorize_in_browser(as_a_person(url, tokens), asked)
    except oauth.OAuthError as error:
        raise UsageError(
            f"Could not sign in. {redact(sentence_of(error))} You can also give a token with --header, "
            "or a client in `mcp_server.oauth`."
        ) from None

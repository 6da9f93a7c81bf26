"""`check` at a person's terminal, where a server may ask them to sign in."""

import sys
from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from mcpbr_action.run.request import RunRequest
from mcpbr_action.server.oauth.token_folder import token_folder, why_no_person_signs_in
from mcpbr_action.util.errors import SignInNeeded, UsageError

Result = TypeVar("Result")


async def signing_in(request: RunRequest, check: Callable[[], Awaitable[Result]], *, first: bool) -> Result:
    """The browser opens `first`, or else when the server asks. No deadline of the probe runs meanwhile."""
    if first:
        await _sign_in(request, {})
        return await check()
    try:
        return await check()
    except SignInNeeded as needed:
        attended = sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()
        if not (attended and token_folder(request.project, request.environ)):
            raise
        await _sign_in(request, needed.challenge)
    return await check()


async def _sign_in(request: RunRequest, challenge: Mapping[str, str]) -> None:
    from mcpbr_action.server.oauth.browser import sign_in

    project = request.project
    if (tokens := token_folder(project, request.environ)) is None:
        raise UsageError(f"Leave out --sign-in: {why_no_person_signs_in(project, request.environ)}.")
    await sign_in(str(project.config.mcp_server.url), tokens, challenge, project.redact)

"""The connection to GitHub's API, and what is worth trying again."""

import time
from collections.abc import Callable
from typing import IO, TypeVar

import requests
from github import Auth, Github, GithubException, RateLimitExceededException

from mcpbr_action import __version__
from mcpbr_action.util.errors import InfraError, McpbrError, UsageError
from mcpbr_action.util.text import one_line

PAUSES = (0.5, 2, 5)
LONGEST_WAIT = 90
TIMEOUT = 30

Result = TypeVar("Result")


class GitHubError(InfraError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(GitHubError):
    """The token lacks a permission. On a fork's pull request that is normal."""


class TooLarge(Exception):
    """The message completes "it ..."."""


class Api:
    def __init__(self, url: str, token: str, repository: str) -> None:
        self.github = Github(
            base_url=url,
            auth=Auth.Token(token) if token else None,
            user_agent=f"mcpbr-action/{__version__}",
            timeout=TIMEOUT,
            per_page=100,
            lazy=True,
            # PyGithub would repeat a POST that may have arrived, and can wait an hour for a rate limit.
            retry=None,
            # A run makes a handful of calls, one at a time.
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self.repository = self.github.get_repo(repository)
        self.owner = repository.partition("/")[0]

    def download(self, address: str, archive: IO[bytes], most_mb: int) -> None:
        """Replace what `archive` holds with the file that the API redirects to."""
        status, headers, _ = self.github.requester.requestJson("GET", address)
        if status != 302:
            raise GithubException(status, headers=headers)
        archive.seek(0)
        archive.truncate()
        # The address is signed and belongs to another service, which must not see the token.
        with requests.get(headers["location"], stream=True, timeout=TIMEOUT) as response:
            if not response.ok:
                raise GithubException(response.status_code)
            for chunk in response.iter_content(1 << 20):
                archive.write(chunk)
                check_size(archive.tell(), most_mb)


def check_size(size: int, most_mb: int) -> None:
    if size > most_mb * 1_000_000:
        raise TooLarge(f"is larger than {most_mb:,} MB")


def persist(operation: Callable[[], Result]) -> Result:
    """Carry `operation` through brief outages and rate limits. It must be safe to repeat."""
    pauses = iter(PAUSES)
    while True:
        try:
            return operation()
        except (GithubException, requests.RequestException) as error:
            wait, pause = _wait_before_retry(error), next(pauses, None)
            if wait is None or pause is None or wait > LONGEST_WAIT:
                raise _explained(error, lasting=wait is None) from None
            time.sleep(max(wait, pause))


def unread(what: str, error: GitHubError, permission: str = "actions: read") -> McpbrError:
    """Why a job could not read what it needs, and whose move it is. `what` completes "Could not ..."."""
    problem = f"Could not {what}: {error}"
    if isinstance(error, Forbidden):
        return UsageError(f"{problem}; give the job the permission `{permission}`.")
    # To a token that cannot see a private repository, GitHub says that there is none.
    if error.status in (401, 404):
        return UsageError(f"{problem}; set the input `github-token` to a token for this repository.")
    return InfraError(f"{problem}; run the job again later.")


def _wait_before_retry(error: Exception) -> float | None:
    """The seconds that GitHub asks for, or None if trying again cannot help."""
    if not isinstance(error, GithubException):
        return 0
    headers = {name.lower(): value for name, value in (error.headers or {}).items()}
    if headers.get("retry-after", "").isdigit():
        return int(headers["retry-after"])
    if error.status in (403, 429) and headers.get("x-ratelimit-remaining") == "0":
        return int(headers.get("x-ratelimit-reset", 0)) - time.time() + 1
    if error.status == 429 or isinstance(error, RateLimitExceededException):
        return 60
    return 0 if error.status >= 500 else None


def _explained(error: Exception, *, lasting: bool) -> GitHubError:
    if not isinstance(error, GithubException):
        # The exception's own text can hold a signed address.
        return GitHubError(f"GitHub did not answer ({type(error).__name__})")
    said = error.data.get("message") if isinstance(error.data, dict) else None
    message = f"GitHub answered {error.status}" + (f" ({one_line(str(said), 100)})" if said else "")
    return (Forbidden if lasting and error.status == 403 else GitHubError)(message, error.status)

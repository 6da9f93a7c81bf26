"""The one comment on a pull request, edited by every run."""

import contextlib
import re

from github import UnknownObjectException
from github.IssueComment import IssueComment

from mcpbr_action.github.event import Event, SourceRun
from mcpbr_action.github_api.client import Api, GitHubError, persist

WORKFLOW_BOT = "github-actions[bot]"
_MARKER = re.compile(
    r"<!-- mcpbr-action id=(?P<id>\S*) run=(?P<run>\d+) commit=(?P<commit>\w*)"
    r"(?: relayed=(?P<attempt>\d+))? -->"
)


def post_comment(api: Api, event: Event, pull_request: int, leg: str, text: str) -> None:
    """Make `text` the comment of the matrix leg `leg`, unless a later commit has reported already."""
    for_a_fork = f" relayed={event.source.attempt}" if event.source else ""
    body = f"<!-- mcpbr-action id={leg} run={event.run_id} commit={event.commit}{for_a_fork} -->\n{text}"
    issue = api.repository.get_issue(pull_request)
    author = _own_login(api)

    def ours() -> list[IssueComment]:
        return [comment for comment in issue.get_comments() if _is_sticky(comment, author, leg)]

    # Looks before it writes, so that it can be repeated when a reply was lost.
    def settle() -> None:
        nonlocal author
        comments = ours()
        if not comments:
            # The reply names an App's login, which no call tells. Another job may have posted meanwhile.
            author = issue.create_comment(body).user.login
            comments = ours()
        if not comments:
            return
        oldest, *extra = comments
        newest_body = next((other.body for other in comments if _supersedes(other, event)), body)
        if oldest.body != newest_body:
            oldest.edit(newest_body)
        for duplicate in extra:
            with contextlib.suppress(UnknownObjectException):
                duplicate.delete()

    persist(settle)


def has_reported(api: Api, source: SourceRun, pull_request: int, leg: str) -> bool:
    """Whether the comment already tells of `source`, or of a later run."""
    author = _own_login(api)
    for comment in persist(lambda: list(api.repository.get_issue(pull_request).get_comments())):
        if _is_sticky(comment, author, leg) and (marker := _MARKER.match(comment.body)):
            # A run that can post for itself does so at every attempt.
            told = int(marker["run"]), int(marker["attempt"] or source.attempt)
            if told >= (source.id, source.attempt) and marker["commit"] == source.commit:
                return True
    return False


def _own_login(api: Api) -> str:
    try:
        return persist(lambda: api.github.get_user().login)
    except GitHubError as error:
        # Only a person's token may ask who it is.
        if error.status in (403, 404):
            return WORKFLOW_BOT
        raise


def _is_sticky(comment: IssueComment, author: str, leg: str) -> bool:
    marker = _MARKER.match(comment.body or "")
    return bool(marker and marker["id"] == leg and comment.user and comment.user.login == author)


def _supersedes(comment: IssueComment, event: Event) -> bool:
    marker = _MARKER.match(comment.body)
    return bool(marker and int(marker["run"]) > event.run_id and marker["commit"] != event.commit)

"""Guards that an HTTP server had before, and has no longer."""

from collections.abc import Iterator

from mcpbr_action.record.check_report import BREAKING_CHANGE, HttpAnswers
from mcpbr_action.record.run import Finding, Severity


def lost_guards(before: HttpAnswers | None, now: HttpAnswers | None) -> Iterator[Finding]:
    """A question that went unanswered on either side shows nothing."""
    if before is None or now is None:
        return
    was, status = before.without_credentials, now.without_credentials
    evidence = f"→ a request with no credentials\n← HTTP {status}, where it was {was}"
    if was in (401, 403) and now.open_to_all:
        message = "It now lists its tools for a client with no credentials."
        yield _finding("error", "credentials", message, "Check the credentials of every request.", evidence)
    elif was == 401 and status not in (None, 401):
        message = "A client with no credentials no longer gets the 401 that tells it to sign in."
        yield _finding("warning", "401", message, "Answer 401, with `WWW-Authenticate`.", evidence)
    was, status = before.other_origin, now.other_origin
    if was and status and not before.takes(was) and now.takes(status):
        evidence = f"→ a request with another site's Origin\n← HTTP {status}, where it was {was}"
        fix = "Answer 403 to an `Origin` that is not on your list."
        yield _finding(
            "warning", "origin", "It no longer refuses requests from other web sites.", fix, evidence
        )


def _finding(severity: Severity, subject: str, message: str, fix: str, evidence: str) -> Finding:
    return Finding(
        rule=BREAKING_CHANGE,
        family="security",
        severity=severity,
        subject=subject,
        message=message,
        fix=fix,
        evidence=evidence,
    )

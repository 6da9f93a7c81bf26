"""What an alert says, and its delivery through apprise."""

# mypy: allow-untyped-calls

import html
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self
from urllib.parse import parse_qsl, unquote, urlsplit

from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.email import NotifyEmail

from mcpbr_action.alerts.settings import Alerts, Mail
from mcpbr_action.record.run import Run
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line, plural

SLACK_LIMIT = 3_000
DISCORD_LIMIT = 2_000
MAIL_LIMIT = 30_000
_IMPLICIT_TLS_PORT = 465


@dataclass(frozen=True)
class Alert:
    title: str
    lines: list[str]
    link: str

    @classmethod
    def of(cls, run: Run) -> Self:
        origin = run.metadata
        regressed = run.having("regressed")
        what = f"{plural(len(regressed), 'task')} regressed" if regressed else run.problems[0].title
        where = f"pull request #{origin.pull_request}" if origin.pull_request else origin.ref
        places = filter(None, [run.server.name if run.server else "", where, origin.short_commit])
        lines = [
            f"Verdict: {run.verdict}. {', '.join(places)}".strip(),
            *(f"{each.title}. {each.detail}" for each in run.problems if each.kind != "regression"),
            *(
                f"{each.task_id}: passed {each.before} before, {each.now} now. {each.detail}"
                for each in regressed
            ),
        ]
        return cls(one_line(f"mcpbr-action: {what}", 150), list(map(one_line, lines)), origin.url or "")

    def body(self, limit: int) -> str:
        """As many whole lines as fit in `limit` characters, and a count of the rest."""
        room = limit - len("And 1,000,000 more.")
        kept: list[str] = []
        for line in self.lines:
            room -= len(line) + 1
            if room < 0:
                return "\n".join([*kept, f"And {len(self.lines) - len(kept):,} more."])
            kept.append(line)
        return "\n".join(kept)


def channels(alerts: Alerts) -> dict[str, Callable[[Alert], bool]]:
    found: dict[str, Callable[[Alert], bool]] = {}
    if alerts.slack:
        found["Slack"] = partial(_slack, alerts.slack)
    if alerts.discord:
        found["Discord"] = partial(_discord, alerts.discord)
    if alerts.mail:
        found["email"] = partial(_email, alerts.mail)
    return found


def _slack(url: str, message: Alert) -> bool:
    body = message.body(SLACK_LIMIT - len(message.title) - len(message.link) - 2)
    # Slack reads `<!channel>` as a mention even with its markup off.
    text = html.escape(f"{message.title}\n{body}\n{message.link}".strip(), quote=False)
    return _post(
        url, text, {"message": "text", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    )


def _discord(url: str, message: Alert) -> bool:
    opening, closing = "```\n", f"\n```\n{message.link}".rstrip()
    body = message.body(DISCORD_LIMIT - len(opening + message.title + closing) - 1)
    text = opening + f"{message.title}\n{body}".replace("`", "'") + closing
    # Without `wait`, Discord reports success for a message that it drops.
    return _post(url, text, {"message": "content", "allowed_mentions": {"parse": []}}, wait="true")


def _post(url: str, text: str, fields: Json, **query: str) -> bool:
    """Apprise's own Slack and Discord plugins fix the host, and turn `@name` in the text into mentions."""
    parts = urlsplit(url)
    hook = NotifyJSON(
        secure=parts.scheme == "https",
        user=unquote(parts.username or "") or None,
        password=unquote(parts.password or "") or None,
        host=parts.hostname,
        port=parts.port,
        fullpath=parts.path,
        params=dict(parse_qsl(parts.query)) | query,
        # An empty value drops one of apprise's own fields, and a name renames it.
        payload=dict.fromkeys(("version", "title", "attachments", "type"), "") | fields,
    )
    return bool(hook.send(text))


def _email(mail: Mail, message: Alert) -> bool:
    local = mail.host in ("localhost", "127.0.0.1", "::1")
    letter = NotifyEmail(
        smtp_host=mail.host,
        port=mail.port,
        secure_mode="ssl" if mail.port == _IMPLICIT_TLS_PORT else "insecure" if local else "starttls",
        user=mail.user or None,
        password=mail.password or None,
        from_addr=mail.sender,
        targets=list(mail.to),
        format="text",
    )
    return bool(letter.send(f"{message.body(MAIL_LIMIT)}\n{message.link}", message.title))

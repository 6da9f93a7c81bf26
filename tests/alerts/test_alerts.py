import base64
import json
from datetime import UTC, datetime

import pytest

from mcpbr_action.alerts.send import send_alerts
from mcpbr_action.alerts.settings import Alerts, Mail
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel
from mcpbr_action.record.base import Location, Origin
from mcpbr_action.record.run import Comparison, Metadata, Problem, Run, TaskChange, Totals
from mcpbr_action.util.errors import UsageError
from tests.support.inboxes import http_inbox, smtp_inbox
from tests.support.run_request import request_for

MARKUP = "``` <!channel> @everyone <b>&</b>\r\nBcc: x@example.com"


def saved_run(tasks, change="regressed", problems=()):
    now = datetime.now(UTC)
    changes = [TaskChange(task_id=task, change=change) for task in tasks]
    return Run(
        metadata=Metadata(
            timestamp=now, version="1", config_location=Location(path="c"), url="https://ci.test/1"
        ),
        comparison=Comparison(reference=Origin(timestamp=now), totals=Totals(), tasks=changes),
        problems=[Problem(kind=kind, title="Trouble") for kind in problems],
    )


def test_a_regression_reaches_every_channel_and_a_failed_alert_changes_nothing(project, capsys):
    task = ("-M", "-t", example.BROKEN_TASK)
    broken_slack = http_inbox(lambda request: (500 if "slack" in request.path else 200, "text/plain", b""))
    with ScriptedModel(example.policy) as model, broken_slack as hooks, smtp_inbox() as mail:
        flags = [
            *(f"--slack-webhook={hooks.url}/slack/canary", "--email-to=a@example.com, b@example.com"),
            *("--email-from=ci@example.com", "--smtp-host=127.0.0.1", f"--smtp-port={mail.port}"),
            *("--smtp-user=ci", "--smtp-password=p@ss/canary"),
        ]
        environ = {"MCPBR_DISCORD_WEBHOOK": f"{hooks.url}/discord/canary?thread_id=7"}
        project.run(model, *task, *flags, "--trials=3", out="main", environ=environ)
        assert hooks.received + mail.received == []
        example.break_tool(project.root)
        run = project.run(model, *task, *flags, "--baseline-results=main", environ=environ)
    assert (run.exit_code, run.regressions) == (1, [example.BROKEN_TASK])
    slack, discord = hooks.received
    [session] = mail.received
    assert discord.path == "/discord/canary?thread_id=7&wait=true"
    for text in (
        json.loads(slack.body)["text"],
        json.loads(discord.body)["content"],
        session.letter.get_content(),
    ):
        assert f"{example.BROKEN_TASK}: passed 3 of 3 before, 0 of" in text
    assert session.letter["subject"] == "mcpbr-action: 1 task regressed"
    assert sum(line.startswith("rcpt") for line in session.commands) == 2
    assert "AUTH PLAIN " + base64.b64encode(b"\0ci\0p@ss/canary").decode() in session.commands
    printed = "".join(capsys.readouterr())
    assert "The Slack alert was not delivered" in printed
    assert "canary" not in printed + project.everything_written()


def test_text_stays_text_and_fits_each_service():
    run = saved_run([MARKUP, *(f"task-{number}" for number in range(2000))])
    with http_inbox() as hooks, smtp_inbox() as mail:
        post = Mail(("a@example.com",), "ci@example.com", "127.0.0.1", mail.port, "", "")
        send_alerts(run, Alerts(hooks.url, hooks.url, post), print)
    slack, discord = (json.loads(request.body) for request in hooks.received)
    text, content, letter = slack.pop("text"), discord.pop("content"), mail.received[0].letter
    assert slack == {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    assert ("<" in text, "&lt;!channel&gt;" in text, len(text) < 3100) == (False, True, True)
    assert discord == {"allowed_mentions": {"parse": []}}
    assert (content.count("`"), 1800 < len(content) <= 2000) == (6, True)
    assert content.endswith(" more.\n```\nhttps://ci.test/1")
    assert (letter.get_content_type(), letter["bcc"]) == ("text/plain", None)
    assert "<b>&</b>" in letter.get_content()


@pytest.mark.parametrize(("problems", "alerts"), [([], 0), (["infrastructure"], 0), (["server"], 1)])
def test_a_suspicion_or_an_outage_alerts_nobody(problems, alerts):
    with http_inbox() as hooks:
        send_alerts(saved_run(["a"], "suspected", problems), Alerts(slack=hooks.url), print)
    assert len(hooks.received) == alerts


def test_a_server_that_has_gone_is_reported_without_its_address():
    with http_inbox() as hooks:
        pass
    said = []
    post = Mail(("a@example.com",), "ci@example.com", "127.0.0.1", hooks.port, "", "")
    send_alerts(saved_run(["a"]), Alerts(hooks.url, "http://127.0.0.1:99999/x", post), said.append)
    assert said == [
        f"The {name} alert was not delivered; check its settings." for name in ("Slack", "Discord", "email")
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--slack-webhook=hooks/canary", "whole https:// address"),
        ("--email-to=a@example.com", "needs --email-from and --smtp-host"),
        ("--email-to=a --email-from=b@example.com --smtp-host=localhost", "`a` is not"),
        (
            "--email-to=a@example.com --email-from=b@example.com --smtp-host=localhost --smtp-port=x",
            "port number",
        ),
        ("--smtp-password=canary", "give the server its own"),
    ],
)
def test_bad_settings_are_refused_before_the_run_and_no_server_gets_an_alerts_secret(
    tmp_path, flags, message
):
    (tmp_path / "mcpbr.yaml").write_text("mcp_server: {command: x, args: ['${INPUT_EXTRA_ARGS}']}")
    environ = {"INPUT_EXTRA_ARGS": flags if "password" in flags else ""}
    with pytest.raises(UsageError, match=message) as refusal:
        request_for(flags.split(), environ, Checkout(tmp_path, confined=True))
    assert "canary" not in str(refusal.value)

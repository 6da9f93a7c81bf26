"""Which recording answers a request, what a HAR file may look like, and what is kept out of one."""

import base64
import gzip
import json
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.upstream.by_hand import HandReply, first_to_answer
from mcpbr_action.upstream.interface import Reply, Request
from mcpbr_action.upstream.recordings.credentials import DUMMY_JWT
from mcpbr_action.upstream.recordings.folder import Folder
from mcpbr_action.upstream.recordings.har import as_har, read_har
from mcpbr_action.upstream.recordings.playback import Playback
from mcpbr_action.upstream.recordings.scrubbing import Scrubber
from mcpbr_action.upstream.recordings.take import Entry, Take
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor

THEN = datetime(2026, 3, 10, 9, 30, 15, tzinfo=UTC)
NOW = THEN + timedelta(days=100, hours=3)
A, B = (
    str(uuid.UUID(int=number * 0x1111_2222_3333_4444_5555_6666_7777_8888, version=4)) for number in (1, 3)
)
KEY = "r3al" + "KeyOfTheUser" * 2
FORM = {"content-type": "application/x-www-form-urlencoded"}


def request(line, body=b"", headers=None):
    method, target = line.split()
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Request("api.example.com", method, target, headers or {}, body)


def entry(sent, answer="ok", status=200, headers=None):
    sent = request(sent) if isinstance(sent, str) else sent
    return Entry(
        sent, Reply(status, answer if isinstance(answer, bytes) else answer.encode(), headers or {}), THEN
    )


def answers(takes, *sent, told=""):
    playback = Playback([Take(entries) for entries in takes], Redactor(["dummy0123456789"]))
    playback.tell(told)
    replies = [playback.answer(request(each) if isinstance(each, str) else each, NOW) for each in sent]
    return [reply and reply.body.decode() for reply in replies]


def multipart(boundary, content):
    body = b"--%s\r\n\r\n%s\r\n--%s--" % (boundary.encode(), content, boundary.encode())
    return request("POST /files", body, {"content-type": f"multipart/form-data; boundary={boundary}"})


def since(moment, days=7, form=datetime.isoformat):
    return request("POST /events", {"since": form(moment - timedelta(days=days))})


def epoch(moment):
    return int(moment.timestamp() * 1000)


def day(moment):
    return moment.date().isoformat()


@pytest.mark.parametrize(
    ("recorded", "sent", "matches"),
    [
        ("GET /a?x=1&y=a%20b", "GET /a?y=a+b&x=1", True),
        ("GET /a?x=1&x=2", "GET /a?x=2&x=1", False),
        ("GET /a?x=1", "GET /a", False),
        ("GET /a/b%2Fc", "GET /a/b/c", False),
        ("GET /a?_=1&nonce=abc", "GET /a?_=2&nonce=xyz", True),
        ("GET /bot[redacted]/me?k=[redacted]", "GET /botdummy0123456789/me?k=dummy0123456789", True),
        (request("POST /a", {"x": 1, "y": [1, 2]}), request("POST /a", b'{"y":[1,2],"x":1}'), True),
        (request("POST /a", {"x": 1}), request("POST /a", {"x": "1"}), False),
        (
            request("POST /a", {"x": 1}),
            request("POST /a", gzip.compress(b'{"x":1}'), {"content-encoding": "gzip"}),
            True,
        ),
        (request("POST /a", b"x=1&password=one", FORM), request("POST /a", b"password=two&x=1", FORM), True),
        (multipart("one1", b"\xff\x00"), multipart("two2", b"\xff\x00"), True),
        (multipart("one1", b"\xff\x00"), multipart("two2", b"\xfe\x00"), False),
        (since(THEN), since(NOW), True),
        (since(THEN, form=epoch), since(NOW, form=epoch), True),
        (since(THEN, form=day), since(NOW, form=day), True),
        (since(THEN), since(NOW, days=30), False),
        (since(THEN), since(NOW + timedelta(hours=2)), False),
        (since(THEN, form=epoch), since(NOW, form=lambda moment: epoch(moment) // 1000), False),
        (request("POST /a", {"id": A}), request("POST /a", {"id": B}), True),
        (f"GET /pages/{A}", f"GET /pages/{B}", False),
        (request("GET /a", headers={"authorization": "[redacted]"}), "GET /a", False),
        (
            request("GET /a", headers={"notion-version": "1"}),
            request("GET /a", headers={"notion-version": "2"}),
            False,
        ),
        (request("POST /a", {}, {"content-type": "application/json"}), request("POST /a", {}), False),
        (request("GET /a", headers={"accept": "application/vnd.github.diff"}), "GET /a", False),
        (request("GET /a", headers={"accept": "application/json, text/plain, */*"}), "GET /a", True),
        ("GET /a", request("GET /a", headers={"x-client-version": "2", "accept": "*/*"}), True),
    ],
)
def test_what_may_differ(recorded, sent, matches):
    assert answers([[entry(recorded)]], sent) == ["ok" if matches else None]


def test_an_id_or_a_time_that_the_server_was_given_must_be_exact():
    with_a, with_b = (request("POST /a", {"parent": each}) for each in (A, B))
    assert answers([[entry(with_a)]], with_b, told=B.replace("-", "")) == [None]
    assert answers([[entry(with_a)]], with_b, told=A) == [None]
    assert answers([[entry("GET /a", A), entry(with_a)]], "GET /a", with_b) == [A, None]
    assert answers([[entry(since(THEN, 0, day))]], since(NOW, 0, day), told=day(THEN)) == [None]


@pytest.mark.parametrize(
    ("recorded", "sent", "told", "days_later", "matches"),
    [
        ("2026-06-10T00:00:00Z", "2026-06-11T00:00:00Z", "due 2026-06-10", 0.9, False),
        ("2026-06-10T10:00:00Z", "2026-06-10T11:00:00Z", "at 2026-06-10T10:00:00", 0.01, False),
        ("2026-06-10", "2026-06-09", "", 0, False),
        ("2026-03-01", "2026-04-01", "", 2, False),
        ("2026-03-01", "2026-04-01", "", 25, True),
        ("2026-03-10T00:00:00Z", "2026-03-11T00:00:00Z", "", 0.9, True),
    ],
)
def test_a_round_time_that_is_wrong_does_not_pass_for_the_clocks(recorded, sent, told, days_later, matches):
    playback = Playback([Take([entry(request("POST /events", {"start": recorded}))])])
    playback.tell(told)
    reply = playback.answer(request("POST /events", {"start": sent}), THEN + timedelta(days=days_later))
    assert bool(reply) == matches


def test_a_fresh_id_is_carried_through_later_requests_and_replies():
    take = [entry(f"PUT /notes/{A}", f"made {A}"), entry(f"GET /notes/{A}", f"read {A}")]
    assert answers([take], f"PUT /notes/{B}", f"GET /notes/{B}") == [f"made {B}", f"read {B}"]


def test_a_read_shows_only_the_writes_that_were_made():
    take = [entry("GET /n/1", "old"), entry("PATCH /n/1", "done"), entry("GET /n/1", "new")]
    assert answers([take], *["GET /n/1"] * 2, "PATCH /n/1", *["GET /n/1"] * 2) == [
        "old",
        "old",
        "done",
        "new",
        "new",
    ]
    assert answers([take], "PATCH /n/1", "GET /n/1", "PATCH /n/1") == ["done", "new", None]
    assert answers([take[:2]], "PATCH /n/1", "GET /n/1") == ["done", None]
    assert answers([take[1:]], "GET /n/1") == [None]


def test_a_search_repeats_and_follows_writes_elsewhere():
    take = [entry("POST /search", "none"), entry("POST /pages", "made"), entry("POST /search", "one")]
    assert answers([take], *["POST /search"] * 2, "POST /pages", "POST /search") == [
        "none",
        "none",
        "made",
        "one",
    ]


@pytest.mark.parametrize(
    ("line", "repeats"), [("POST /api/users.list", True), ("POST /api/createList", False)]
)
def test_a_post_repeats_only_if_it_reads(line, repeats):
    assert answers([[entry(line)]], line, line) == ["ok", "ok" if repeats else None]


def test_polls_and_retries_come_in_order():
    take = [entry("POST /jobs", "busy", 429), entry("POST /jobs", "begun")]
    take += [entry("GET /jobs/1", state) for state in ("running", "done")]
    assert answers([take], *["POST /jobs"] * 2, *["GET /jobs/1"] * 3) == [
        "busy",
        "begun",
        "running",
        "done",
        "done",
    ]


def test_another_take_answers_what_the_first_lacks_and_what_follows_from_it():
    first = [entry("GET /n", "old"), entry("GET /me", "me")]
    second = [entry("DELETE /n/1", "gone"), entry("GET /n", "new")]
    assert answers([first, second], "GET /n", "DELETE /n/1", "GET /n", "GET /me") == [
        "old",
        "gone",
        "new",
        "me",
    ]


def test_a_file_gives_back_every_byte(tmp_path):
    latin = {"content-type": "text/plain; charset=iso-8859-1"}
    entries = [
        entry(multipart("b", bytes(range(256))), bytes(range(256)), headers={"link": "<a>\n<b>"}),
        entry("GET /text?q=%C3%A9", "é \u2028 😀"),
        entry("GET /latin", "Ã©".encode("latin-1"), headers=latin),
    ]
    (tmp_path / "a.har").write_bytes(as_har("a", [entries, entries[:1]]))
    assert [take.entries for take in read_har(tmp_path / "a.har", "a.har")] == [entries, entries[:1]]


def browsers(url, status=200, sent=None, headers=(), **content):
    asked = {"method": "POST" if sent else "GET", "url": url, "httpVersion": "h2", "postData": sent}
    asked["headers"] = [{"name": ":authority", "value": "x"}, {"name": "Authorization", "value": "Bearer x"}]
    response = {"status": status, "headers": [{"name": name, "value": value} for name, value in headers]}
    return {
        "request": asked,
        "response": response | {"content": content},
        "startedDateTime": "2026-03-10T09:30:15.123+01:00",
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_browsers_file_answers_for_every_task(tmp_path, encoding):
    site, packed = "https://API.example.com:443", base64.b64encode(gzip.compress(b"kept packed")).decode()
    form = {"mimeType": FORM["content-type"], "params": [{"name": "q", "value": "a b"}]}
    entries = [
        browsers(
            f"{site}/plain?api_key=abc#top",
            headers=[("Content-Encoding", "br"), ("Set-Cookie", "a=b")],
            text="plain",
        ),
        browsers(f"{site}/packed", headers=[("content-encoding", "gzip")], text=packed, encoding="base64"),
        browsers(f"{site}/cached", 304, text="cached"),
        browsers(f"{site}/form", sent=form, text="sent"),
        browsers(f"{site}/unsaved", size=900),
        browsers(f"{site}/blocked", 0),
        browsers("wss://api.example.com/live", 101),
        browsers("data:image/png;base64,AAAA", text=""),
    ]
    (tmp_path / "Site.HAR").write_text(json.dumps({"log": {"entries": entries}}), encoding)
    (tmp_path / "removed.har").write_bytes(as_har("removed", [[entry("GET /unsaved")]]))
    (tmp_path / "other.har").write_text("Another task's, which is not read.")
    playback = Playback(Folder(Checkout(tmp_path), tmp_path, {"mine", "other"}).takes("mine"))
    asked = [
        *map(request, ["GET /plain?api_key=dummy", "GET /packed", "GET /cached"]),
        request("POST /form", b"q=a+b", FORM),
    ]
    replies = [playback.answer(each) for each in asked]
    assert [reply.body for reply in replies] == [b"plain", b"kept packed", b"cached", b"sent"]
    assert {reply.status for reply in replies} == {200}
    assert not any({"content-encoding", "set-cookie"} & reply.headers.keys() for reply in replies)
    assert [playback.answer(request(f"GET /{name}")) for name in ("unsaved", "blocked")] == [None, None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.har is empty; restore it"),
        ('{"log": {"entries": [', "a.har:1: this is not valid JSON"),
        ('{"log":\n<<<<<<< HEAD\n', "a.har holds a merge conflict"),
        ("version https://git-lfs.github.com/spec/v1\n", "a.har is only a pointer to Git LFS"),
        ("[]", "`log` is missing"),
        (
            '{"log": {"entries": [{"request": {"method": "GET"}}]}}',
            r"`log\.entries\.0\.request\.url` is missing",
        ),
        (
            json.dumps({"log": {"entries": [browsers("http://a/", text="*", encoding="base64")]}}),
            "entry 1 has a body",
        ),
        (
            json.dumps({"log": {"entries": [browsers("http://[a/", text="")]}}),
            "entry 1 has an invalid address",
        ),
    ],
)
def test_a_damaged_file_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "a.har").write_text(content)
    with pytest.raises(UsageError, match=message):
        read_har(tmp_path / "a.har", "a.har")


def test_a_link_does_not_lead_out_of_a_pull_requests_checkout(tmp_path):
    (folder := tmp_path / "project/recordings").mkdir(parents=True)
    (tmp_path / "private.har").write_bytes(as_har("a", [[entry("GET /a")]]))
    (folder / "a.har").symlink_to(tmp_path / "private.har")
    with pytest.raises(UsageError, match="outside the checkout"):
        Folder(Checkout(folder.parent, confined=True), folder, {"a"}).takes("a")


BASIC = base64.b64encode(f"me:{KEY}".encode()).decode()
JWT = ".".join(
    base64.urlsafe_b64encode(part.encode()).decode().rstrip("=")
    for part in ('{"alg":"none"}', '{"sub":"someone"}', KEY)
)


@pytest.mark.parametrize(
    ("known", "holding"),
    [
        (
            True,
            entry(request(f"GET /bot{KEY}/me?k={KEY}", {"x": KEY}, {"x-own": KEY}), f"Bad header {BASIC}"),
        ),
        (
            True,
            entry(
                request("PUT /a", gzip.compress(KEY.encode()), {"content-encoding": "gzip"}),
                b"\xff" + KEY.encode(),
            ),
        ),
        (False, entry(request("GET /a", headers={"authorization": f"Bearer {KEY}"}), f"You sent {KEY}.")),
        (False, entry(request("GET /a", headers={"cookie": f"a=b; sid={KEY}"}), f"You sent {KEY}.")),
        (False, entry("GET /a", f"Welcome, {KEY}.", headers={"set-cookie": f"a=b\nsid={KEY}; Secure"})),
        (False, entry("POST /a", headers={"x-subject-token": KEY})),
        (False, entry("POST /a", json.dumps({"data": {"refreshToken": KEY}}))),
        (False, entry("POST /a", json.dumps({"token": KEY}))),
        (False, entry("POST /a", json.dumps({"body": json.dumps({"client_secret": KEY})}))),
        (False, entry("POST /a", f"access_token={KEY}&scope=repo")),
        (False, entry("POST /a", f"<Credentials><SecretAccessKey>{KEY}</SecretAccessKey></Credentials>")),
        (
            False,
            entry("GET /a", json.dumps({"url": f"https://files.example.com/a?b=c&X-Amz-Signature={KEY}"})),
        ),
        (False, entry("GET /a", status=302, headers={"location": f"https://example.com/back?code={KEY}"})),
        (
            False,
            entry(
                "GET /a", json.dumps({"database": f"postgres://me:{KEY}@db/shop", "note": f"use ghp_{KEY}"})
            ),
        ),
        (False, entry(request("POST /a", f"grant_type=refresh_token&refresh_token={KEY}".encode(), FORM))),
    ],
)
def test_no_credential_reaches_a_file(known, holding):
    (clean,) = Scrubber([KEY] * known, {}).scrubbed([holding])
    assert not clean.request.body.startswith(b"\x1f\x8b")
    assert KEY not in repr(clean)
    assert BASIC not in repr(clean)


@pytest.mark.parametrize(
    "held",
    [
        {"temp_clone_token": KEY},
        {"runnersToken": KEY},
        {"token": f"12|{KEY}"},
        {"accessKey": KEY},
        {"connection": f"AccountName=shop;AccountKey={KEY}=="},
        {"Env": ["HOME=/root", f"DB_PASSWORD={KEY}"]},
        {"file": f"PORT=80\nAPI_KEY={KEY}\n"},
        {"variables": [{"key": "DEPLOY_TOKEN", "value": KEY}]},
        {"log": f"Sent Bearer {KEY}."},
        {"remote": f"https://{KEY}@git.example.com/shop"},
        {"hook": f"https://hooks.slack.com/services/T01/B02/{KEY}"},
    ],
)
def test_a_credential_in_the_accounts_data_reaches_no_file(held):
    (clean,) = Scrubber([], {}).scrubbed([entry("GET /a", json.dumps(held))])
    assert KEY not in repr(clean)
    assert json.loads(clean.reply.body).keys() == held.keys()


def test_data_that_only_looks_like_a_credential_stays():
    random = "Zm9vYmFy0123456789abcdefXYZ"
    ids = dict.fromkeys(("nextPageToken", "NextToken", "sync_token", "file_token", "key", "item_key"), random)
    others = {"token": "ETH", "feeToken": "0x" + "a1" * 20, "author": "Someone", "id": A}
    data = json.dumps(
        ids | others | {"readme": "Set API_KEY=your_key_goes_in_here, and send Bearer YOUR_KEY."}
    )
    kept = entry(f"GET /a?pageToken={random}&key=PROJ-12", data, headers={"x-next-page": "2", "etag": random})
    assert Scrubber([KEY], {}).scrubbed([kept]) == [kept]


def test_the_accounts_names_become_the_dummies_and_a_jwt_stays_one():
    names = {"http://api.example.com/": "https://jira.example.com", "me@acme.org": "dummy@example.com"}
    real = entry("GET /user?mail=me%40acme.org", json.dumps({"mail": "me@acme.org", "id_token": JWT}))
    (clean,) = Scrubber([], names).scrubbed([real])
    assert clean.request.url == "https://jira.example.com/user?mail=dummy%40example.com"
    assert json.loads(clean.reply.body) == {"mail": "dummy@example.com", "id_token": DUMMY_JWT}


@pytest.mark.parametrize(
    ("written", "fits"),
    [
        ({"request": "/tasks/7"}, True),
        ({"request": "post https://*.example.com/tasks/{id}/?state=op*"}, True),
        ({"request": "api.example.com"}, True),
        ({"request": "/tasks/*", "containing": "Tulips"}, True),
        ({"request": "/tasks/*", "containing": "Roses"}, False),
        ({"request": "GET /tasks/7"}, False),
        ({"request": "/tasks"}, False),
        ({"request": "/tasks/7?state=closed"}, False),
        ({"request": "other.example.com/tasks/7"}, False),
    ],
)
def test_which_requests_a_reply_by_hand_answers(written, fits):
    replies, sent = [HandReply(**written, times=1)], request("POST /tasks/7?a=1&state=open", ["Tulips"])
    assert [first_to_answer(replies, sent, used) for used in ([None], [0])] == [0 if fits else None, None]


def test_a_reply_by_hand_has_the_numbers_and_booleans_that_were_written(tmp_path):
    (tmp_path / "mcpbr.yaml").write_text(
        "{mcp_server: {command: a, upstream: stand-in}, scenarios: [p.yaml]}"
    )
    (tmp_path / "p.yaml").write_text("""
x-page: &page {has_more: false, total: 0}
replies: [{request: /b, body: [1.5, True]}]
scenarios:
  - id: a
    prompt: p
    rubric: [max_calls: 1]
    replies: [{request: /a, containing: 5, body: {<<: *page, items: [{id: "7", zip: 01234, land: NO}]}}]
""")
    checkout = Checkout(tmp_path)
    (task,) = load_suite(load_project(checkout, checkout.yaml("mcpbr.yaml"), {}, {}), None).tasks
    assert [each.reply().body.decode() for each in task.upstream.by_hand] == [
        '{"has_more": false, "total": 0, "items": [{"id": "7", "zip": "01234", "land": "NO"}]}',
        "[1.5, true]",
    ]

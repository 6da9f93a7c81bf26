"""Where a secret is found, where it is spared, and how a trial gets it back."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpbr_action.record.base import Record
from mcpbr_action.record.trial import Outcome
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor

KEY = "Qz7xK3/bPx&9f8e"


def escapes(character):
    units = character.encode("utf-16-be").hex(" ", 2).split()
    numbered = ["".join(f"\\u{case(unit)}" for unit in units) for case in (str.lower, str.upper)]
    usual = json.dumps(character, ensure_ascii=False)[1:-1]
    return [usual, *numbered, *(["\\/"] if character == "/" else [])]


@given(st.text("ab9/&<>='+\"\\\n\té\u2028😀", max_size=12), st.integers(0, 2), st.data())
def test_a_secret_is_found_whatever_a_json_writer_escapes(inner, nestings, data):
    secret = f"Qz7x{inner}9kWp"
    said = "".join(
        each if each in "Qz7xab9kWp" else data.draw(st.sampled_from(escapes(each))) for each in secret
    )
    assert json.loads(f'"{said}"') == secret
    for _ in range(nestings):
        said = json.dumps(said)[1:-1]
    assert Redactor([secret])(f"is {said}.") == "is [redacted]."


@pytest.mark.parametrize(
    "text",
    [
        "postgres://postgres:{}@db/postgres",
        "PGPASSWORD={} psql -U postgres",
        '{{"user": "postgres", "password": "{}"}}',
        '{{\\"user\\":\\"postgres\\",\\"password\\":\\"{}\\"}}',
        "The password is {}.",
    ],
)
def test_a_public_word_is_masked_only_as_a_credential(text):
    redact = Redactor(["postgres"])
    redact.spare(["postgres-tables"])
    assert redact(text.format("postgres")) == text.format("[redacted]")


def test_a_prompt_stays_even_if_it_gives_the_password():
    prompt = f"Log in with password=postgres and the key {KEY}."
    redact = Redactor(["postgres"])
    redact.spare([prompt])
    redact.add([KEY])
    assert redact(prompt) == prompt


def test_a_server_publishes_a_word_by_a_name_alone_and_a_key_never():
    redact = Redactor(["postgres", "swordfish", KEY])
    schema = {"properties": {KEY: {"enum": ["postgres", KEY], "default": "swordfish"}}}
    redact.spare_names([{"name": KEY, "description": "swordfish", "inputSchema": schema}])
    assert redact(["postgres", "swordfish", KEY]) == ["postgres", "[redacted]", "[redacted]"]


def test_a_second_configs_secrets_are_taken_in():
    redact, other = Redactor(), Redactor([KEY, "postgres"])
    redact.spare(["postgres-tables"])
    redact.absorb(other)
    assert redact([KEY, "postgres"]) == ["[redacted]", "postgres"]


def test_any_record_loses_its_secrets_and_keeps_its_shape():
    class Inner(Record):
        task_id: str
        outcome: Outcome
        passed: dict[str, list[str]]
        at: datetime

    class Outer(Record):
        inner: list[Inner | None]

    inner = Inner(
        task_id="passed", outcome="passed", passed={KEY: [KEY]}, at=datetime(2026, 3, 4, tzinfo=UTC)
    )
    (masked,) = Outer(inner=[inner]).redacted(Redactor([KEY, "passed", "2026-03-04"])).inner
    assert masked == inner.model_copy(update={"passed": {"[redacted]": ["[redacted]"]}})


def test_each_secret_has_its_own_mask_and_a_servers_own_mask_is_none_of_them():
    masks, said = Masks(Redactor([KEY, "swordfish"])), f"[redacted] {KEY} swordfish {KEY}"
    assert masks.hide(said) == "[redacted] [redacted 2] [redacted 3] [redacted 2]"
    assert masks.restore(masks.hide(masks.hide(said))) == said


def test_a_shell_is_given_no_key_that_it_did_not_have():
    masks = Masks(Redactor([KEY, "swordfish"]))
    said = masks.hide(f"{KEY} swordfish")
    assert masks.restore_for_workspace(said) == "[redacted] swordfish"
    masks.hide_from_workspace(KEY)
    assert masks.restore_for_workspace(said) == f"{KEY} swordfish"


@pytest.mark.parametrize(
    "written",
    [
        "p%2fw%2b9%27x%26Zq%20%c3%a9%25",
        "p%2Fw%2B9'x%26Zq%20%C3%A9%25",
        "p/w+9'x&Zq+%C3%A9%25",
        "p%252Fw%252B9%2527x%2526Zq%2520%25C3%25A9%2525",
        "p/w+9&#039;x&amp;Zq é%",
        "p&#x2F;w&#43;9&apos;x&#38;Zq &#233;%",
        r"p\/w+9\u0026#39;x\u0026amp;Zq \u00e9%",
    ],
)
def test_a_secret_is_found_whatever_a_writer_of_urls_or_html_escapes(written):
    assert Redactor(["p/w+9'x&Zq é%"])(f"It was {written}.") == "It was [redacted]."


def test_the_token_of_a_header_in_json_is_masked_by_itself():
    redact = Redactor(['{"Authorization": "Bearer ntn_Zq81xKw7Pm3L", "Version": "1"}'])
    assert redact("Bad token: ntn_Zq81xKw7Pm3L.") == "Bad token: [redacted]."

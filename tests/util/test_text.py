import base64
import json
import re
import string
from urllib.parse import quote
from xml.etree import ElementTree

from mcpbr_action.report.escaping import code, code_block, escape
from mcpbr_action.report.junit import junit_xml
from mcpbr_action.util.secrets import MASK, Redactor
from mcpbr_action.util.text import loggable, one_line, printable
from tests.report.page import Page
from tests.support.made_up import json_value, seeded, text
from tests.support.runs import make_run, make_task

FORMS = [
    str,
    json.dumps,
    lambda secret: json.dumps(secret, ensure_ascii=False),
    lambda secret: quote(secret, safe=""),
    lambda secret: base64.b64encode(secret.encode()).decode(),
]


def secret_of(rng):
    """Its ends are a word that nothing else holds, so that any part which is left shows."""
    ends = ["".join(rng.choices(string.ascii_uppercase, k=7)) for _ in range(2)]
    return text(rng, 3).join(ends)


def test_no_secret_is_left_in_any_form_or_place():
    for rng in seeded(500):
        secrets = [secret_of(rng) for _ in range(3)]
        secrets.append(secrets[0] + secret_of(rng))
        said = "".join(text(rng) + rng.choice(FORMS)(rng.choice(secrets)) for _ in range(4))
        clean = Redactor(secrets)({said: [json_value(rng), {"deep": said}]})
        assert not re.search("[A-Z]{7}", json.dumps(clean)), rng.number
        assert MASK in next(iter(clean))


def test_data_with_no_secret_is_untouched():
    for rng in seeded(500):
        data = json_value(rng, 4)
        assert Redactor([secret_of(rng), "", "a"])(data) == data, rng.number


def test_no_line_of_a_log_is_a_workflow_command_or_moves_the_terminal():
    for rng in seeded(3000):
        shown = loggable(text(rng, 12))
        assert not any(line.lstrip().startswith("::") for line in shown.splitlines()), rng.number
        assert not re.search(r"##\[|[\x00-\x08\x0b-\x1f\x7f-\x9f]", shown), rng.number
        assert len(one_line(shown, 10).splitlines()) <= 1 and len(one_line(shown, 10)) <= 10, rng.number


def test_any_text_stays_text_in_markdown():
    for rng in seeded(500):
        said = f"{text(rng)}x{text(rng)}"
        words = printable(said).split()
        for written, tags in (
            (escape(said), ["p"]),
            (code(said), ["p", "code"]),
            (code_block(said), ["pre", "code"]),
        ):
            page = Page(f"{written}\n\nend")
            assert page.tags == [*tags, "p"], rng.number
            assert page.text.replace("\u200b", "").split() == [*words, "end"], rng.number
            assert "<!--" not in written, rng.number


def test_any_text_gives_well_formed_junit():
    for rng in seeded(200):
        run = make_run(
            [make_task(f"x{text(rng)}", rng.choice("FES"), reason=text(rng, 20))], notes=[text(rng)]
        )
        assert list(ElementTree.fromstring(junit_xml(run)).iter("testcase")), rng.number

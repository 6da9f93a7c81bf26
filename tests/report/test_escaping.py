import random
import re

import pytest

from mcpbr_action.record.run import Problem, ToolTotals
from mcpbr_action.record.trial import Tally
from mcpbr_action.report.escaping import code, escape
from mcpbr_action.report.markdown import render_summary
from tests.report.page import Page
from tests.support.runs import MAIN, dead_server_run, make_change, make_finding, make_run, make_task

MARKER = "<!-- mcpbr-action id= run=1 commit=abc -->"
AWKWARD = [
    "**bold** _it_ ~~gone~~ __init__ snake_case",
    "[link](https://example.com) ![image](https://example.com/a.png) [^1]",
    "<img src=x> </details></table></code> <b>&amp; &#64;octocat",
    "a | b \\| c \\",
    "``` ` unbalanced",
    "@octocat @org/team #12 org/repo#3 GH-4 :tada: $x^2$",
    "https://example.com www.example.com me@example.com <https://example.com>",
    "# heading #",
    "- item",
    "1. item",
    "> [!WARNING]",
    "---",
    "[name]: /target",
    "one\n\n    two\r\n===\n```\n# three",
    MARKER,
    "日本語 עברית 🙂",
]
# What GitHub links or replaces in text after parsing, which the parser here does not.
LINKED = re.compile(r"@\w|#\d|GH-\d|://|www\.|:\w+:")


def run_saying(text):
    run = make_run(
        [make_task(text, "F", reason=text), make_task("other", "E", reason=text)],
        [make_change(text, "regressed", detail=text)],
        problems=[
            Problem(kind="server", title=text, detail=text, log=text),
            Problem(kind="regression", title=text),
            Problem(kind="budget", title=text, detail=text),
        ],
        notes=[text],
        findings=[make_finding(rule=text, tool=text, message=text, fix=text)],
        summary={
            "tools": [ToolTotals(name=text, calls=1, errors=1, share_of_trials=1, sample_error=text)],
            "server_use": Tally(passed=1, total=1),
        },
        metadata={"version": text},
    )
    run.metadata.config.model = text
    run.comparison.reference = MAIN.model_copy(update={"ref": text})
    return run


@pytest.mark.parametrize("text", AWKWARD)
def test_text_in_every_field_stays_text(text):
    markdown = render_summary(run_saying(text))
    shown, plain = Page(markdown), Page(render_summary(run_saying("PLAIN")))
    assert shown.tags == plain.tags
    assert shown.text.split() == plain.text.replace("PLAIN", text).split()
    assert not LINKED.search(shown.prose)
    assert "<!--" not in markdown


def test_any_mix_of_punctuation_reads_back_the_same_in_a_paragraph_and_in_a_cell():
    rng = random.Random(1)
    for _ in range(400):
        text = (
            " ".join("".join(rng.choices("\\`*_[]()<>&|~#@!$:;/.-+=1a ", k=rng.randint(1, 9))).split()) or "a"
        )
        for written, tags in ((escape(text), []), (code(text), ["code"])):
            paragraph = Page(written)
            assert (paragraph.tags, paragraph.text) == (["p", *tags], f"{text}\n")
            assert Page(f"| {written} | end |\n|---|---|").rows == [[text, "end"]]


def test_control_characters_are_replaced():
    markdown = render_summary(run_saying("\x1b[31mred\x00\x07\u202e"))
    assert "red\ufffd\ufffd\ufffd" in markdown
    assert not re.search("[\x00\x07\x1b\u202e]", markdown)


def test_a_name_between_backticks_in_a_message_is_inert_code():
    shown = Page(render_summary(make_run(notes=["Call `<b>@octocat|` or `@octocat`."])))
    assert "Call <b>@octocat| or @octocat." in shown.text
    assert "octocat" not in shown.prose
    assert "b" not in shown.tags


def test_a_long_log_keeps_both_ends():
    text = Page(render_summary(dead_server_run("first\n" + "noise\n" * 50_000 + "last"))).text
    assert re.search(r"first.*characters cut.*last", text, re.DOTALL)


@pytest.mark.parametrize(
    ("url", "links"), [("https://example.com/a) **b** <i>", 1), ("javascript:alert(1)", 0)]
)
def test_only_a_web_address_is_linked(url, links):
    shown = Page(render_summary(make_run(metadata={"url": url})))
    assert shown.tags.count("a") == links
    assert shown.text.endswith("Workflow run\n")

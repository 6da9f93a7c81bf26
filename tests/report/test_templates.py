import re
from pathlib import Path

import pytest

from mcpbr_action.report.markdown import check_template, render_summary
from mcpbr_action.util.errors import UsageError
from tests.report.page import Page
from tests.support.runs import make_run, make_task, regressed_run

EXTENDS = '{% extends "comment.md.j2" %}\n'
ROOT = Path(__file__).parents[2]


def test_a_template_replaces_or_extends_single_blocks():
    source = EXTENDS + "{% block tools %}{% endblock %}{% block facts %}**Ours.** {{ super() }}{% endblock %}"
    check_template(source)
    shown = Page(render_summary(regressed_run(), source))
    assert "Ours. Lift over no server" in shown.text
    assert "strong" in shown.tags
    assert "Tool use" not in shown.text
    assert shown.row("Solved") == ["1 / 3", "2 / 3", "0 / 3"]


def test_a_bom_and_crlf_change_nothing():
    source = EXTENDS + "{% block extra %}\nHello\n{% endblock %}\n"
    saved = "\ufeff" + source.replace("\n", "\r\n")
    assert render_summary(regressed_run(), saved) == render_summary(regressed_run(), source)


@pytest.mark.parametrize(
    "body",
    [
        "{{ run.notes[0] }}",
        "{{ run.notes }}",
        "{{ run.notes[0] | e }}",
        "{{ ('a' | code) ~ run.notes[0] }}",
        "{{ ['a' | code, run.notes[0]] | join }}",
        "{{ '%s' | safe | format(run.notes[0]) }}",
        "{% macro m(x) %}{{ x }}{% endmacro %}{{ m(run.notes[0]) }} {{ m('a') + run.notes[0] }}",
        "{% set kept %}{{ run.notes[0] }}{% endset %}{{ kept | safe }}",
        "{% autoescape false %}{{ run.notes[0] }}{% endautoescape %}",
    ],
)
def test_a_template_cannot_forget_to_escape(body):
    shown = Page(render_summary(make_run(notes=["**a** <b> [c](d) @octocat"]), body))
    assert shown.tags == ["p"]
    assert "**a**" in shown.text
    assert "@octocat" not in shown.prose


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("{% if %}", "Expected an expression"),
        ("{% block taks %}{% endblock %}", "nearest valid one is `tasks`"),
        ("{% block extra %}{{ run.verdcit }}{% endblock %}", "verdcit"),
        ("{% block extra %}{{ nothing | code }}{% endblock %}", "'nothing' is undefined"),
        ("{% block extra %}{{ 1 | nope }}{% endblock %}", "nope"),
        ("{% block extra %}{{ 1 / 0 }}{% endblock %}", "division by zero"),
        ("{% block extra %}{{ run.__class__ }}{% endblock %}", "unsafe"),
        ("{% block extra %}{{ run.notes.clear() }}{% endblock %}", "unsafe"),
        ("{% block extra %}{{ run.parse_file('pyproject.toml') }}{% endblock %}", "unsafe"),
        ("{% block extra %}{% include '../pyproject.toml' %}{% endblock %}", "there is no template"),
        ("{% block extra %}{{ self.extra() }}{% endblock %}", "recursion"),
    ],
)
def test_a_bad_template_is_refused_with_its_line(line, words):
    source = f"{EXTENDS}\n{line}\n"
    with pytest.raises(UsageError, match=f"line 3: .*{words}"):
        check_template(source)
    with pytest.raises(UsageError, match=f"line 3: .*{words}"):
        render_summary(regressed_run(), source)


def test_a_template_must_cope_with_a_run_that_measured_nothing():
    with pytest.raises(UsageError, match="line 1 on a run with no reference"):
        check_template("{{ run.summary.lift.points }}")
    check_template("Lift: {% if run.summary.lift %}{{ run.summary.lift.points }}{% endif %}")


@pytest.mark.parametrize(
    ("source", "words"), [("\n", "renders nothing"), ("x" * 100_001, "longer than")], ids=["empty", "huge"]
)
def test_an_empty_or_huge_template_is_refused(source, words):
    with pytest.raises(UsageError, match=words):
        check_template(source)


def test_an_extended_template_is_shortened_like_ours():
    run = make_run([make_task(f"task-{number}") for number in range(200)])
    text = render_summary(run, EXTENDS + "{% block extra %}Hello{% endblock %}", limit=2000)
    assert len(text) <= 2000
    assert "Hello" in text
    assert "Shortened to fit" in text


def test_a_template_that_cannot_fit_gives_way_to_ours_and_says_so():
    endless = "{% for a in range(99999) %}{% for b in range(99999) %}words {% endfor %}{% endfor %}"
    text = render_summary(regressed_run(), endless, limit=5000)
    assert text.startswith("### ❌ 1 task regressed")
    assert "did not fit the size limit" in text


def test_the_manual_has_every_block_and_a_working_example():
    manual = (ROOT / "docs/reports.md").read_text()
    for block in re.findall(r"{% block (\w+)", (ROOT / "templates/comment.md.j2").read_text()):
        assert f"| `{block}` |" in manual
    example = re.search(r"```jinja\n(.*?)```", manual, re.DOTALL)[1]
    check_template(example)
    assert (
        "Ask in the team's channel about rename-symbol" in Page(render_summary(regressed_run(), example)).text
    )

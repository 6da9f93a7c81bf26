"""The comment shows what an edit changed, wherever in a definition that is."""

import pytest

from mcpbr_action.gate.excerpts import of_schemas, of_texts

FILLER = " ".join(f"word{number}" for number in range(5000))


def test_short_texts_are_shown_whole():
    assert of_texts("Find an order.", "Find one order.") == ("Find an order.", "Find one order.")


@pytest.mark.parametrize("form", ["{0} {1}", "{1} {0}", "{0} {1} {0}"])
def test_an_edit_anywhere_in_a_long_text_is_shown(form):
    before, now = of_texts(form.format(FILLER, "Codes never change."), form.format(FILLER, "Codes expire."))
    assert "never change" in before[:200] and "Codes expire." in now[:200] and "…" in now


def test_words_that_are_added_at_the_end_are_shown():
    before, now = of_texts(FILLER, f"{FILLER} Never retry.")
    assert now == f"{before} Never retry." and before.startswith("… word4995")


def test_only_the_keywords_that_differ_are_shown():
    before = {"properties": {"item": {"type": "integer", "description": "Its number.", "maximum": 9}}}
    now = {"properties": {"item": {"type": "integer", "description": "From zero."}}, "required": ["item"]}
    assert of_schemas(before, now) == (
        '`item.description`: "Its number.", `item.maximum`: 9',
        '`required`: ["item"], `item.description`: "From zero."',
    )

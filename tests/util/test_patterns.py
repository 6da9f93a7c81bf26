"""Users' patterns mean what they mean to `re`, and cannot run for ever."""

import re

import pytest

from mcpbr_action.util.patterns import PatternTooSlow, all_matches, checked, first_match, replace_matches

ENDLESS, BAIT = r"^(\d|\d\d)+$", "1" * 90 + "x"
TEXT = "GET /users/{id} x{s} {d} a{} aaa {3} \\{e} é\n12.50 €"


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"/users/{id}", r"x{s}", r"{d}", r"x{e<=1}", r"a{}", r"a{2}", r"a{,2}", r"a{2,}", r"a{,}", r"\{3}"),
        *(r"\\{e}", r"[{d]", r"\N{EURO SIGN}", r"(?i)get\b", r"(?m)^\d+\.\d{2}", r"(?<!\w)\w\n", r"z*"),
    ],
)
def test_a_pattern_means_what_it_does_to_python(pattern):
    expected = [found[0] for found in re.finditer(pattern, TEXT)]
    assert all_matches(checked(pattern), TEXT) == expected
    assert first_match(pattern, TEXT) == next(iter(expected), None)
    assert replace_matches(pattern, TEXT, "<{}>".format) == re.sub(pattern, r"<\g<0>>", TEXT)


@pytest.mark.parametrize("use", [first_match, all_matches, lambda *given: replace_matches(*given, str)])
def test_one_that_does_not_end_is_an_error_that_names_it(use):
    with pytest.raises(PatternTooSlow, match=re.escape(ENDLESS)):
        use(ENDLESS, BAIT)


@pytest.mark.parametrize("pattern", ["(", "a{99999999999}", "(a{9000}){9000}", "[a[:digits:]]"])
def test_one_that_cannot_be_run_is_refused_beforehand(pattern):
    with pytest.raises(ValueError, match="this "):
        checked(pattern)

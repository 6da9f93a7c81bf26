import pytest

from mcpbr_action.generate.patterns import in_an_answer
from mcpbr_action.util.patterns import first_match


@pytest.mark.parametrize(
    ("answer", "holds_it"),
    [
        ("There are 12.", True),
        ("It costs 12.00", True),
        ("[11,12,13]", True),
        ("112", False),
        ("12.75", False),
        ("3.12", False),
        ("12,000", False),
    ],
)
def test_a_number_is_not_found_within_another(answer, holds_it):
    assert bool(first_match(in_an_answer("12"), answer)) == holds_it

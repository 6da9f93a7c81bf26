"""A change to an input schema is breaking if some call that was valid no longer is."""

import random

import pytest
from jsonschema import Draft202012Validator

from mcpbr_action.checks.input_changes import input_breaks, is_compared_in_part
from tests.support.ledger import Ledger
from tests.support.random_schemas import edited, random_call, random_call_schema

TEXT, INTEGER, NUMBER, NULL = ({"type": kind} for kind in ("string", "integer", "number", "null"))
CLOSED = {"additionalProperties": False}
EITHER = [{"required": ["a"]}, {"required": ["b"]}]


def fields(required="", **properties):
    return {"type": "object", "properties": properties, "required": required.split()}


def one(node, **rest):
    return fields(p=node) | rest


def shared(node):
    return one({"$ref": "#/$defs/P"}, **{"$defs": {"P": node}})


def tagged(tag, required="", **properties):
    return fields(f"kind {required}", kind={"const": tag}, **properties)


def tree(label):
    return shared(fields("label", label=label, children={"type": "array", "items": {"$ref": "#/$defs/P"}}))


def text(**limits):
    return one(TEXT | limits)


def number(**limits):
    return one(NUMBER | limits)


def array(**limits):
    return one({"type": "array", "items": TEXT} | limits)


def a_or(other, *more):
    return {"anyOf": [TEXT | {"enum": ["a", *more]}, other]}


DIGITS = TEXT | {"pattern": r"^\d+$"}
PAIR = fields(a=TEXT, b=TEXT)
CIRCLE, SQUARE = tagged("circle", "radius", radius=NUMBER), tagged("square", side=NUMBER)


def confirms(witness, before, now):
    return Draft202012Validator(before).is_valid(witness) and not Draft202012Validator(now).is_valid(witness)


@pytest.mark.parametrize(
    ("before", "now", "message"),
    [
        (one(TEXT), one(TEXT, required=["p"]), "The parameter `p` is newly required."),
        (one(TEXT) | CLOSED, fields() | CLOSED, "The parameter `p` was removed."),
        (one(TEXT), one(TEXT) | CLOSED, "The call no longer takes properties that it does not list."),
        (one(NUMBER), one(INTEGER), "`p` no longer takes number."),
        (one({"anyOf": [TEXT, NULL]}), one(TEXT), "`p` no longer takes null."),
        (one({}), one(TEXT), "`p` no longer takes number, object, boolean, array, null."),
        (one(TEXT), text(enum=["a"]), "`p` no longer takes values outside a fixed list."),
        (text(enum=["a", "b", "c"]), text(const="a"), '`p` no longer takes `"b"`, `"c"`.'),
        (text(enum=["a", "b"]), one(a_or(DIGITS)), '`p` no longer takes `"b"`.'),
        (one(a_or(INTEGER, "b")), one(a_or(INTEGER)), '`p` no longer takes `"b"`.'),
        (one(a_or(DIGITS, "b", "c")), one(a_or(DIGITS)), '`p` no longer takes `"b"`, `"c"`.'),
        (one(a_or(TEXT, "b")), one(a_or(DIGITS)), r"`p` must now match `^\d+$`."),
        (one({"enum": [1, True]}), one({"enum": [1.0]}), "`p` no longer takes `true`."),
        (number(enum=[*range(5000)]), number(enum=[n for n in range(5000) if n != 777]), "takes `777`."),
        (number(maximum=9), number(maximum=5), "`p` has a tighter `maximum`: 5."),
        (number(minimum=0), number(exclusiveMinimum=0), "`p` has a tighter `exclusiveMinimum`: 0."),
        (number(exclusiveMinimum=0), number(minimum=0.001), "`p` has a tighter `minimum`: 0.001."),
        (number(multipleOf=2), number(multipleOf=4), "`p` has a tighter `multipleOf`: 4."),
        (one(TEXT), text(maxLength=65536), "`p` has a tighter `maxLength`: 65536."),
        (text(pattern=r"^\w+-\d+$"), text(pattern=r"^[A-Z]+-\d+$"), r"`p` must now match `^[A-Z]+-\d+$`."),
        (array(), array(uniqueItems=True), "`p` fails a new `uniqueItems`."),
        (array(uniqueItems=True), array(uniqueItems=True, maxItems=50), "a tighter `maxItems`: 50."),
        (array(items=one(TEXT)), array(items=one(INTEGER)), "`p[].p` no longer takes string."),
        (one({"type": "object"}), one(fields("id", id=INTEGER) | CLOSED), "`p.id` is newly required."),
        (one({"additionalProperties": NUMBER}), one({"additionalProperties": INTEGER}), "`p.*` no longer"),
        (shared(TEXT), shared(INTEGER), "`p` no longer takes string."),
        (tree(NUMBER), tree(NUMBER | {"minimum": 0}), "`p.label` has a tighter `minimum`: 0."),
        (one(TEXT), one({"allOf": [TEXT, {"minLength": 2}]}), "`p` has a tighter `minLength`: 2."),
        (PAIR, PAIR | {"anyOf": EITHER}, "The call now needs `a`, or `b`."),
        (PAIR | {"anyOf": EITHER}, PAIR | {"oneOf": EITHER}, "The call may now fit several branches"),
        (PAIR, PAIR | {"not": {"required": ["a", "b"]}}, "The call fails a new `not`."),
        (PAIR, PAIR | {"dependentRequired": {"a": ["b"]}}, "a new condition where `a` is given."),
        (PAIR, PAIR | {"if": EITHER[0], "then": EITHER[1]}, "`b` is newly required in some calls."),
        (
            one({"oneOf": [CIRCLE, SQUARE]}),
            one({"oneOf": [CIRCLE, tagged("square", "side", side=NUMBER)]}),
            "The parameter `p.side` is newly required.",
        ),
    ],
)
def test_a_break_comes_with_a_call_that_shows_it(before, now, message):
    found = input_breaks(before, now)
    assert message in found[0].message and (len(found) == 1 or "$defs" in now), found
    assert confirms(found[0].witness, before, now)


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (one(INTEGER, required=["p"]), one(NUMBER)),
        ({"type": "object"}, one(TEXT)),
        (one(TEXT), fields(p=TEXT, q=INTEGER)),
        (one(PAIR), one(fields(a=TEXT, b=TEXT, c=INTEGER))),
        (one(TEXT) | CLOSED, one(TEXT)),
        (one(PAIR), one({"type": "object"})),
        (one(PAIR | CLOSED), one({"type": "object", "additionalProperties": TEXT})),
        (one({"type": ["string", "null"]}), one({"anyOf": [TEXT, NULL]})),
        (one({"type": ["string", "null"]}), text(nullable=True)),
        (one({"enum": ["a", "b"]}), one({"oneOf": [{"const": "b"}, {"const": "a"}, {"const": "c"}]})),
        (one({"enum": ["ab", "cd"]}), text(minLength=2, pattern="^[a-z]+$")),
        (one(INTEGER | {"minimum": 1, "maximum": 3}), one({"enum": [1, 2, 3]})),
        (one(INTEGER | {"exclusiveMinimum": 0}), one(INTEGER | {"minimum": 1})),
        (number(exclusiveMaximum=10), number(maximum=10)),
        (number(minimum=0, exclusiveMinimum=True), number(exclusiveMinimum=0)),
        (number(multipleOf=0.3), number(multipleOf=0.1)),
        (one(NUMBER), one({"anyOf": [NUMBER | {"maximum": 0}, NUMBER | {"minimum": 0}]})),
        (one(INTEGER), one(INTEGER | {"minimum": 1 - 2**53, "maximum": 2**63})),
        (text(pattern="^[a-z]{3}$"), text(pattern="^[a-z0-9]+$", maxLength=3)),
        (one(TEXT), text(format="date", default="", minLength=0)),
        (one(TEXT), shared(TEXT)),
        (one({"$ref": "#/$defs/Gone"}), one(TEXT)),
        (tree(INTEGER), tree(NUMBER)),
        (PAIR, {"allOf": [fields(a=TEXT), fields(b=TEXT)]}),
        (PAIR | {"required": ["a"], "anyOf": EITHER}, PAIR | {"required": ["a"]}),
        (PAIR | {"required": ["a"]}, PAIR | {"anyOf": EITHER}),
        (one(CIRCLE), one({"oneOf": [SQUARE, CIRCLE]})),
        (array(items=[TEXT, INTEGER], additionalItems=False), array(prefixItems=[TEXT, NUMBER], items=False)),
    ],
)
def test_a_change_that_keeps_every_call(before, now):
    assert input_breaks(before, now) == []


@pytest.mark.parametrize(
    ("before", "now", "subjects"),
    [
        (one(TEXT), {"type": "object"}, ["p removed"]),
        (fields("p", p=TEXT), fields("q", q=TEXT), ["p removed", "q required"]),
        (array(items=PAIR), array(items=fields(a=TEXT)), ["p[].b removed"]),
        (shared(PAIR), one({"anyOf": [fields(a=TEXT), NULL]}), ["p.b removed"]),
        (text(nullable=True), one(TEXT), ["p type null"]),
    ],
)
def test_breaks_that_a_validator_alone_would_miss(before, now, subjects):
    assert [each.subject for each in input_breaks(before, now)] == subjects


def test_each_break_of_a_parameter_has_its_own_subject_whatever_else_changes():
    limits = [{"maximum": 50}, {"maximum": 20}, {"minimum": 20}, INTEGER, {"enum": [1]}]
    alone = [input_breaks(one(NUMBER), number(**each))[0].subject for each in limits]
    assert len(set(alone)) == len(limits)
    among_others = input_breaks(fields(p=NUMBER, q=TEXT), fields("r", p=NUMBER | limits[0], r=TEXT))
    assert alone[0] in [each.subject for each in among_others]


DOUBLING = {f"d{n}": fields("a b", **{key: {"$ref": f"#/$defs/d{n + 1}"} for key in "ab"}) for n in range(40)}


@pytest.mark.parametrize(
    "awkward",
    [
        TEXT | {"pattern": "^(a+)+b$", "minLength": 60},
        TEXT | {"pattern": r"^(.)\1\p{Lu}[$"},
        TEXT | {"pattern": r"^(?!\.)[a-z.]+@[a-z]+$"},
        TEXT | {"pattern": "((a{9999}){9999}){9999}"},
        TEXT | {"pattern": "(?a)(?u)"},
        {"enum": [float("nan")], "multipleOf": 2},
        {"$ref": "https://example.invalid/schema.json"},
        {
            "type": "text",
            "enum": 3,
            "required": "a",
            "minimum": "1",
            "items": 7,
            "anyOf": [],
            "properties": [],
        },
        NUMBER | {"multipleOf": 1e-300, "maximum": float("inf"), "minimum": float("nan")},
        {"oneOf": [tagged(f"t{n}", **{f"f{i}": TEXT for i in range(20)}) for n in range(60)]},
    ],
)
def test_an_awkward_neighbour_hides_no_break(awkward):
    before, now = (fields("odd", odd=awkward, p=kind) for kind in (NUMBER, INTEGER))
    assert [each.subject for each in input_breaks(before, now)] == ["p type number"]


@pytest.mark.parametrize(
    ("endless", "required"),
    [({"$ref": "#/properties/odd"}, ""), ({"$ref": "#/$defs/d0"}, ""), ({"$ref": "#/$defs/d0"}, "odd")],
)
def test_a_schema_without_end_hides_no_break(endless, required):
    before = fields(required, odd=endless, p=NUMBER, gone=TEXT) | {"$defs": DOUBLING | {"d40": NUMBER}}
    now = fields(required, odd=endless, p=INTEGER) | {"$defs": DOUBLING | {"d40": TEXT}}
    assert {"gone removed", "p type number"} <= {each.subject for each in input_breaks(before, now)}


@pytest.mark.parametrize("seed", range(4))
def test_random_edits_are_judged_as_the_jsonschema_library_judges_calls(seed):
    rng = random.Random(seed)
    calls = [random_call(rng) for _ in range(200)]
    outcomes = set()
    for _ in range(150):
        before = random_call_schema(rng)
        now = edited(rng, before)
        found = input_breaks(before, now)
        outcomes.add(bool(found))
        for each in found:
            assert each.subject.endswith(" removed") or confirms(each.witness, before, now), (before, now)
        if not found and before != now:
            assert not [call for call in calls if confirms(call, before, now)], (before, now)
        assert input_breaks(before, {"anyOf": [now, before], "$defs": before["$defs"]}) == []
    assert outcomes == {True, False}


def test_a_long_repeat_in_a_pattern_is_compared():
    wide, narrow = text(pattern=r"^[\w-]{1,255}$"), text(pattern=r"^[\w-]{1,64}$")
    assert [confirms(each.witness, wide, narrow) for each in input_breaks(wide, narrow)] == [True]
    assert input_breaks(narrow, wide) == input_breaks(wide, text(pattern="^[A-Za-z0-9_-]{1,255}$")) == []
    assert not is_compared_in_part(wide, narrow)


def test_a_search_that_reaches_its_limit_is_named_in_the_report(tmp_path):
    def union(less):
        branches = [TEXT | {"maxLength": 999_000 - n - less, "pattern": f"^a{n}"} for n in range(40)]
        return f"properties['memo'] = {{'description': 'A remark.', 'anyOf': {branches}}}"

    ledger = Ledger(tmp_path)
    ledger.write(start=union(1))
    ledger.check("-o", "before.json")
    ledger.write(start=union(0))
    ledger.check("--baseline-results=before.json", "--report=comment.md")
    comment = (tmp_path / "comment.md").read_text()
    assert "`get_balance` changed, and is too large to compare in full" in comment and "✅" not in comment

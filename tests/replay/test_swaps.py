import base64
import json
import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import ServerView, ToolResult, ToolStep, Transcript
from mcpbr_action.replay.moments import Clocks
from mcpbr_action.replay.swaps import Swaps, Unsure
from mcpbr_action.replay.volatility import places_by_step

THEN, NOW = datetime(2027, 1, 4, 20, 59, 31, tzinfo=UTC), datetime(2027, 2, 2, 9, 5, 7, tzinfo=UTC)
SECOND = timedelta(seconds=1)
CLOCKS = Clocks((THEN - SECOND, THEN + SECOND), (NOW - SECOND, NOW + SECOND))
A, B, C = (str(uuid.UUID(int=random.Random(seed).getrandbits(128))) for seed in range(3))


def taken(*results, proven=True, **known):
    """None unless each pair of results is explained."""
    swaps = Swaps(**known)
    explained = [swaps.take(old, new, CLOCKS, lambda word, kind: proven).explained for old, new in results]
    return swaps if all(explained) else None


STYLES = [
    *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.000+0000", "%s"),
    *("%a %b %d %Y %H:%M:%S GMT+0000", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y +0000", "%s123"),
    *("%-m/%-d/%Y, %-I:%M:%S %p", "%-I:%M:%S %p", "%B %-d, %Y at %-I:%M %p"),
]


def written(moment, style):
    return "At " + moment.strftime(style.replace("%s", str(int(moment.timestamp())))) + "."


@pytest.mark.parametrize("style", STYLES)
def test_the_clocks_time_needs_no_second_answer_and_a_shifted_zone_is_never_excused(style):
    assert taken((written(THEN, style), written(NOW, style)), proven=False)
    for minutes in (15, -60, 480):
        assert not taken((written(THEN, style), written(NOW + timedelta(minutes=minutes), style)))


@pytest.mark.parametrize(
    ("before", "now", "plainly", "if_proven"),
    [
        ("2027-01-05T05:59:31+09:00", "2027-02-02T18:05:07+09:00", True, True),
        ("2027-01-05 05:59:31", "2027-02-02 18:05:07", True, True),
        ("2027-01-04T20:59:31+00:00", "2027-02-02T18:05:07+09:00", False, False),
        ("2027-01-04T20:59:31Z", "2027-02-02T09:05:07", False, False),
        ("expires 2027-01-04T21:59:31Z", "expires 2027-02-02T10:05:07Z", False, True),
        ("2025-03-02T09:15:00Z", "2027-02-02T09:05:07Z", False, False),
        ("due 2027-05-01", "due 2027-04-30", False, False),
        ("today 2027-01-04", "today 2027-02-02", True, True),
        ("today 2027-01-04", "today 2027-02-03", False, False),
        ("Monday: 2027-01-04T09:30:00+00:00", "Tuesday: 2027-02-02T09:30:00+00:00", True, True),
        ("Monday: 2027-01-04T09:30:00+00:00", "Friday: 2027-02-02T09:30:00+00:00", False, False),
        ("2027-01-04T09:30:00+00:00", "2027-02-02T10:30:00+00:00", False, False),
        ("1799096371", "1801559107000", False, False),
        (f"id {A}", f"id {B}", False, True),
        (f"已创建{A}。", f"已创建{B}。", False, True),
        ("2027/1/4 时间20:59:31", "2027/2/2 时间09:05:07", True, True),
        ("8:59:31\u202fPM", "9:05:07\u202fAM", True, True),
        ("by Zoë", "by Zoé", False, False),
        (f"id {A}", f"id {B[:8]}", False, False),
        (f"id {A}", f"id {uuid.UUID(int=0)}", False, False),
        ("id k3x9a0b1c", "id undefined", False, False),
        ("OPS-9", "OPS-10", False, True),
        ("OPS-9", "DEV-10", False, False),
        ("req_9f8e7d6c5b4a", "usr_0a1b2c3d4e5f", False, False),
        ("accepted", "rejected", False, False),
        ("took 9 ms", "took 120 ms", False, True),
        ("total 1290", "total 12.9", False, False),
        ("total 5", "total 0", False, False),
        ('{"id": 17}', '{"id": "18"}', False, False),
        ("key [redacted]", "key [redacted 2]", False, False),
        ('Got {"a": 1, "b": {"c": "x", "d": []}}.', 'Got {"b": {"d": [], "c": "x"}, "a": 1}.', True, True),
        (json.dumps({"t": '{"a": 1, "b": 2}'}), json.dumps({"t": '{"b": 2, "a": 1}'}), True, True),
        ('{"a": "x", "b": "y"}', '{"b": "x", "a": "y"}', False, False),
        ('{"a": ["x", "y"]}', '{"a": ["y", "x"]}', False, False),
        ('{"a": 1, "b": null}', '{"a": 1}', False, False),
        ('{"a": 1}', '{"a": 1, "b": null}', False, False),
        ('{"a": 1}', '{\n  "a": 1\n}', False, False),
        (json.dumps({A: {"n": "x"}, "z": 1}), json.dumps({"z": 1, B: {"n": "x"}}), False, True),
        ('{"a":' * 5000, '{"b":' * 5000, False, False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_may_differ(before, now, plainly, if_proven):
    assert [bool(taken((before, now), proven=proven)) for proven in (False, True)] == [plainly, if_proven]


@pytest.mark.parametrize(
    "fresh",
    [
        lambda dice: str(uuid.UUID(int=dice.getrandbits(128))),
        lambda dice: dice.randbytes(4).hex()[:7],
        lambda dice: dice.randbytes(20).hex(),
        lambda dice: "req_" + dice.randbytes(6).hex(),
        lambda dice: base64.urlsafe_b64encode(dice.randbytes(16)).decode()[:21],
        lambda dice: base64.b64encode(dice.randbytes(16)).decode(),
        lambda dice: base64.b64encode(dice.randbytes(24)).decode(),
        lambda dice: "".join(dice.choices("0123456789abcdefghijklmnopqrstuvwxyz", k=11)),
        lambda dice: "".join(dice.choices("0123456789ABCDEFGHJKMNPQRSTVWXYZ", k=26)),
    ],
)
def test_the_usual_kinds_of_id_nearly_always_keep_their_form(fresh):
    dice, swapped = random.Random(1), 0
    for old, new in ((fresh(dice), fresh(dice)) for _ in range(300)):
        swaps = taken((json.dumps({"id": old}), json.dumps({"id": new})))
        swapped += bool(swaps and swaps.data({"id": old}) == {"id": new})
    assert swapped >= 294


def test_ids_stay_one_to_one():
    assert taken((A, B), (f"/notes/{A}.md", f"/notes/{B}.md"))
    assert not taken((A, B), (f"got {A}", f"got {C}"))
    assert not taken((A, B), (f"got {A}", f"got {A}"))
    assert not taken((A, B), (C, B))
    assert not taken(("id: 17", "id: 18"), ("got id 17", "got id 17"))
    assert taken(("id: 17", "id: 18"), ("17 rows", "17 rows"))
    assert not taken((f"owner {C}", f"owner {C}"), (A, C))


@pytest.mark.parametrize(
    ("said", "swapped"),
    [
        (f"See `{A}`, or note-{A}, or {A[:8]}.", f"See `{B}`, or note-{B}, or {B[:8]}."),
        ("8:59 PM on Monday, January 4th, 2027", "9:05 AM on Tuesday, February 2nd, 2027"),
        ("At 20:59 UTC, 4 Jan. It is Monday.", "At 09:05 UTC, 2 Feb. It is Tuesday."),
        ("Issue #7 has 2 parts, due 2027-06-01 at 10:00.", "Issue #8 has 2 parts, due 2027-06-01 at 10:00."),
        ("It took 3 tries.", "It took 3 tries."),
        ("That is tomorrow, 2027-01-05.", None),
        ("In Paris it is 21:59.", None),
        ("There are 7 parts.", None),
    ],
)
def test_what_the_agent_wrote_gets_the_new_values_or_ends_the_replay(said, swapped):
    swaps = taken(
        (
            json.dumps({"ref": A, "id": 7, "at": THEN.isoformat(), "took": 3}),
            json.dumps({"ref": B, "id": 8, "at": NOW.isoformat(), "took": 12}),
        )
    )
    assert swaps.data({"issue_id": 7, "refs": [A]}) == {"issue_id": 8, "refs": [B]}
    if swapped:
        assert swaps.text(said) == swapped
    else:
        with pytest.raises(Unsure):
            swaps.text(said)


def test_a_value_that_was_worked_out_or_also_given_is_not_guessed_at():
    assert taken(("price 120", "price 130")).text("It is 120.") == "It is 130."
    with pytest.raises(Unsure):
        taken(("price 120", "price 130")).text("Two cost 240.")
    with pytest.raises(Unsure):
        taken((THEN.isoformat(), NOW.isoformat()), told="Book it for Monday.").text("Booked for Monday.")


def test_a_value_that_the_grading_looks_for_is_never_noise():
    assert not taken(("total 1290", "total 1291"), expected="1290 cents")
    assert not taken((THEN.isoformat(), NOW.isoformat()), expected="2027-01-04")


def trial(*calls):
    tools = {name: Tool(name=name, input_schema={}) for name in ("create_note", "get_note", "search_notes")}
    steps = [
        ToolStep(start=0, seconds=0, name=name, on_server=True, arguments=given, result=ToolResult.of(text))
        for name, given, text in calls
    ]
    return Transcript(server=ServerView(instructions="", tools=tools), steps=steps, span=CLOCKS.then)


@pytest.mark.parametrize(
    ("mine", "theirs", "volatile"),
    [
        ([("get_note", {"n": 1}, A)], [("search_notes", {}, "none"), ("get_note", {"n": 1}, B)], [A]),
        ([("get_note", {"n": 1}, A)], [("get_note", {"n": 2}, B)], []),
        ([("search_notes", {"text": "a b"}, A)], [("search_notes", {"text": "c d"}, B)], []),
        ([("get_note", {}, A)], [("create_note", {}, "ok"), ("get_note", {}, B)], []),
        ([("get_note", {}, f"{A} by Ada")], [("get_note", {}, f"{B} by Bob")], []),
        (
            [("create_note", {"text": "a b"}, f"{A} a b 3")],
            [("create_note", {"text": "c de"}, f"{B} c de 4")],
            [A],
        ),
        ([("create_note", {"folder": "a b"}, A)], [("create_note", {"folder": "c d"}, B)], []),
    ],
)
def test_only_the_same_call_after_the_same_writes_is_evidence(mine, theirs, volatile):
    (places,) = places_by_step(trial(*mine), [trial(*theirs)])
    assert list(places.values()) == volatile

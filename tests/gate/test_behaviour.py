"""Two sweeps compared: few differences fail, and all are shown."""

import pytest

from mcpbr_action.checks.sweep.promises import PAGE_TOKEN
from mcpbr_action.gate.open_questions import is_partial
from mcpbr_action.gate.verdict import conclude
from mcpbr_action.record.behaviour import Sent, Sweep, ToolBehaviour
from mcpbr_action.record.check_report import CheckReport, Leniency, SuppliedVariables, Waiver
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.report.badge import shields_endpoint
from mcpbr_action.report.markdown import render_summary
from tests.support.runs import make_finding, make_run

BODY = {"title": "{title}", "labels": "{labels}"}
PATCH = Sent(host="api.example", method="PATCH", path="/tasks/{id}", body=BODY, credential=True)
SOUND = ToolBehaviour(
    ending="success",
    requests=[PATCH],
    arrives={"id": ["path"], "title": ["body"], "labels": ["body"]},
    encoded={"id": True},
    upsets={"204": "success", "404": "error", "500": "error"},
    shape={"result.id": ["string"]},
    effects={"limit": True},
    promises={"its page token leads to a new page": True},
)
RULES = {"crash": True, "unclean-exit": True, "young-rule": False}


def sending(**fields):
    return {"requests": [PATCH.model_copy(update=fields)]}


def checked(changes=None, *, sealed=True, findings=(), tools=(), rules=RULES):
    sweep = Sweep(tools={"update_task": SOUND.model_copy(update=changes), "other": SOUND}) if sealed else None
    report = CheckReport(
        grade="A", sweep=sweep, rules=rules, metrics={"tools": 2, "tools_succeeded": 2 * sealed}
    )
    return make_run(
        checks=report, findings=list(findings), server=ServerInfo(tools=tools), metadata={"ref": "main"}
    )


def judged(now, before=None):
    return conclude(now, conclude(before or checked(), None, 0), 0)


def test_a_dropped_argument_heads_the_comment_with_its_diff():
    run = judged(checked(sending(body={"title": "{title}"}) | {"arrives": SOUND.arrives | {"labels": []}}))
    assert [line for line in render_summary(run).splitlines() if line][:5] == [
        "### ❌ `update_task` no longer sends `labels`",
        "| Tool | Before | Now |",
        "|---|---|---|",
        "| `update_task` | `PATCH /tasks/{id}` with `title`, `labels` | `PATCH /tasks/{id}` with `title` |",
        "Called 2 of 2 tools; 1 behaves as on `main`.",
    ]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"ending": "error", "said": "KeyError"}, "worked, and now fails on every reply"),
        ({"ending": "hang", "requests": []}, "worked, and now hangs"),
        ({"requests": [], "arrives": {}}, "no longer sends a request"),
        ({"upsets": {"404": "error", "500": "success"}}, "now reports 500 from upstream as a success"),
        ({"upsets": {"204": "crash"}}, "now crashes the server on 204"),
        ({"encoded": {"id": False}}, "no longer encodes `id`"),
        ({"effects": {"limit": False}}, "now ignores `limit`"),
        ({"promises": dict.fromkeys(SOUND.promises, False)}, "leads to a new page"),
        (sending(host="elsewhere.example"), "now sends the credential to `elsewhere.example`"),
    ],
)
def test_what_is_almost_never_meant_fails_until_it_is_accepted(changes, words):
    run = checked(changes)
    assert judged(run).problems[0].title.endswith(words)
    run.metadata.accepted = True
    assert (judged(run).verdict, bool(judged(run).behaviour_changes)) == ("pass", True)


@pytest.mark.parametrize(
    ("changes", "now"),
    [
        (sending(query={"archived": "false"}), "`PATCH /tasks/{id}?archived=false` with `title`, `labels`"),
        (sending(body=BODY | {"cast": "true"}), "`PATCH /tasks/{id}` with `title`, `labels`, `cast: true`"),
        (
            sending(credential=False, headers={"authorization": "Bearer …"}),
            "`PATCH /tasks/{id}` with `title`, `labels`, `authorization: Bearer …` without the credential",
        ),
        (
            {"ending": "error", "refused": True, "said": "`id` is no UUID"},
            "refuses the arguments: `'id' is no UUID`",
        ),
        (sending(path="/v2/stream") | {"ending": "error", "said": "No events"}, "fails: `No events`"),
        (sending(method="GET", body={}) | {"arrives": {"id": ["path"], "title": []}}, "`GET /tasks/{id}`"),
        ({"upsets": {"500": "hang"}}, "hangs on 500"),
        ({"shape": {"result.id": ["integer"]}}, "returns `result.id: integer`"),
        ({"shape": {}}, "returns no `result.id`"),
    ],
)
def test_any_other_change_is_shown_and_fails_nothing(changes, now):
    run = judged(checked(changes))
    assert (run.verdict, [change.now for change in run.behaviour_changes]) == ("pass", [now])


def test_a_server_that_can_no_longer_be_swept_is_not_green():
    assert (is_partial(judged(checked())), is_partial(judged(checked(sealed=False)))) == (False, True)


def test_a_tool_that_only_one_sweep_called_is_not_said_to_behave_as_before():
    fewer = checked()
    del fewer.checks.sweep.tools["other"]
    assert "1 behaves as on `main`, and 1 is new to the sweep." in render_summary(judged(checked(), fewer))
    assert not is_partial(judged(fewer))
    fewer.checks.tokens_by_tool = {"update_task": 9, "other": 9}
    assert render_summary(judged(fewer)).startswith("### ☑️ Partial result: the sweep did not get to 1 tool")


def test_a_first_sweep_says_that_it_was_not_compared():
    assert "so behaviour was not compared" in render_summary(judged(checked(), checked(sealed=False)))


def test_a_base_that_could_not_be_sealed_excuses_no_change_of_behaviour():
    run = checked({"encoded": {"id": False}})
    run.base = checked(sealed=False)
    assert [problem.title for problem in judged(run).problems] == ["`update_task` no longer encodes `id`"]


def test_the_credential_may_go_to_an_address_that_the_seal_made_up():
    run = checked(sending(host="tasks.example.com"))
    run.checks.variables = SuppliedVariables(declared=["TASKS_BASE_URL"])
    assert (judged(run).verdict, len(judged(run).behaviour_changes)) == ("pass", 1)


def test_a_variable_that_was_optional_and_is_now_demanded_fails_until_it_is_accepted():
    before, run = checked(), checked()
    before.checks.variables = SuppliedVariables(listed=["MODE"])
    run.checks.variables = SuppliedVariables(listed=["MODE"], demanded=[["MODE"]])
    assert judged(run, before).problems[0].title == "The server no longer starts without `MODE`"
    run.metadata.accepted = True
    assert "Accepted: The server no longer starts" in render_summary(judged(run, before))


def test_a_grade_with_few_tools_exercised_says_so():
    for sealed in (True, False):
        run = conclude(checked(sealed=sealed), None, 0)
        assert ["definitions only" in view(run) for view in (render_summary, shields_endpoint)] == [
            not sealed
        ] * 2


@pytest.mark.parametrize(
    ("rule", "before", "verdict"),
    [
        ("young-rule", checked(rules={}), "pass"),
        ("young-rule", checked(), "fail"),
        ("crash", checked(sealed=False, rules={}), "pass"),
        ("crash", checked(rules={}), "fail"),
    ],
)
def test_what_the_reference_could_not_have_found_is_not_new(rule, before, verdict):
    assert judged(checked(findings=[make_finding("error", rule=rule)]), before).verdict == verdict


def test_an_unclean_exit_fails_only_the_change_that_brings_it():
    lingering = checked(findings=[make_finding(rule="unclean-exit", tool=None)])
    brought = judged(lingering)
    verdicts = [conclude(lingering, reference, 0).verdict for reference in (None, brought)]
    assert (brought.verdict, verdicts) == ("fail", ["pass", "pass"])


@pytest.mark.parametrize(("method", "verdict"), [("GET", "pass"), ("DELETE", "pass"), ("PATCH", "fail")])
def test_a_404_may_come_to_mean_that_nothing_is_there(method, verdict):
    now = checked(sending(method=method) | {"upsets": {"404": "success"}})
    assert judged(now, checked(sending(method=method))).verdict == verdict


@pytest.mark.parametrize(("changes", "verdict"), [({}, "fail"), (sending(path="/v2/tasks/{id}"), "pass")])
def test_another_endpoint_may_name_its_page_token_otherwise(changes, verdict):
    now, before = (
        checked(changes | {"promises": {PAGE_TOKEN: False}}),
        checked({"promises": {PAGE_TOKEN: True}}),
    )
    assert judged(now, before).verdict == verdict


def test_a_plain_fault_fails_only_the_change_that_brings_it_to_a_tool_that_worked():
    crashing = checked(findings=[make_finding("warning", rule="crash", tool="update_task")])
    brought = judged(crashing)
    references = (None, brought, checked({"ending": "error"}), checked(rules={"unclean-exit": True}))
    assert brought.verdict == "fail"
    assert [conclude(crashing, reference, 0).verdict for reference in references] == ["pass"] * 4


def search(description="Search the notes.", **parameters):
    return [
        Tool(
            name="search", description=description, input_schema={"type": "object", "properties": parameters}
        )
    ]


TOLD, BARE = {"type": "string", "description": "Words to look for."}, {"type": "string"}
OPTIONAL = {"anyOf": [TOLD, {"type": "null"}]}


@pytest.mark.parametrize(
    ("now", "verdict"),
    [
        (search(a=BARE, b=BARE, c=BARE), "fail"),
        (search("", a=TOLD, b=TOLD, c=TOLD), "fail"),
        (search("Search. " * 6000, a=TOLD, b=TOLD, c=TOLD), "fail"),
        (search("Search. " * 600, a=TOLD, b=TOLD, c=BARE), "pass"),
        (search(a=OPTIONAL, b=OPTIONAL, c=OPTIONAL), "pass"),
    ],
)
def test_lost_descriptions_and_a_jump_in_tokens_fail(now, verdict):
    assert judged(checked(tools=now), checked(tools=search(a=TOLD, b=TOLD, c=TOLD))).verdict == verdict


NUMBER, STATES = {"type": "number"}, {"enum": ["open", "done"]}


@pytest.mark.parametrize(
    ("name", "before", "added", "severity"),
    [
        ("limit", NUMBER | {"maximum": 500}, {"minimum": 1, "maximum": 50}, "warning"),
        ("limit", NUMBER, {"type": "integer"}, "warning"),
        ("latitude", NUMBER, {"minimum": -90, "maximum": 90}, "warning"),
        ("title", BARE, {"minLength": 1, "maxLength": 200}, "warning"),
        ("state", BARE | {"description": "Open or done."}, STATES, "warning"),
        ("tone", BARE, STATES, "warning"),
        ("title", {"type": ["string", "null"], "default": None}, BARE, "warning"),
        ("assignee", {"type": ["string", "null"]}, BARE, "error"),
        ("price", NUMBER, {"type": "integer"}, "error"),
        ("title", BARE | {"maxLength": 200}, {"maxLength": 20}, "error"),
        (
            "tags",
            {"type": "array", "items": BARE | {"maxLength": 9}},
            {"items": BARE | {"maxLength": 3}},
            "error",
        ),
        ("state", TOLD, STATES, "error"),
        ("title", BARE, {"pattern": "^a"}, "error"),
    ],
)
def test_a_schema_that_states_what_held_anyway_only_warns(name, before, added, severity):
    def having(form):
        tool = search(**{name: form})[0].model_copy(update={"name": "update_task"})
        return checked({"turned_down": {"tone": "value"}}, tools=[tool])

    assert {found.severity for found in judged(having(before | added), having(before)).findings} == {severity}


@pytest.mark.parametrize(("turned_down", "verdict"), [({"id": "absence"}, "pass"), ({"id": "value"}, "fail")])
def test_a_parameter_that_was_demanded_anyway_may_become_required(turned_down, verdict):
    schema = {"type": "object", "properties": {"id": BARE}}
    before, now = (
        checked({"turned_down": turned_down}, tools=[Tool(name="update_task", input_schema=schema | more)])
        for more in ({}, {"required": ["id"]})
    )
    assert judged(now, before).verdict == verdict


def with_schemas(**more):
    schema = {"type": "object", "properties": {"p": {"type": "object", "properties": {"q": BARE}} | more}}
    return checked(tools=[Tool(name=name, input_schema=schema | more) for name in "abc"])


def test_schemas_that_are_all_closed_at_once_are_one_warning():
    closed = with_schemas(additionalProperties=False)
    run = judged(closed, with_schemas())
    assert [(found.severity, found.message) for found in run.findings] == [
        ("warning", "3 tools no longer take properties that they do not list: `a`, `b`, `c`.")
    ]
    assert run.verdict == "pass"
    closed.checks.waivers = [Waiver(rule="breaking-change", tool="a", reason="Meant.")]
    unwaived = [found.message for found in judged(closed, with_schemas()).findings if not found.waived]
    assert unwaived == ["2 tools no longer take properties that they do not list: `b`, `c`."]


@pytest.mark.parametrize("free", [{}, {"properties": {"q": BARE}, "additionalProperties": BARE}])
def test_an_object_whose_keys_were_the_callers_to_name_must_stay_open(free):
    before, now = (
        search(fields={"type": "object"} | free | more) for more in ({}, {"additionalProperties": False})
    )
    run = judged(checked(tools=now), checked(tools=before))
    assert (run.verdict, run.findings[0].message) == (
        "fail",
        "`fields` no longer takes properties that the caller names.",
    )


@pytest.mark.parametrize(("tools", "warnings"), [(5, 5), (40, 1)])
def test_many_tools_that_become_stricter_alike_are_one_warning(tools, warnings):
    before, now = checked(), checked()
    for run in (before, now):
        run.checks.leniencies = [
            Leniency(tool=f"tool{number}", subject="city as null", what="null", taken=run is before)
            for number in range(tools)
        ]
    run = judged(now, before)
    assert (run.verdict, [each.severity for each in run.findings]) == ("pass", ["warning"] * warnings)

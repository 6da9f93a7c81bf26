"""What each client minds, what its model is sent, and which of that fails a job."""

import copy
import json
from datetime import UTC, date, datetime

import pytest

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.clients.view import Lost, Sent, tool_view, tool_views
from mcpbr_action.checks.definitions import server_info
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.schemas import DEFAULT_DIALECT, DRAFT_7
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.gate.findings import judge_findings
from mcpbr_action.record.base import Location
from mcpbr_action.record.clients import CLIENTS
from mcpbr_action.record.run import Metadata, Run
from mcpbr_action.report.clients import matrix
from tests.checks.test_static_rules import KEYWORDS, ODD_VALUES
from tests.support.definitions import TEXT, many_tools, tool

OTHER = tool("count_parcels", "Count the parcels that wait in the depot.")
LIST = {"type": "array", "description": "The orders' ids."}
ANYTHING = {"description": "The new value."}
EMAIL = TEXT | {"pattern": r"^(?!\.)\S+@\S+$"}
PAIR = LIST | {"items": [TEXT, TEXT]}
WORDY = {f"field_{n}": {"type": "string", "description": f"{n} " + "word " * 100} for n in range(10)}
NODE = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}


def taking(node, **schema):
    return tool(properties={"value": node}, **schema)


def linked(node):
    return taking({"$ref": "#/$defs/Node"}, **{"$defs": {"Node": node}})


def returning(**schema):
    return tool() | {"outputSchema": schema}


def checked(tools, *, announced="", version="", **settings):
    seen = Observations(tools=tools, server_info={"name": announced}, protocol_version=version)
    report, findings = assess(seen, ChecksConfig(**settings))
    assert report.crashed == {}
    metadata = Metadata(timestamp=datetime.now(UTC), version="0", config_location=Location(path="c"))
    return Run(metadata=metadata, checks=report, findings=findings, server=server_info(seen))


def fails(run, reference):
    _, problems = judge_findings(run, reference)
    return any(problem.title.startswith("The checks found") for problem in problems)


def losses(run):
    return {client: found.effects[client] for found in run.findings for client in found.lost_in}


def each(effect, *clients):
    return dict.fromkeys(clients, effect)


LOSSES = [
    (taking(LIST), each("request", "vscode", "openai-api", "gemini-api")),
    (taking(LIST | {"prefixItems": [TEXT]}), each("request", "vscode", "openai-api", "gemini-api")),
    (taking(LIST | {"prefixItems": [TEXT], "items": False}), each("request", "vscode")),
    (linked(LIST), each("request", "openai-api", "gemini-api")),
    (taking(TEXT | {"enum": ["a", ""]}), each("request", "gemini-api")),
    (taking({"type": "integer", "enum": [1, 2]}), each("request", "gemini-api")),
    (taking(ANYTHING), each("request", "gemini-api")),
    (taking(LIST | {"items": {"type": "object", "properties": {"if": ANYTHING}}}), {"gemini-api": "request"}),
    (taking(True), each("server", "gemini-cli", "opencode") | each("request", "gemini-api")),
    (taking(EMAIL), each("request", "openai-api")),
    (tool() | {"inputSchema": {"type": "object"}}, each("request", "openai-api")),
    (tool(anyOf=[{"required": ["id"]}]), each("request", "anthropic-api", "openai-api", "bedrock")),
    (tool(**{"not": {"required": ["all"]}}), each("request", "openai-api")),
    (tool(properties={"ids[]": TEXT}), {"claude-code": "tool", "anthropic-api": "request"}),
    (taking(PAIR), each("tool", "claude-code", "codex") | each("request", "anthropic-api")),
    (taking(PAIR, **{"$schema": DRAFT_7}), {"codex": "tool", "anthropic-api": "request"}),
    (tool("get_" + "o" * 49), each("request", "openai-api", "bedrock")),
    (returning(type="object", properties={"data": True}), each("server", "gemini-cli")),
    (returning(type="array", items=TEXT), each("server", "gemini-cli")),
]
HARMLESS = [
    tool(properties={}),
    tool("get_" + "o" * 48),
    tool("orders.get"),
    tool(description=""),
    tool(description="Return one order. " + "x" * 5000),
    tool(properties=WORDY),
    tool(**{"$schema": DEFAULT_DIALECT}),
    tool(**{"$defs": {"Unused": LIST}}),
    tool(**{"if": {"type": "object", "properties": {"id": {"minLength": 9}}}, "then": {"required": ["id"]}}),
    taking(LIST | {"items": {}}),
    taking({"type": "object", "description": "Any fields."}),
    taking({"anyOf": [TEXT, {"type": "null"}], "default": None}),
    taking({"type": ["string", "null"], "enum": ["a", None]}),
    taking({"const": "a"}),
    taking(TEXT | {"pattern": r"^(?<word>\(?=[(?!])$"}),
    linked(NODE),
    linked(NODE | {"required": ["next"]}),
]


@pytest.mark.parametrize(("faulty", "lost"), LOSSES)
def test_a_loss_fails_the_change_that_brings_it_and_no_later_one(faulty, lost):
    run = checked([OTHER, faulty])
    assert losses(run) == lost
    assert fails(run, checked([OTHER])) and fails(run, checked([OTHER, tool()]))
    stored, _ = judge_findings(run, checked([OTHER]))
    later, problems = judge_findings(run, stored)
    assert not problems
    assert {(found.severity, found.new) for found in later.findings if found.lost_in} == {("warning", False)}


@pytest.mark.parametrize(("faulty", "lost"), LOSSES)
def test_the_view_and_the_findings_agree_and_other_clients_do_not_fail(faulty, lost):
    views = {client: tool_view(client, "mcpbr", faulty) for client in CLIENTS}
    assert {client: view.effect for client, view in views.items() if isinstance(view, Lost)} == lost
    others = [client for client in CLIENTS if client not in lost]
    assert not fails(checked([OTHER, faulty], clients=others), checked([OTHER], clients=others))


def test_a_null_list_of_required_names_costs_only_the_clients_that_parse_it_strictly():
    lost = losses(checked([tool() | {"inputSchema": tool()["inputSchema"] | {"required": None}}]))
    assert (lost["gemini-cli"], lost["opencode"], lost.keys() & {"claude-code", "codex"}) == (
        "server",
        "server",
        set(),
    )


def test_the_nulls_that_an_sdk_adds_to_a_saved_list_lose_nothing():
    assert not losses(checked([tool() | {"title": None, "outputSchema": None, "annotations": None}]))


@pytest.mark.parametrize("sound", HARMLESS)
def test_what_is_altered_or_only_hearsay_fails_nothing(sound):
    assert not fails(checked([OTHER, sound]), checked([OTHER]))
    assert all(isinstance(tool_view(client, "mcpbr", sound), Sent) for client in CLIENTS)


def before_the_profiles(tools):
    run = checked(tools)
    run.findings = [found for found in run.findings if not found.clients]
    run.checks.rules, run.checks.clients, run.checks.server_name = {}, [], ""
    return run


@pytest.mark.parametrize(("faulty", "_"), LOSSES)
def test_a_reference_from_before_the_profiles_turns_nobody_red(faulty, _):
    assert not fails(checked([faulty]), before_the_profiles([faulty]))


def test_such_a_reference_still_shows_what_a_change_brings():
    assert fails(checked([taking(LIST)]), before_the_profiles([taking(LIST | {"items": TEXT})]))


def test_neither_a_wider_list_of_clients_nor_a_fault_that_moves_is_a_new_loss():
    reference = checked([taking(LIST)], clients=["codex"])
    assert not fails(checked([taking({"anyOf": [LIST, {"type": "null"}]})]), reference)
    assert not fails(checked([taking(LIST)]), None)


def test_a_tool_that_one_client_had_lost_fails_when_another_loses_it():
    assert fails(
        checked([tool(properties={"a": ANYTHING, "b": EMAIL})]), checked([tool(properties={"a": ANYTHING})])
    )


def test_a_parameter_that_one_client_refused_fails_when_it_costs_others_the_server():
    before, now = checked([taking({})]), checked([taking(True)])
    assert fails(now, before) and not fails(before, now) and not fails(now, now)


def test_a_wider_list_of_clients_does_not_make_an_old_output_schema_new():
    tools = [returning(type="object", properties={"value": True})]
    assert not fails(checked(tools), checked(tools, clients=["codex"]))
    assert fails(checked(tools), checked([tool()]))
    assert fails(checked(tools), checked([tool("list_orders")], clients=["codex"]))


def test_a_longer_name_of_the_server_can_lose_a_request():
    tools = [tool("get_" + "o" * 44)]
    assert fails(checked(tools, announced="garden-notes"), checked(tools, announced="garden"))


def test_passing_a_limit_on_the_number_of_tools_fails_once():
    at, over = checked(many_tools(128)), checked(many_tools(129))
    assert losses(over) == {"openai-api": "request"}
    assert fails(over, at) and not fails(checked(many_tools(130)), over)


def test_a_snapshot_tells_what_is_new_but_excuses_no_error():
    def against(tools, snapshot):
        run = checked(tools)
        run.checks.snapshot = checked(snapshot).server.tools
        return fails(run, None)

    assert against([OTHER, taking(LIST)], [OTHER]) and not against([taking(LIST)], [taking(LIST)])
    assert against([taking({"type": "any"})], [taking({"type": "any"})])


def test_a_waiver_holds_by_the_rules_old_id():
    waivers = [{"rule": "api-rejects-schema", "tool": "get_order", "reason": "Claude only."}]
    assert not fails(checked([OTHER, taking(LIST)], waivers=waivers), checked([OTHER]))


def test_what_breaks_the_protocol_is_an_error_for_any_clients():
    assert fails(checked([taking({"type": "any"})], clients=[]), None)


def test_a_result_that_is_no_object_is_allowed_by_the_newer_protocol():
    assert not losses(checked([returning(type="array", items=TEXT)], version="2026-07-28"))


@pytest.mark.parametrize("given", ["Claude Code, VS Code", ["claude_code", "VSCode"]])
def test_clients_may_be_written_as_people_do(given):
    assert ChecksConfig(clients=given).clients == ["claude-code", "vscode"]


def test_the_matrix_groups_the_clients_that_fare_alike():
    table = matrix(judge_findings(checked([OTHER, taking(LIST)]), checked([OTHER]))[0])
    assert [[str(cell) for cell in row] for row in (table.header, *table.rows)] == [
        ["Clients", "Requests", "Server", "Altered", "Rules"],
        ["vscode, openai-api, gemini-api", "fail (new)", "ok", "", "`api-rejects-schema`"],
        ["codex", "ok", "ok", "1 tool (new)", "`api-rejects-schema`"],
        ["The other 7", "ok", "ok", "", ""],
    ]


def test_every_client_has_a_profile_and_every_rule_a_dated_source():
    assert tuple(PROFILES) == CLIENTS
    rules = [rule for profile in PROFILES.values() for rule in profile.rules]
    assert {rule.trait for rule in rules} == set(Trait)
    for rule in rules:
        assert date.fromisoformat(rule.source.date) and rule.source.where
        assert ("{limit}" in rule.trait.value) == (rule.limit is not None)


@pytest.mark.parametrize(
    ("client", "name", "sent"),
    [
        ("claude-code", "a.b", "mcp__s__a_b"),
        ("codex", "a-b", "mcp__s__a_b"),
        ("gemini-cli", "a.b", "mcp_s_a.b"),
        ("gemini-cli", "a" * 29 + "b" * 29, "mcp_s_" + "a" * 24 + "...a" + "b" * 29),
        ("opencode", "a" * 200, "s_" + "a" * 200),
        ("copilot-cli", "a." + "b" * 70, "s-a-" + "b" * 60),
    ],
)
def test_names_as_sent(client, name, sent):
    assert tool_view(client, "s", tool(name)).name == sent


def test_one_tool_can_cost_another_its_place():
    def kept(client, tools):
        return [isinstance(view, Sent) for view in tool_views(client, "s", tools)]

    twins = [tool("get.order"), tool("get_order")]
    assert [kept(client, twins) for client in ("claude-code", "opencode", "codex")] == [
        [True, False],
        [False, True],
        [True, True],
    ]
    assert losses(checked(twins)) == each("tool", "claude-code", "opencode")
    assert kept("gemini-cli", [OTHER, taking(True)]) == [False, False]


@pytest.mark.parametrize(
    ("client", "node", "sent"),
    [
        ("codex", TEXT | {"default": "a", "maxLength": 3}, TEXT),
        ("codex", LIST | {"minItems": 1, "maxItems": 2}, LIST | {"minItems": 1, "items": {"type": "string"}}),
        ("codex", ANYTHING, {}),
        ("codex", True, {"type": "string"}),
        ("codex", {"const": 1}, {"type": "string", "enum": [1]}),
        ("gemini-cli", {"type": ["null", "integer"]}, {"type": "integer", "nullable": True}),
        ("copilot-cli", LIST, LIST | {"items": {}}),
        ("vscode", PAIR, LIST | {"items": {"anyOf": [TEXT, TEXT]}}),
        ("claude-code", EMAIL, EMAIL),
    ],
)
def test_parameters_as_sent(client, node, sent):
    assert tool_view(client, "s", taking(node)).input_schema["properties"]["value"] == sent


def test_codex_drops_the_descriptions_one_byte_past_its_limit():
    def padded(count):
        return taking({"type": "string", "description": "x" * count})

    room = 5000 - len(json.dumps(padded(0)["inputSchema"], separators=(",", ":")))
    for count, kept in ((room, True), (room + 1, False)):
        assert (
            "description" in tool_view("codex", "s", padded(count)).input_schema["properties"]["value"]
        ) == kept
        assert (
            any(found.rule == "client-alters-schema" for found in checked([padded(count)]).findings) != kept
        )


def test_claude_code_merges_a_union_and_cuts_a_description():
    branches = [{"properties": {name: TEXT}, "required": [name]} for name in ("id", "number")]
    view = tool_view("claude-code", "s", tool(description="x" * 5000, properties={}, anyOf=branches))
    assert view.input_schema == {
        "type": "object",
        "properties": {"id": TEXT, "number": TEXT},
        "required": [],
        "additionalProperties": True,
    }
    assert (len(view.description), view.exact) == (4096, False)


@pytest.mark.parametrize("value", ODD_VALUES)
def test_a_view_takes_any_schema_and_leaves_it_as_it_was(value):
    for key in KEYWORDS:
        given = taking({key: value})
        given["inputSchema"][key] = value
        before = copy.deepcopy(given)
        for client in ("claude-code", "codex", "gemini-cli", "copilot-cli", "vscode"):
            assert isinstance(tool_view(client, "s", given), Sent | Lost)
        assert given == before

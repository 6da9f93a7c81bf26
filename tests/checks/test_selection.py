"""The selection test, with a panel of scripted models."""

import contextlib
import json

import pytest

from mcpbr_action.checks import metrics
from mcpbr_action.checks.observations import Observations
from mcpbr_action.checks.tool_selection import ask_the_panel
from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import Answer, ScriptedModel, call, say
from mcpbr_action.model.gateway import Gateway
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.errors import RunAborted
from tests.support.openai_api import MODELS, OpenAiStandIn
from tests.support.project import command

DESCRIPTIONS = {
    "list_teams": "List the teams, with their ids.",
    "create_issue": "Create an issue in a team.",
    "delete_team": "Delete a team.",
}
TOOLS = [
    Tool(name=name, description=text, input_schema={"type": "object", "properties": {}})
    for name, text in DESCRIPTIONS.items()
]
REQUESTS = {"create_issue": ["File a bug for Platform."], "list_teams": ["Which teams are there?"]}
GPT = f"openai:{MODELS['openai']}"


def filing_with(*turns):
    """A model that makes these calls, turn by turn, when it is asked to file a bug."""

    def policy(request):
        if not request.body.get("tools"):
            return say(json.dumps(REQUESTS))
        plan = {REQUESTS["create_issue"][0]: turns, REQUESTS["list_teams"][0]: ["list_teams"]}
        rest = plan.get(request.prompt, [])[len(request.body["messages"]) // 2 :]
        if rest and isinstance(rest[0], Answer):
            return rest[0]
        return [call(request.tool(name), {})[0] for name in rest[0].split()] if rest else say("Done.")

    return policy


async def asked(environ, *models):
    seen = Observations()
    async with contextlib.aclosing(Gateway(Config(mcp_server={"command": "unused"}), environ)) as gateway:
        return seen, await ask_the_panel(gateway, models, seen, TOOLS)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("turns", "chosen"),
    [
        (["create_issue"], ["create_issue"]),
        (["list_teams", "create_issue"], ["create_issue"]),
        (["list_teams create_issue"], ["create_issue"]),
        (["list_teams"], ["list_teams"]),
        (["list_teams", "list_teams", "create_issue"], ["list_teams"]),
        (["delete_team", "create_issue"], ["delete_team"]),
        ([], [None]),
        ([Answer([], "max_tokens")], []),
    ],
)
async def test_a_call_on_the_way_to_the_meant_tool_is_no_wrong_choice(turns, chosen):
    with OpenAiStandIn("openai", filing_with(*turns)) as model:
        seen, _ = await asked(model.environ, GPT)
    assert [each.chosen for each in seen.selection.choices if each.meant == "create_issue"] == chosen


@pytest.mark.anyio
async def test_a_member_with_no_key_is_named_and_the_rest_are_asked():
    with ScriptedModel(filing_with("create_issue")) as model:
        seen, notes = await asked(model.environ, GPT, "haiku", "claude-haiku-5-5")
    assert notes == [f"`{GPT}` of `checks.model` was not asked, because there is no model key."]
    assert (list(seen.selection.by_model), metrics.figures(seen)["selection_accuracy"]) == (["haiku"], 1)


@pytest.mark.anyio
async def test_an_unknown_member_is_found_before_any_is_paid():
    with ScriptedModel(filing_with()) as claude, OpenAiStandIn("openai", filing_with()) as gpt:
        with pytest.raises(RunAborted, match="does not serve `gpt-6-luna`"):
            await asked(claude.environ | gpt.environ, "haiku", GPT, "openai:gpt-6-luna")
        assert claude.requests + gpt.requests == []


def test_a_panel_reports_where_it_agrees(tmp_path):
    tools = [
        {"name": each.name, "description": each.description, "inputSchema": each.input_schema}
        for each in TOOLS
    ]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools}))
    with (
        ScriptedModel(filing_with("list_teams", "create_issue")) as claude,
        OpenAiStandIn("openai", filing_with("list_teams")) as gpt,
    ):
        flags = ["-m", "haiku", "-m", GPT, "-o", "run.json"]
        done = command("check", "tools.json", *flags, cwd=tmp_path, **claude.environ, **gpt.environ)
    run = json.loads((tmp_path / "run.json").read_text())
    (found,) = (each for each in run["findings"] if each["rule"] == "wrong-selection")
    assert (found["tool"], found["severity"]) == ("create_issue", "note")
    assert found["message"].startswith(f"1 of 2 models ({GPT}) passed it over")
    assert "same choice for 50% of the requests" in done.stdout
    assert "`create_issue` 1 of 1 0 of 1 differ" in " ".join(done.stdout.split())

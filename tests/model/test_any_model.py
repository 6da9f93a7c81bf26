"""Whole runs of scenarios on each protocol."""

import contextlib
import json
import sys

import pytest
import yaml

from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.github.request import with_credentials
from mcpbr_action.util.errors import UsageError
from tests.support.openai_api import KEYS, MODELS, OpenAiStandIn, require
from tests.support.project import Example

RUBRIC = [{"must_call": "shipping_rate"}, {"output_regex": "1290"}, {"judge_criterion": "It names a price."}]
PACK = {"scenarios": [{"id": "north", "prompt": "What does a parcel to the north cost?", "rubric": RUBRIC}]}


def policy(request):
    if "You grade" in str(request.body.get("system")):
        return say('{"rationale": "It does.", "verdict": "pass"}')
    steps = [("stock_level", {"part": "bolt-m6"}), ("shipping_rate", {"zone": "north"})]
    if len(request.results) == len(steps):
        return say(f"It costs {request.results[-1]}.")
    name, arguments = steps[len(request.results)]
    return call(request.tool(name), arguments)


@pytest.fixture
def depot(tmp_path):
    project = Example.create(tmp_path / "project", "unused")
    server = {"name": "depot", "command": sys.executable, "args": ["server.py"]}
    config = {"mcp_server": server, "scenarios": ["pack.yaml"], "checks": False}
    (project.root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    (project.root / "pack.yaml").write_text(yaml.safe_dump(PACK))
    return project


def judged_by(depot, model):
    (depot.root / "pack.yaml").write_text(yaml.safe_dump(PACK | {"judge_model": model}))


@pytest.mark.parametrize("provider", MODELS)
def test_a_recording_replays_for_nothing_and_goes_live_midway(depot, provider):
    depot.configure(provider=provider, model=MODELS[provider])
    with OpenAiStandIn(provider, policy) as model:
        main = depot.run(model, "-M", out="main")
        assert (main.verdict, main.metadata.config.provider) == ("pass", provider) and main.summary.spent > 0
        assert KEYS[provider] not in depot.everything_written("main")

        model.requests.clear()
        again = depot.run(model, "-M", "--baseline-results=main", out="again")
        assert (again.verdict, again.summary.spent, model.requests) == ("pass", 0, [])

        depot.edit_server("return SHIPPING_CENTS[zone]", 'return f"{SHIPPING_CENTS[zone]} cents"')
        changed = depot.run(model, "-M", "--baseline-results=again")
    trial = next(iter(changed.trials("mcp")))
    # Had the stand-in refused the recorded reasoning, the trial would have started afresh.
    assert (changed.verdict, trial.replayed_turns, trial.turns) == ("pass", 2, 3)


def test_a_recording_whose_reasoning_is_refused_starts_afresh(depot):
    depot.configure(model=f"openai:{MODELS['openai']}")
    with OpenAiStandIn("openai", policy) as model:
        depot.run(model, "-M", out="main")
        model.issued.clear()
        depot.edit_server("return SHIPPING_CENTS[zone]", 'return f"{SHIPPING_CENTS[zone]} cents"')
        run = depot.run(model, "-M", "--baseline-results=main")
    assert (run.verdict, next(iter(run.trials("mcp"))).replayed_turns) == ("pass", 0)


def test_a_local_agent_is_free_and_its_judge_is_anothers(depot):
    depot.configure(model="openai-compatible:qwen3:8b")
    judged_by(depot, "haiku")
    with OpenAiStandIn("openai-compatible", policy, ["qwen3:8b"], key="") as local:
        with pytest.raises(UsageError, match=r"judge `haiku`.*ANTHROPIC_API_KEY"):
            depot.run(local, "-M")
        assert local.requests == []
        with ScriptedModel(policy) as judge:
            run = depot.run(local, "-M", environ=judge.environ)
    (trial,) = run.trials("mcp")
    assert (run.verdict, len(judge.requests), "You grade" in json.dumps(local.requests)) == ("pass", 1, False)
    assert 0 < run.summary.spent == pytest.approx(trial.cost)


def test_a_local_model_on_the_messages_api_needs_no_key(depot):
    depot.configure(model="smol")
    with ScriptedModel(policy, key="none") as model:
        run = depot.run(None, "-M", environ={"ANTHROPIC_BASE_URL": model.url})
    assert (run.verdict, run.summary.spent) == ("pass", 0)


def test_a_model_is_told_of_arguments_that_cannot_be_read_and_the_tool_is_spared(depot):
    def stammering(request):
        if request.tool("stock_level") and not request.results:
            return call(request.tool("stock_level"), '{"part": ')
        return policy(request)

    depot.configure(model=f"gemini:{MODELS['gemini']}")
    with OpenAiStandIn("gemini", stammering) as model:
        (trial,) = depot.run(model, "-M").trials("mcp")
    assert list(trial.server_tools) == ["shipping_rate"]
    assert "The arguments are no JSON object" in json.dumps(model.requests)


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "OPENAI_COMPATIBLE_API_KEY", "GEMINI_API_KEY"])
def test_no_server_is_given_a_models_key(depot, name):
    depot.configure({"env": {"KEY": f"${{{name}}}"}})
    with pytest.raises(UsageError, match="holds the model key"):
        depot.run(None, environ={name: KEYS["openai"]})


def test_no_server_is_given_a_models_address_that_holds_a_password(depot):
    depot.configure({"env": {"URL": "${OPENAI_BASE_URL}"}})
    with pytest.raises(UsageError, match="holds the model key"):
        depot.run(None, environ={"OPENAI_BASE_URL": "http://me:Zq81hunterKx92@127.0.0.1:1/v1"})


def test_a_model_that_cannot_call_tools_ends_the_run_before_either_arm_is_paid_for(depot):
    class WithoutTools(OpenAiStandIn):
        def answer(self, body, *rest):
            require("tools" not in body, "This model does not support tools")
            return super().answer(body, *rest)

    depot.configure(model=f"gemini:{MODELS['gemini']}")
    with WithoutTools("gemini", policy) as model:
        run = depot.run(model)
    assert (run.verdict, run.summary.spent, model.requests) == ("error", 0, [])
    assert "`gemini-4-neon` cannot call tools" in run.stopped_by.detail


def test_a_server_inherits_no_key_or_address_and_one_that_it_repeats_is_masked(depot):
    with contextlib.ExitStack() as stack:
        model, other = (stack.enter_context(OpenAiStandIn(name, policy)) for name in ("openai", "gemini"))
        told = (
            f"[SHIPPING_CENTS[zone], sorted(__import__('os').environ), {other.key[:9]!r} + {other.key[9:]!r}]"
        )
        depot.edit_server("return SHIPPING_CENTS[zone]", f"return str({told})")
        depot.configure(model=f"openai:{MODELS['openai']}")
        depot.run(model, "-M", environ=other.environ)
    seen = json.dumps(model.requests) + depot.everything_written()
    assert "'PATH'" in seen and "[redacted]" in seen
    assert [text for text in (*model.environ, *other.environ, other.key) if text in seen] == []


def test_the_actions_inputs_come_before_the_jobs_variables():
    names = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY")
    environ = with_credentials({f"INPUT_{name}": "input" for name in names} | dict.fromkeys(names, "job"))
    assert [environ[name] for name in names] == ["input"] * 3


def test_claude_code_is_refused_on_another_protocol_and_is_not_its_default(project):
    with OpenAiStandIn("openai", lambda request: say("No.")) as model:
        project.configure(model=f"openai:{MODELS['openai']}", agent_harness="claude-code", checks=False)
        with pytest.raises(UsageError, match="Claude Code speaks only the Messages API"):
            project.run(model)
        assert model.requests == []
        project.configure(agent_harness=None)
        assert project.run(model, "-B", "-t", "dozen-boxes").metadata.config.agent_harness == "builtin"

"""Responses and Chat Completions, through the openai SDK."""

import contextlib
import json

import pytest

from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import Answer, Refusal, call, say
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import BudgetSpent, ContextFull, RunAborted, ServerFault, UsageError
from tests.model.test_gateway import in_turn
from tests.support.openai_api import MODELS, OpenAiStandIn, Raw

pytestmark = pytest.mark.anyio

every_provider = pytest.mark.parametrize("provider", MODELS)
CHAT = "openai-compatible"
SCHEMA = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "title": "Find",
    "type": "object",
    "properties": {
        "when": {"type": "string", "format": "date", "examples": ["2026-01-01"]},
        "most": {"anyOf": [{"type": "integer", "exclusiveMinimum": 0}, {"type": "null"}], "default": None},
        "kind": {"$ref": "#/$defs/kind"},
    },
    "$defs": {"kind": {"const": "note"}},
}
TOOL = {
    "name": "find",
    "description": "Finds.",
    "input_schema": SCHEMA,
    "cache_control": {"type": "ephemeral"},
}
REQUEST = ModelRequest.asking("Find it", 1000, system="Be brief.", tools=[TOOL])


@contextlib.asynccontextmanager
async def connected(provider, *answers, environ=None, models=None, **settings):
    with OpenAiStandIn(provider, in_turn(*answers), models) as model:
        config = Config(
            mcp_server={"command": "unused"}, provider=provider, **{"model": MODELS[provider]} | settings
        )
        async with contextlib.aclosing(Gateway(config, model.environ | (environ or {}))) as gateway:
            yield gateway, model


def answered(reply, content="Found.", **fields):
    results = [
        {"type": "tool_result", "tool_use_id": use["id"], "content": content, **fields}
        for use in reply.tool_uses
    ]
    later = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results or "Go on"}]
    return ModelRequest([*REQUEST.messages, *later], 1000, tools=[TOOL])


def error(status, message, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


@every_provider
async def test_a_schema_reaches_the_model_as_it_was_written(provider):
    async with connected(provider, say("Hi")) as (gateway, model):
        reply = await gateway.send(REQUEST, Meter())
    (tool,) = model.requests[0]["tools"]
    assert json.dumps(tool.get("function", tool)["parameters"]) == json.dumps(SCHEMA)
    assert (reply.text, reply.stop_reason) == ("Hi", "end_turn")


@every_provider
async def test_calls_go_back_as_they_came_with_their_reasoning(provider):
    first = say("Looking.") + call("find", {"most": 1}) + call("find", {"most": 2})
    async with connected(provider, first, say("Done")) as (gateway, model):
        reply = await gateway.send(REQUEST, Meter())
        last = await gateway.send(answered(reply, "No such day.", is_error=True), Meter())
    assert (reply.stop_reason, [use["input"] for use in reply.tool_uses]) == (
        "tool_use",
        [{"most": 1}, {"most": 2}],
    )
    sent = json.dumps(model.requests[1])
    assert (last.text, sent.count("Error: No such day.")) == ("Done", 2)
    assert json.dumps('{"most" :2}') in sent


@every_provider
async def test_the_stand_in_refuses_a_call_without_its_reasoning(provider):
    async with connected(provider, call("find", {})) as (gateway, _):
        reply = await gateway.send(REQUEST, Meter())
        reply.content = [
            use | {"native": {} if provider == "gemini" else use["native"]} for use in reply.tool_uses
        ]
        with pytest.raises(Exception, match=r"(?i)400.*(reasoning|thought_signature)"):
            await gateway.send(answered(reply), Meter())


@every_provider
async def test_a_picture_in_a_result_reaches_the_model(provider):
    picture = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    async with connected(provider, call("find", {}) + call("find", {}), say("A cat")) as (gateway, model):
        await gateway.send(answered(await gateway.send(REQUEST, Meter()), [picture]), Meter())
    assert json.dumps(model.requests[1]).count("data:image/png;base64,AAAA") == 2


@pytest.mark.parametrize(
    ("provider", "usd"),
    [("openai", 0.002 + 0.05 + 0.004 + 0.02), ("gemini", 0.003 + 0.06 + 0.006 + 0.03)],
)
async def test_each_kind_of_token_is_counted_once_and_priced(provider, usd):
    usage = Usage(input=1_000, cache_write=20_000, cache_read=40_000, output=2_000)
    async with connected(provider, Answer(say("Hi"), usage=usage)) as (gateway, _):
        reply = await gateway.send(REQUEST, Meter())
    assert (reply.usage, gateway.spent) == (usage, pytest.approx(usd))


async def test_a_server_that_reports_no_usage_is_not_free():
    bare = Raw(200, {"choices": [{"finish_reason": "stop", "message": {"content": "Hi"}}]})
    async with connected(CHAT, bare) as (gateway, _):
        assert (await gateway.send(REQUEST, Meter())).usage.input > 100
    assert gateway.spent > 0


@every_provider
async def test_the_budget_shortens_a_reply_and_then_stops(provider):
    def wordy(request):
        allowed = model.requests[-1].get("max_tokens") or model.requests[-1]["max_output_tokens"]
        return Answer(say("Hi"), "max_tokens", Usage(input=10, output=allowed))

    async with connected(provider, None, budget=0.02) as (gateway, model):
        model.policy = wordy
        with pytest.raises(BudgetSpent):
            await gateway.send(ModelRequest.asking("Write", 16_000), Meter())
    assert 0.015 < gateway.spent <= 0.02


@every_provider
async def test_outages_are_waited_out_and_a_broken_reply_counts_against_the_budget(provider):
    answers = Refusal(429), Refusal(500), Answer(say("H"), breaks_off=True), say("Hi")
    async with connected(provider, *answers) as (gateway, model):
        assert (await gateway.send(REQUEST, Meter())).text == "Hi"
    assert (len(model.requests), len(gateway.budget.ledger.unfinished)) == (4, 1)


@pytest.mark.parametrize(
    ("provider", "failure"),
    [
        (CHAT, Raw(200, {"error": {"code": 502, "message": "Provider returned error"}})),
        (CHAT, Raw(200, {"choices": [{"finish_reason": "error", "message": {"content": "H"}}]})),
        (CHAT, Raw(200, "<html>Sign in</html>")),
        ("openai", Raw(200, [{"type": "error", "code": "server_error", "message": "Sorry"}])),
        ("openai", Raw(200, [{"type": "response.failed", "response": {"error": {"code": "server_error"}}}])),
    ],
)
async def test_a_failure_behind_a_200_is_no_reply(provider, failure):
    async with connected(provider, failure, say("Hi")) as (gateway, _):
        assert (await gateway.send(REQUEST, Meter())).text == "Hi"


@pytest.mark.parametrize(
    ("provider", "answer"),
    [
        *((provider, Answer([], "refusal")) for provider in MODELS),
        ("openai", [{"type": "refusal", "refusal": "No."}]),
        ("openai", error(400, "Flagged.", code="invalid_prompt")),
        (CHAT, error(400, "The response was filtered.", code="content_filter")),
    ],
)
async def test_a_refusal_is_told_from_an_answer(provider, answer):
    async with connected(provider, answer) as (gateway, _):
        assert (await gateway.send(REQUEST, Meter())).refused


@pytest.mark.parametrize(
    ("provider", "failure", "kind", "words"),
    [
        ("openai", error(429, "Check your plan.", code="insufficient_quota"), RunAborted, "will not serve"),
        ("openai", error(400, "Too long.", code="context_length_exceeded"), ContextFull, "Too long"),
        (
            "gemini",
            error(400, "The input exceeds the maximum number of tokens allowed"),
            ContextFull,
            "input",
        ),
        ("gemini", error(400, "Function calling is not enabled for gemma"), RunAborted, "cannot call tools"),
        (CHAT, error(400, "library/gemma3 does not support tools"), RunAborted, "cannot call tools"),
        (CHAT, error(404, "No endpoints found that support tool use."), RunAborted, "cannot call tools"),
        (CHAT, error(500, "tools param requires --jinja flag"), RunAborted, "cannot call tools.*--jinja"),
        (CHAT, error(400, "To use function tools, use /v1/responses."), RunAborted, "`provider: openai`"),
    ],
)
async def test_what_no_second_try_would_mend_is_named(provider, failure, kind, words):
    async with connected(provider, failure) as (gateway, model):
        with pytest.raises(kind, match=words):
            await gateway.send(REQUEST, Meter())
    assert (len(model.requests), gateway.spent) == (1, 0)


@every_provider
async def test_a_wrong_key_and_a_schema_that_the_api_refuses_are_told_apart(provider):
    wrong = dict.fromkeys(["OPENAI_API_KEY", "GEMINI_API_KEY"], "wrong")
    async with connected(provider, environ=wrong) as (gateway, _):
        with pytest.raises(RunAborted, match="refused the key"):
            await gateway.check([TOOL])
    async with connected(provider) as (gateway, _):
        schema = {"type": "object", "properties": {"tags": {"type": "array"}}}
        with pytest.raises(ServerFault) as fault:
            await gateway.check([TOOL | {"input_schema": schema}])
    assert "missing items" in fault.value.log


@every_provider
async def test_a_judge_that_the_api_lacks_is_found_before_any_spend(provider):
    async with connected(provider) as (gateway, model):
        with pytest.raises(RunAborted, match=r"does not serve `gpt-6-luna`"):
            await gateway.check([TOOL], judges=["gpt-6-luna"])
    assert (model.requests, gateway.spent) == ([], 0)


@pytest.mark.parametrize("provider", ["openai", "gemini"])
async def test_a_paid_model_with_no_price_is_not_called(provider):
    async with connected(provider, say("Hi"), models=["mine"], model="mine") as (gateway, model):
        with pytest.raises(UsageError, match=r"no model `mine` with a known price.*`prices`"):
            await gateway.send(REQUEST, Meter())
    assert model.requests == []


@pytest.mark.parametrize("arguments", ['{"most": ', "[1]", '{"most": NaN}'])
@every_provider
async def test_arguments_that_are_no_json_object_are_marked_and_not_sent_back(provider, arguments):
    async with connected(provider, call("find", arguments), say("Sorry")) as (gateway, _):
        reply = await gateway.send(REQUEST, Meter())
        assert (await gateway.send(answered(reply), Meter())).text == "Sorry"
    assert reply.tool_uses[0]["unreadable"] == arguments


async def test_only_the_final_answer_is_the_answer_and_both_go_back():
    both = [{"type": "text", "text": "Perhaps 3.", "phase": "commentary"}, *say("It is 4.")]
    async with connected("openai", both) as (gateway, model):
        reply = await gateway.send(REQUEST, Meter())
        await gateway.send(answered(reply), Meter())
    assert reply.text == "It is 4."
    assert [item["phase"] for item in model.requests[1]["input"] if "phase" in item] == [
        "commentary",
        "final_answer",
    ]


@every_provider
async def test_a_conversation_goes_on_after_a_reply_of_reasoning_alone(provider):
    async with connected(provider, [], say("Hi")) as (gateway, _):
        assert (await gateway.send(answered(await gateway.send(REQUEST, Meter())), Meter())).text == "Hi"


@pytest.mark.parametrize(
    ("message", "limit"),
    [
        (
            "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
            {"max_completion_tokens": 1000},
        ),
        (
            "'max_tokens' or 'max_completion_tokens' is too large: 1000. Its maximum context length is 900.",
            {},
        ),
        ("The maximum context length is 900. You requested 1090 (90 of text input, 1000 in the output).", {}),
    ],
)
async def test_the_limit_on_a_reply_is_put_as_the_server_wants_it(message, limit):
    async with connected(CHAT, error(400, message), say("Hi")) as (gateway, model):
        assert (await gateway.send(REQUEST, Meter())).text == "Hi"
    assert {key: value for key, value in model.requests[1].items() if key.startswith("max_")} == limit


@pytest.mark.parametrize(("provider", "sent"), [("openai", "g4teway"), ("gemini", None)])
async def test_openais_custom_headers_go_to_no_other_service(provider, sent, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Api-Key: g4teway\nAuthorization: Bearer other")
    heard = []
    async with connected(provider, say("Hi")) as (gateway, model):

        class Listening(model.RequestHandlerClass):
            def do_POST(self):
                heard.append(self.headers["api-key"])
                super().do_POST()

        model.RequestHandlerClass = Listening
        assert (await gateway.send(REQUEST, Meter())).text == "Hi"
    assert heard == [sent]

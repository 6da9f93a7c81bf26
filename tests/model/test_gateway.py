import contextlib
import threading
import time

import anyio
import pytest

from mcpbr_action.config.settings import Config, Prices
from mcpbr_action.demo.scripted_model import Answer, Refusal, ScriptedModel, call, say
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import TRIES, TRIES_THROUGH_AN_OUTAGE, Gateway, Meter
from mcpbr_action.model.prices import Tariff
from mcpbr_action.model.tools import offered
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.server_info import Tool
from mcpbr_action.replay.clock import Clock
from mcpbr_action.replay.conversation import Conversation
from mcpbr_action.util.errors import BudgetSpent, ContextFull, InfraError, RunAborted, ServerFault
from mcpbr_action.util.masks import Masks
from mcpbr_action.util.secrets import Redactor

pytestmark = pytest.mark.anyio

BODY = {"max_tokens": 1000, "messages": [{"role": "user", "content": "Hello"}]}
REQUEST = ModelRequest.from_body(BODY)


def in_turn(*answers):
    """A policy that gives each answer once, and the last one from then on."""
    queue = list(answers)

    def policy(request):
        answer = queue.pop(0) if len(queue) > 1 else queue[0]
        if isinstance(answer, Exception):
            raise answer
        return answer

    return policy


@contextlib.asynccontextmanager
async def connected(policy, budget=25, **environ):
    with ScriptedModel(policy) as model:
        gateway = Gateway(Config(mcp_server={"command": "unused"}, budget=budget), model.environ | environ)
        async with contextlib.aclosing(gateway):
            yield gateway, model


async def test_every_kind_of_token_is_priced_under_the_exact_id():
    usage = Usage(input=100, output=200, cache_write=20_000, cache_write_1h=1_000, cache_read=400_000)
    async with connected(in_turn(Answer(say("Hi"), usage=usage))) as (gateway, model):
        reply = await gateway.send(REQUEST, Meter())
    assert (reply.text, reply.usage) == ("Hi", usage)
    assert gateway.budget.spent == pytest.approx(0.0002 + 0.002 + 0.05 + 0.004 + 0.04)
    assert model.requests == [BODY | {"model": "claude-sonnet-5-5", "stream": True}]


def test_haiku_costs_more_on_a_long_prompt():
    charge = Tariff("haiku", {}).charge
    assert (charge(Usage(input=100_000)), charge(Usage(input=200_000))) == pytest.approx((0.01, 0.1))


def test_an_unknown_price_is_unknown_and_still_counts_against_the_budget():
    tariff = Tariff("claude-sonnet-9", {})
    assert tariff.charge(Usage(output=1_000_000)) == 50
    assert tariff.shown(50) is None
    own = Tariff(
        "claude-sonnet-9", {"claude-sonnet-9": Prices(input=1, output=2, cache_write=3, cache_read=4)}
    )
    assert own.shown(own.charge(Usage(output=1_000_000))) == 2


async def test_blocks_come_back_as_the_api_wants_them_returned():
    content = [
        {"type": "thinking", "thinking": "", "signature": "sig"},
        *say("So"),
        *call("bash", {"a": None}),
    ]
    async with connected(in_turn(content)) as (gateway, _):
        assert (await gateway.send(REQUEST, Meter())).content == content


async def test_outages_and_broken_streams_are_retried_and_their_use_is_counted():
    broken = Answer(say("Ha"), usage=Usage(input=1000), breaks_off=True)
    whole = Answer(say("Hi"), usage=Usage(input=1000, output=5))
    async with connected(in_turn(Refusal(529), Refusal(429), broken, whole)) as (gateway, _):
        meter = Meter()
        assert (await gateway.send(REQUEST, meter)).text == "Hi"
    assert meter.usage == Usage(input=2000, output=6)


async def test_a_rate_limit_holds_back_the_other_trials_calls_too():
    arrivals = []

    def policy(request):
        arrivals.append(time.monotonic())
        if len(arrivals) == 1:
            raise Refusal(429, retry_after_ms=3000)
        return say("Hi")

    async with connected(policy) as (gateway, _), anyio.create_task_group() as trials:
        trials.start_soon(gateway.send, REQUEST, Meter())
        while not arrivals:  # noqa: ASYNC110
            await anyio.sleep(0.01)
        # Long enough for the refusal to arrive on a busy machine.
        await anyio.sleep(2)
        trials.start_soon(gateway.send, REQUEST, Meter())
    assert len(arrivals) == 3
    assert min(arrivals[1:]) >= arrivals[0] + 3


@pytest.mark.parametrize(
    ("refusal", "kind", "calls"),
    [
        (Refusal(500), InfraError, TRIES),
        (Refusal(529), InfraError, TRIES_THROUGH_AN_OUTAGE),
        (Refusal(401), RunAborted, 1),
        (Refusal(404), RunAborted, 1),
        (Refusal(400, "Your credit balance is too low"), RunAborted, 1),
        (Refusal(429, "enforced_spend_limit_reached"), RunAborted, 1),
        (Refusal(400, "prompt is too long: 1000001 tokens"), ContextFull, 1),
        (Refusal(400, "Input is too long for requested model"), ContextFull, 1),
        (Refusal(400, "bad field"), InfraError, 1),
    ],
)
async def test_each_refusal_has_its_consequence(refusal, kind, calls):
    async with connected(in_turn(refusal)) as (gateway, model):
        with pytest.raises(kind, match=str(refusal)) as raised:
            await gateway.send(REQUEST, Meter())
    assert isinstance(raised.value, RunAborted) == (kind is RunAborted)
    assert len(model.requests) == calls


async def test_the_budget_holds_with_many_calls_at_once():
    def wordy(request):
        allowed = request.body["max_tokens"]
        return Answer(say("…"), "max_tokens" if allowed < 1000 else None, Usage(input=10, output=allowed))

    async def talk():
        with pytest.raises(BudgetSpent):
            while True:
                await gateway.send(REQUEST, Meter())

    async with connected(wordy, budget=0.055) as (gateway, _), anyio.create_task_group() as callers:
        for _ in range(8):
            callers.start_soon(talk)
    assert 0.05 < gateway.budget.spent <= 0.055


async def test_time_lost_to_an_outage_is_not_the_agents():
    async with connected(in_turn(Refusal(529, retry_after_ms=4000), say("Hi"))) as (gateway, _):
        await gateway.connect()
        clock = Clock(3)
        with clock.scope:
            await Conversation(gateway, Meter(), clock, Masks(Redactor()), None).reply(REQUEST)
            await anyio.sleep(0.01)
    assert not clock.scope.cancel_called


async def test_a_slow_reply_is_the_agents_time_and_is_still_counted():
    async with connected(lambda request: time.sleep(0.6) or say("Hi")) as (gateway, _):
        await gateway.connect()
        clock = Clock(0.5)
        conversation = Conversation(gateway, Meter(), clock, Masks(Redactor()), None)
        with clock.scope:
            await conversation.reply(REQUEST)
            await anyio.sleep(60)
    assert clock.scope.cancelled_caught
    assert conversation.meter.usage.output > 0


async def test_the_free_check_blames_the_key_or_the_tools():
    async with connected(in_turn(say("unused")), ANTHROPIC_API_KEY="wrong") as (gateway, _):
        with pytest.raises(RunAborted, match="refused the key"):
            await gateway.check([])
    async with connected(in_turn(say("unused"))) as (gateway, model):
        with pytest.raises(ServerFault, match="tool definitions"):
            await gateway.check([{"name": "a.b", "input_schema": {"type": "object"}}])
    assert model.requests == []


async def test_any_tool_name_is_mapped_to_one_that_the_api_takes():
    names = ["a.b", "a_b", "a/b", "検索", "x" * 128, "x" * 127 + "y"]
    tools = offered("inventory", [Tool(name=name, input_schema={"type": "object"}) for name in names])
    assert [tool.name for tool in tools.values()] == names
    assert "mcp__inventory__a_b" in tools
    async with connected(in_turn(say("unused"))) as (gateway, _):
        await gateway.check([tool.definition(name) for name, tool in tools.items()])


def test_a_schema_that_renaming_cannot_fix_names_the_tool():
    with pytest.raises(ServerFault, match=r"lookup: .*`oneOf`"):
        offered("s", [Tool(name="lookup", input_schema={"type": "object", "oneOf": []})])


async def test_the_first_request_with_these_tools_warms_the_cache_for_the_rest():
    written, writes = threading.Event(), []

    def caching(request):
        if not written.is_set():
            writes.append(request)
            # Long enough for any request that was not held back to arrive.
            written.wait(0.5)
        written.set()
        return say("Hi")

    tool = {"name": "find", "description": "Finds. " * 1000, "input_schema": {"type": "object"}}
    async with connected(caching) as (gateway, model), anyio.create_task_group() as trials:
        for _ in range(6):
            trials.start_soon(gateway.send, ModelRequest.asking("Find", 100, tools=[tool]), Meter())
    assert (len(writes), len(model.requests)) == (1, 6)

"""The model's service misbehaves, or is asked for more than the budget can hold."""

import base64
import contextlib
import json
import random
import threading
from dataclasses import replace

import anyio
import pytest

from mcpbr_action.config.settings import Config
from mcpbr_action.demo.scripted_model import Answer, ScriptedModel, call, say
from mcpbr_action.model.backend import ModelRequest, Transient
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.messages_api import MessagesApi
from mcpbr_action.model.messages_stream import as_message, as_stream, events_of
from mcpbr_action.record.messages import Usage
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import BudgetSpent, RunAborted
from tests.support.inboxes import http_inbox

pytestmark = pytest.mark.anyio

REQUEST = ModelRequest.asking("Hello", 1000)
REPLY = Reply(
    content=[*say("word " * 800), *call("bash", {"command": "ls"})],
    stop_reason="tool_use",
    usage=Usage(input=500, output=1100),
)
EVENTS = list(events_of(as_message(REPLY, "m")))
STREAM = as_stream(EVENTS).encode()


def api_at(url):
    return MessagesApi("anthropic", {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": url})


def config_for(model):
    return Config(mcp_server={"command": "unused"}, provider="bedrock", model=model)


def environ_for(mantle):
    return {
        "AWS_BEARER_TOKEN_BEDROCK": "dummy",
        "AWS_REGION": "eu-west-1",
        "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": mantle.url,
    }


@contextlib.asynccontextmanager
async def gateway_to(policy, budget=25):
    with ScriptedModel(policy) as model:
        gateway = Gateway(Config(mcp_server={"command": "unused"}, budget=budget), model.environ)
        async with contextlib.aclosing(gateway):
            yield gateway, model


async def test_a_stream_that_is_cut_or_garbled_anywhere_is_never_a_reply():
    cuts = [STREAM[:end] for end in random.Random(0).sample(range(len(STREAM) - 40), 25)]
    disordered = [as_stream(events).encode() for events in (EVENTS[1:], [EVENTS[0], *EVENTS[2:]])]
    bodies = [*cuts, *disordered, b"<html>Sign in</html>", b"event: message_start\ndata: {\n\n"]
    with http_inbox(lambda request: (200, "text/event-stream", bodies.pop())) as service:
        api = api_at(service.url)
        while bodies:
            with pytest.raises(Transient):
                await api.send("m", REQUEST, lambda usage: None)
        await api.close()


@pytest.mark.parametrize("status", [404, 405, 501])
async def test_an_endpoint_that_cannot_count_tokens_is_still_used(status):
    with http_inbox(lambda request: (status, "text/plain", b"")) as service:
        api = api_at(service.url)
        await api.accept("m", [])
        await api.close()
    assert len(service.received) == 1


async def test_a_model_that_is_not_served_is_named_before_any_trial():
    absent = {"error": {"type": "not_found_error", "message": "The model 'anthropic.m' does not exist"}}
    with http_inbox(lambda request: (404, "application/json", json.dumps(absent).encode())) as service:
        async with contextlib.aclosing(Gateway(config_for("anthropic.m"), environ_for(service))) as gateway:
            with pytest.raises(RunAborted, match=r"Set `model` to `global\.anthropic\.m`"):
                await gateway.check([])


async def test_half_characters_go_neither_way():
    request = ModelRequest.asking("Hi \ud83d 🙂", 1000)
    with http_inbox(lambda _: (200, "text/event-stream", STREAM.replace(b"word", rb"\ud83d", 1))) as service:
        environ = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": service.url}
        async with contextlib.aclosing(Gateway(Config(mcp_server={"command": "x"}), environ)) as gateway:
            reply = await gateway.send(request, Meter())
    sent = json.loads(service.received[0].body)
    assert sent["messages"][0]["content"] == "Hi ? 🙂"
    assert reply.text.startswith("? word")


async def test_calls_that_allow_huge_replies_still_run_side_by_side_on_a_small_budget():
    together = threading.Barrier(4, timeout=60)

    def policy(request):
        together.wait()
        return say("Hi")

    async with gateway_to(policy, budget=1) as (gateway, model), anyio.create_task_group() as callers:
        for _ in range(4):
            callers.start_soon(gateway.send, replace(REQUEST, max_tokens=128_000), Meter())
    assert len(model.requests) == 4


async def test_a_reply_that_needs_its_whole_allowance_gets_it():
    def policy(request):
        return Answer(say("…"), "max_tokens" if request.body["max_tokens"] < 128_000 else "end_turn")

    async with gateway_to(policy, budget=5) as (gateway, model):
        reply = await gateway.send(replace(REQUEST, max_tokens=128_000), Meter())
    assert (reply.stop_reason, len(model.requests)) == ("end_turn", 2)


async def test_the_last_of_the_budget_never_makes_a_request_that_the_api_refuses():
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 20_000}}
    async with gateway_to(lambda request: say("Hi"), budget=0.1) as (gateway, model):
        with pytest.raises(BudgetSpent):
            await gateway.send(replace(REQUEST, max_tokens=32_000, options=thinking), Meter())
    assert model.requests == []


async def test_a_screenshot_is_not_priced_by_its_bytes():
    source = {"type": "base64", "media_type": "image/png", "data": base64.b64encode(bytes(10**6)).decode()}
    messages = [{"role": "user", "content": [{"type": "image", "source": source}]}]
    async with gateway_to(lambda _: Answer(say("A cat."), usage=Usage(input=1600)), 0.5) as (gateway, _):
        assert (await gateway.send(replace(REQUEST, messages=messages), Meter())).text == "A cat."


@pytest.mark.parametrize(("model", "version"), [("claude-haiku-4-5", "2023-06-01"), ("haiku", "2026-10-21")])
async def test_bedrock_is_asked_in_a_version_that_it_offers_for_the_model(model, version):
    with http_inbox(lambda request: (200, "text/event-stream", STREAM)) as service:
        async with contextlib.aclosing(Gateway(config_for(model), environ_for(service))) as gateway:
            await gateway.send(REQUEST, Meter())
    assert service.received[0].headers.get_all("anthropic-version") == [version]

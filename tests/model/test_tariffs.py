"""Who serves a model and what it costs, from the config and the environment. Nothing here connects."""

import pytest

from mcpbr_action.config.settings import Config
from mcpbr_action.model.endpoints import endpoint_of
from mcpbr_action.model.providers import ProviderTariff
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import UsageError

MILLION_OUT = Usage(output=1_000_000)
NEARBY, OPENROUTER = "http://127.0.0.1:8080/v1", "https://openrouter.ai/api/v1"


def tariff(model, url="", key="", name=None, **settings):
    config = Config(mcp_server={"command": "unused"}, model=model, **settings)
    environ = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": key, "ANTHROPIC_BASE_URL": url}
    return ProviderTariff(name or config.model, config, environ)


@pytest.mark.parametrize("provider", ["openai-compatible", "openai", "anthropic"])
@pytest.mark.parametrize(
    "host", ["localhost:11434", "[::1]:80", "192.168.1.9", "ollama", "host.docker.internal"]
)
def test_a_local_model_needs_no_key_and_costs_nothing(provider, host):
    local = tariff(f"{provider}:gpt-oss:20b", f"http://{host}/v1")
    assert (local.wire_id, local.has_key, local.known, local.charge(MILLION_OUT)) == (
        "gpt-oss:20b",
        True,
        True,
        0,
    )


@pytest.mark.parametrize("model", ["gpt-6.2-sol", "openai/gpt-6.2-sol", "sonnet", "gemini-4-neon", "o3"])
def test_a_paid_model_behind_a_nearby_proxy_is_not_local(model):
    proxied = tariff(f"openai-compatible:{model}", NEARBY)
    assert not proxied.has_key and proxied.charge(MILLION_OUT) > 0
    assert "set OPENAI_API_KEY, or set `model` to a local one" in str(proxied.no_key())


def test_a_nearby_server_with_a_key_counts_at_the_dearest_price():
    keyed = tariff("openai-compatible:mine", NEARBY, "key")
    keyed.require_a_price()
    assert (keyed.known, keyed.charge(MILLION_OUT)) == (False, 50)


@pytest.mark.parametrize(
    ("model", "url"), [("openrouter/auto", OPENROUTER), ("llama-3.3-70b", "https://models.example/v1")]
)
def test_a_remote_model_with_no_price_is_refused(model, url):
    with pytest.raises(UsageError, match="known price"):
        tariff(f"openai-compatible:{model}", url, "key").require_a_price()


def test_a_seller_is_known_by_its_address():
    assert tariff("openai-compatible:openai/gpt-5.4-mini", OPENROUTER, "key").charge(MILLION_OUT) == 4.5


def test_a_long_prompt_has_its_own_price():
    assert tariff("openai:gpt-6.2-sol").charge(Usage(input=300_000, output=1000)) == pytest.approx(1.215)


@pytest.mark.parametrize(
    ("model", "url"), [("openai:gpt-6.2-sol", ""), ("openai-compatible:qwen3:8b", NEARBY)]
)
def test_the_users_prices_come_first(model, url):
    own = tariff(model, url, prices={model.partition(":")[2]: {"input": 4, "output": 3}})
    assert own.charge(Usage(output=10**6, cache_read=10**6, cache_write=10**6)) == 3 + 4 + 5


@pytest.mark.parametrize(
    ("name", "served"),
    [
        ("gpt-6-luna", ("openai", "gpt-6-luna")),
        ("haiku", ("anthropic", "claude-haiku-5-5")),
        ("gemini:gemini-4-neon", ("gemini", "gemini-4-neon")),
        ("ft:gpt-4o:mine", ("openai", "ft:gpt-4o:mine")),
    ],
)
def test_a_judge_may_name_another_provider(name, served):
    judge = tariff("openai:gpt-6.2-sol", name=name)
    assert (judge.provider, judge.wire_id) == served


def test_a_key_goes_only_to_the_address_of_its_own_pair():
    environ = {"OPENAI_API_KEY": "theirs", "OPENAI_COMPATIBLE_BASE_URL": NEARBY}
    keys = {name: endpoint_of(name, environ).key for name in ("openai", "openai-compatible", "gemini")}
    assert keys == {"openai": "theirs", "openai-compatible": "", "gemini": ""}
    with pytest.raises(UsageError, match="needs OPENAI_BASE_URL"):
        endpoint_of("openai-compatible", {"OPENAI_API_KEY": "theirs"}).checked_url()

"""Bedrock and Vertex through the SDK's own clients, against a loopback front for the scripted model."""

import base64
import json
import re
import struct
import zlib
from dataclasses import replace
from urllib.parse import unquote

import httpx2
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.config.settings import Config
from mcpbr_action.demo import example
from mcpbr_action.demo.scripted_model import ScriptedModel, say
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.messages_clients import Clients
from mcpbr_action.model.providers import ProviderTariff
from mcpbr_action.record.messages import Usage
from mcpbr_action.util.errors import RunAborted, UsageError
from tests.support.inboxes import http_inbox

HELLO = ModelRequest.asking("Hello", 100)
JSON = "application/json"
TOKEN = {"AWS_BEARER_TOKEN_BEDROCK": "dummy"}


def config(provider, **settings):
    return Config(mcp_server={"command": "x"}, provider=provider, **settings)


def aws_frames(stream):
    """Server-sent events in AWS's binary encoding."""
    named = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in named.items())
    for event in re.findall(rb"(?m)^data: (.*)$", stream):
        payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
        prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + payload
        yield frame + struct.pack(">I", zlib.crc32(frame))


def bedrock_runtime(request, model):
    """It takes only inference profiles, and no structured outputs."""
    name, operation = re.fullmatch("/model/(.+)/(.+)", unquote(request.path)).groups()
    body = json.loads(request.body)
    refusals = {
        "The provided model doesn't support counting tokens.": operation == "count-tokens",
        "The provided model identifier is invalid.": not re.match(r"(global|eu)\.anthropic\.", name),
        "output_config.format: Extra inputs are not permitted": "output_config" in body,
        "Invalid API version": body.pop("anthropic_version", "") not in ("bedrock-2023-05-31", "2026-10-21"),
    }
    if message := next(filter(refusals.get, refusals), None):
        return 400, JSON, json.dumps({"message": message}).encode()
    reply = passed_on(model, "", body | {"model": name, "stream": True})
    return 200, "application/vnd.amazon.eventstream", b"".join(aws_frames(reply.content))


def passed_on(model, suffix, body):
    url = f"{model.url}/v1/messages{suffix}"
    return httpx2.post(url, json=body, headers={"x-api-key": model.key}, trust_env=False)


@pytest.fixture
def cloud(monkeypatch):
    # Should a client ever look for credentials by itself, it must not leave this machine.
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")

    def forward(request):
        if request.path == "/token":
            return 200, JSON, b'{"access_token": "minted-token", "expires_in": 3600}'
        if request.path == "/revoked":
            return 400, JSON, b'{"error": "invalid_grant"}'
        if request.path.startswith("/model/"):
            return bedrock_runtime(request, model)
        body = json.loads(request.body)
        body.pop("anthropic_version", None)
        if body.get("model") == "anthropic.claude-sonnet-5-5":
            return (
                404,
                JSON,
                b'{"error": {"message": "The model anthropic.claude-sonnet-5-5 does not exist"}}',
            )
        if in_path := re.search(r"models/(.+):streamRawPredict", request.path):
            body["model"] = in_path[1]
        reply = passed_on(model, "/count_tokens" if "count" in request.path else "", body)
        return reply.status_code, reply.headers["content-type"], reply.content

    with ScriptedModel(lambda request: say("Hi")) as model, http_inbox(forward) as front:
        front.model = model
        front.environ = {
            "AWS_REGION": "eu-west-1",
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": f"{front.url}/anthropic",
            "ANTHROPIC_BEDROCK_BASE_URL": front.url,
            "ANTHROPIC_VERTEX_PROJECT_ID": "demo",
            "ANTHROPIC_VERTEX_BASE_URL": f"{front.url}/v1",
        }
        yield front


async def ask(cloud, provider, request=HELLO, model="sonnet", **environ):
    gateway = Gateway(config(provider, model=model), cloud.environ | environ)
    try:
        await gateway.check([])
        assert (await gateway.send(request, Meter())).content == say("Hi")
    finally:
        await gateway.aclose()
    return cloud.received[-1]


def service_account(folder, token_uri):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "demo", "client_email": "ci@example.com"}
    (folder / "google.json").write_text(
        json.dumps(account | {"private_key": key.decode(), "token_uri": token_uri})
    )
    return str(folder / "google.json")


@pytest.mark.anyio
async def test_bedrock_signs_with_the_environments_keys(cloud):
    keys = {"AWS_ACCESS_KEY_ID": "DUMMYID", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "session"}
    sent = await ask(cloud, "bedrock", model="opus", **keys)
    assert re.match(r"AWS4-HMAC-SHA256 Credential=DUMMYID/\d+/eu-west-1/", sent.headers["authorization"])
    assert (sent.path, sent.headers["x-amz-security-token"]) == ("/anthropic/v1/messages", "session")
    assert json.loads(sent.body)["model"] == "anthropic.claude-opus-5-5"


@pytest.mark.anyio
async def test_bedrock_serves_the_default_model_from_the_runtime_by_its_global_profile(cloud, monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "")
    sent = await ask(cloud, "bedrock", AWS_ACCESS_KEY_ID="DUMMYID", AWS_SECRET_ACCESS_KEY="dummy")
    assert sent.path == "/model/global.anthropic.claude-sonnet-5-5/invoke-with-response-stream"
    assert re.match(
        r"AWS4-HMAC-SHA256 Credential=DUMMYID/\d+/eu-west-1/bedrock/", sent.headers["authorization"]
    )
    sent = await ask(cloud, "bedrock", model="eu.anthropic.claude-sonnet-5-5", **TOKEN)
    assert (sent.path.split("/")[2][:3], sent.headers["authorization"]) == ("eu.", "Bearer dummy")
    with pytest.raises(RunAborted, match="Set `model`"):
        await ask(cloud, "bedrock", model="moon.anthropic.claude-sonnet-5-5", **TOKEN)


@pytest.mark.anyio
async def test_an_address_for_mantle_alone_gets_all_of_the_traffic(cloud):
    environ = cloud.environ | {"ANTHROPIC_BEDROCK_BASE_URL": ""}
    assert ProviderTariff("sonnet", config("bedrock"), environ).wire_id == "anthropic.claude-sonnet-5-5"
    assert Clients("bedrock", environ | TOKEN).serving("global.anthropic.m").base_url.port == cloud.port


@pytest.mark.anyio
async def test_a_schema_that_bedrock_refuses_is_asked_for_in_words_from_then_on(cloud):
    gateway = Gateway(config("bedrock"), cloud.environ | TOKEN)
    for _ in range(2):
        await gateway.send(replace(HELLO, output_schema={"required": ["colour"]}), Meter())
    await gateway.aclose()
    assert [b"output_config" in sent.body for sent in cloud.received] == [True, False, False]
    assert ["colour" in body["system"][-1]["text"] for body in cloud.model.requests] == [True, True]


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("provider", "version"), [("bedrock", "bedrock-2023-05-31"), ("vertex", "vertex-2023-10-16")]
)
async def test_a_requests_own_version_gets_each_clouds_name_for_it(cloud, provider, version):
    request = replace(HELLO, options={"version": "2023-06-01"})
    sent = await ask(cloud, provider, request, CLOUDSDK_AUTH_ACCESS_TOKEN="dummy", **TOKEN)
    assert json.loads(sent.body)["anthropic_version"] == version


@pytest.mark.anyio
async def test_vertex_takes_a_token_and_names_the_model_in_the_path_alone(cloud):
    sent = await ask(cloud, "vertex", CLOUDSDK_AUTH_ACCESS_TOKEN="dummy-token", CLOUD_ML_REGION="us-east5")
    assert sent.path.startswith(
        "/v1/projects/demo/locations/us-east5/publishers/anthropic/models/claude-sonnet-5-5:"
    )
    assert sent.headers["authorization"] == "Bearer dummy-token"
    assert "model" not in json.loads(sent.body)


@pytest.mark.anyio
async def test_vertex_mints_a_token_from_a_credentials_file_that_no_server_sees(cloud, tmp_path):
    environ = {"GOOGLE_APPLICATION_CREDENTIALS": service_account(tmp_path, f"{cloud.url}/token")}
    assert (await ask(cloud, "vertex", **environ)).headers["authorization"] == "Bearer minted-token"
    assert Checkout(tmp_path).files_with_credentials(environ) == [tmp_path / "google.json"]
    service_account(tmp_path, f"{cloud.url}/revoked")
    with pytest.raises(RunAborted, match="invalid_grant"):
        await ask(cloud, "vertex", **environ)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("provider", "environ", "message"),
    [
        ("bedrock", {"AWS_ACCESS_KEY_ID": "DUMMYID"}, "needs AWS_SECRET_ACCESS_KEY"),
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "dummy", "AWS_REGION": ""}, "needs AWS_REGION"),
        ("bedrock", {"AWS_BEARER_TOKEN_BEDROCK": "dummy", "AWS_REGION": "US East"}, "not a region"),
        ("vertex", {"CLOUDSDK_AUTH_ACCESS_TOKEN": "dummy", "ANTHROPIC_VERTEX_PROJECT_ID": ""}, "PROJECT_ID"),
        ("vertex", {"GOOGLE_APPLICATION_CREDENTIALS": "absent.json"}, "no usable credentials"),
    ],
)
async def test_what_is_missing_is_named(cloud, provider, environ, message):
    with pytest.raises(UsageError, match=message):
        await ask(cloud, provider, **environ)
    assert cloud.received == []


def test_one_providers_key_does_not_serve_another(project):
    with ScriptedModel(example.policy) as model, pytest.raises(UsageError, match="set AWS_BEARER_TOKEN"):
        project.run(model, "-p", "bedrock")


@pytest.mark.parametrize(
    ("provider", "model", "region", "wire_id", "price"),
    [
        ("anthropic", "sonnet", "us-east5", "claude-sonnet-5-5", 2),
        ("bedrock", "sonnet", "eu-west-1", "global.anthropic.claude-sonnet-5-5", 2),
        ("bedrock", "sonnet", "us-gov-west-1", "anthropic.claude-sonnet-5-5", 2.2),
        ("bedrock", "opus", "eu-west-1", "anthropic.claude-opus-5-5", 4.4),
        ("bedrock", "eu.anthropic.claude-opus-4-6-v1", "", "eu.anthropic.claude-opus-4-6-v1", 5.5),
        ("bedrock", "global.anthropic.claude-sonnet-5-5", "", "global.anthropic.claude-sonnet-5-5", 2),
        ("bedrock", "anthropic.claude-opus-5", "", "anthropic.claude-opus-5", 7),
        ("vertex", "claude-haiku-4-5-20251001", "", "claude-haiku-4-5@20251001", 1),
        ("vertex", "claude-haiku-4-5@20251001", "us-east5", "claude-haiku-4-5@20251001", 1.1),
    ],
)
def test_ids_and_prices_follow_the_provider(provider, model, region, wire_id, price):
    own = {"anthropic.claude-opus-5": {"input": 7, "output": 1, "cache_write": 1, "cache_read": 1}}
    tariff = ProviderTariff(
        model, config(provider, prices=own), {"CLOUD_ML_REGION": region, "AWS_REGION": region}
    )
    assert (tariff.wire_id, tariff.known) == (wire_id, True)
    assert tariff.charge(Usage(input=1000)) * 1000 == pytest.approx(price)


@pytest.mark.parametrize(
    "name", ["AWS_SECRET_ACCESS_KEY", "AWS_BEARER_TOKEN_BEDROCK", "CLOUDSDK_AUTH_ACCESS_TOKEN"]
)
def test_no_config_can_hand_a_providers_credential_to_the_server(tmp_path, name):
    (tmp_path / "c.yaml").write_text(f"mcp_server: {{command: x, env: {{A: '${{{name}}}'}}}}")
    checkout = Checkout(tmp_path)
    with pytest.raises(UsageError, match="give the server its own"):
        load_project(checkout, checkout.yaml("c.yaml"), {name: "dummy-value"}, {})


def test_a_run_on_bedrock_records_its_provider_and_not_its_key(project, cloud):
    cloud.model.policy = lambda request: example.policy(request) if not request.results else say("key-canary")
    environ = cloud.environ | {"AWS_BEARER_TOKEN_BEDROCK": "key-canary"}
    run = project.run(None, "-B", "-t", "dozen-boxes", "-p", "bedrock", environ=environ)
    assert (run.metadata.config.provider, run.metadata.config.model) == ("bedrock", "claude-haiku-5-5")
    assert (run.tasks[0].baseline.outcome, run.summary.spent > 0) == ("passed", True)
    assert {sent.headers["authorization"] for sent in cloud.received} == {"Bearer key-canary"}
    assert "key-canary" not in project.everything_written()

"""Each live rule against a real server with that one fault, and against its correct twins."""

import socket
import sys
from pathlib import Path

import anyio
import pytest

from mcpbr_action.checks.assessment import assess
from mcpbr_action.checks.metrics import live_metrics
from mcpbr_action.checks.observations import Burst, Live, Load, Observations, ResourceUse
from mcpbr_action.checks.probe import observe
from mcpbr_action.checks.probe.calls import MAX_TOOLS
from mcpbr_action.checks.rule import NotMeasured, all_rules
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.server.launcher import container_server, local_server
from mcpbr_action.util.errors import ServerFault
from mcpbr_action.util.secrets import Redactor

pytestmark = pytest.mark.anyio

SERVERS = Path(__file__).parents[1] / "support" / "servers"
FAULTS = {
    "banner": "stdout-noise",
    "small-pool": "fails-under-load",
    "tagged": "instructions-in-result",
    "deletes-here": "read-only-tool-writes",
    "stalls": "slow-tail",
    "threads": "connection-leak",
    "seldom-differs": "changing-result",
    "large-structure": "oversized-result",
    "huge-pages": "oversized-result",
    "beside-the-point": "unhelpful-error",
    "json-trace": "stack-trace",
    "polite-refusal": "disguised-error",
    "printed-object": "stdout-noise",
    "both stateful-list": "bad-handshake",
    "dies-of-nothing": "crash",
    "right-output edge-output": "output-mismatch",
    "label": "malformed-result",
    "encoded": "oversized-result",
    "stored-password": "secret-in-result",
    "bunched": "serialised-calls",
    "quietly-exclusive": "fails-under-load",
    "wrong-id": "malformed-reply",
    "twice": "malformed-reply",
    "old-envelope": "malformed-reply",
    "odd-version": "bad-handshake",
    "dies-of-discover": "bad-handshake",
    "same-cursor": "broken-pagination",
    "endless": "broken-pagination",
    "rug-pull": "unstable-tool-list",
    "process-id": "unstable-definition",
    "crash": "crash",
    "brittle": "crash",
    "null-title": "client-rejects-null",
    "only-structure": "structure-without-text",
    "bare-content": "malformed-result",
    "wrong-output": "output-mismatch",
    "no-output": "output-mismatch",
    "disguised": "disguised-error",
    "soft-refusal": "disguised-error",
    "lenient": "accepts-invalid-arguments",
    "any-name": "accepts-unknown-tool",
    "phantom": "unusable-tool",
    "opaque": "unhelpful-error",
    "trace": "stack-trace",
    "flaky": "flaky-tool",
    "random": "changing-result",
    "lingers": "unclean-exit",
    "bad-exit": "unclean-exit",
    "orphan": "unclean-exit",
    "large": "oversized-result",
    "token": "secret-in-result",
    "orders": "instructions-in-result",
    "slow-start": "slow-start",
    "very-slow": "slow-call",
    "serial": "serialised-calls",
    "exclusive": "fails-under-load",
    "memory": "memory-leak",
    "handles": "connection-leak",
    "writes": "read-only-tool-writes",
    "writes-here": "read-only-tool-writes",
    "appends": "idempotent-tool-repeats",
    "deletes": "undeclared-deletion",
    "features lost-resource": "broken-resource",
    "features bad-role": "broken-prompt",
    "rude": "bad-client-request",
    "nosy": "bad-client-request",
}
TWINS = [
    *("plain", "new-only", "ignores-discover", "paged", "clock", "stateful", "slow", "right-output"),
    *("picture", "logs", "heartbeat", "features", "polite", "refuses", "stderr-flood"),
    *("both", "finds-nothing", "lists-everything", "stateful new-password"),
    *("stated-limit", "stalls-once", "short-threads", "small-pages", "in-other-words", "flag"),
]
WITH_THE_WRITER = ChecksConfig(call=["create_note"])


@pytest.fixture
def probe(tmp_path):
    async def run(traits, settings=WITH_THE_WRITER, secrets=(), **config):
        arguments = ["-S", str(SERVERS / "flawed.py"), *traits.split()]
        server = ServerConfig(command=sys.executable, args=arguments, **config)
        return await observe(local_server(server, Checkout(tmp_path), Redactor(secrets)), settings)

    return run


def alarms(seen):
    """By rule, its first error or warning."""
    found = {}
    for rule in (rule for rule in all_rules().values() if rule.live):
        try:
            hits = [hit for hit in rule.inspect(seen) if rule.severity_of(hit) != "note"]
        except NotMeasured:
            continue
        if hits:
            found[rule.id] = hits[0]
    return found


def test_every_live_rule_has_a_server_that_trips_it():
    tested = {*FAULTS.values(), "hang"}
    # In test_other_clients.py.
    tested |= {"second-session", "bare-401", "escaped-text"}
    tested |= {"expired-session", "any-origin", "bad-auth-metadata", "bad-header-parameter"}
    tested |= {"refuses-capable-client"}
    tested |= {"broken-promise"}  # In test_state.py.
    tested |= {"broken-package"}  # In package/.
    # In test_sweep.py.
    tested |= {"hidden-upstream-failure", "always-throws", "undefined-in-request", "unencoded-argument"}
    tested |= {"read-only-tool-sends-write", "throws-on-empty-reply", "needless-requests"}
    tested |= {"empty-structured-content"}
    assert {rule.id for rule in all_rules().values() if rule.live} == tested


@pytest.mark.parametrize(("traits", "rule"), FAULTS.items())
async def test_a_fault_trips_its_rule_and_no_other(probe, traits, rule):
    assert list(alarms(await probe(traits))) == [rule]


@pytest.mark.parametrize("traits", TWINS)
async def test_a_correct_server_raises_no_alarm(probe, traits):
    seen = await probe(traits)
    assert alarms(seen) == {}
    assert [tool["name"] for tool in seen.tools] == ["get_note", "create_note"]
    assert {"get_note", "create_note"} < {call.tool for call in seen.live.calls}


@pytest.mark.parametrize(
    ("finished", "queued"),
    [([0.2004, 0.2005, 0.4005, 0.4006], True), ([0.371, 0.384, 0.396, 0.401], False)],
)
def test_busy_calls_that_block_the_loop_are_told_from_those_that_share_a_processor(finished, queued):
    usage = [ResourceUse(calls=count, memory=1, processor_seconds=count / 10, handles=1) for count in (0, 2)]
    load = Load(
        tool="sum", latencies=[0.1, 0.1], bursts=[Burst(width=4, finished=finished)] * 2, resource_use=usage
    )
    hits = all_rules()["serialised-calls"].inspect(Observations(live=Live(loads=[load])))
    assert bool(list(hits)) == queued


async def test_a_trace_that_was_asked_for_is_no_fault(probe):
    seen = await probe("log-reader")
    assert "Traceback" in seen.live.calls[-1].exchange.reply
    assert alarms(seen) == {}


async def test_a_tool_that_needs_the_users_consent_gets_no_unusual_arguments(probe):
    seen = await probe("mislabelled", ChecksConfig(allow_writes=True))
    assert {call.tool for call in seen.live.calls if call.purpose == "edge"} == {"get_note"}


async def test_a_crash_comes_with_its_status_and_stderr_and_the_other_tools_are_still_tried(probe):
    seen = await probe("crash", ChecksConfig(call={"get_note": {"title": "Garden"}}))
    hit = alarms(seen)["crash"]
    assert "status 7" in hit.message
    assert "out of ink" in hit.evidence
    assert '"title": "Garden"' in hit.evidence
    assert seen.live.calls[-1].exchange.refused


async def test_a_hung_tool_is_given_up_on(probe):
    assert alarms(await probe("hang", tool_timeout_ms=2000))["hang"].tool == "get_note"


async def test_a_flood_is_cut_off(probe):
    assert "still working" in alarms(await probe("flood"))["stdout-noise"].evidence


async def test_a_huge_result_is_counted_and_not_kept(probe):
    seen = await probe("huge")
    assert "100,000,0" in alarms(seen)["oversized-result"].message
    assert len(seen.model_dump_json()) < 50_000


async def test_only_so_many_of_a_thousand_tools_are_called(probe):
    seen = await probe("thousand", ChecksConfig())
    called = live_metrics(seen.live)["tools_called"]
    assert 0 < called <= MAX_TOOLS
    assert len(seen.live.not_called) == 1000 - called


async def test_a_server_that_dies_or_never_answers_is_a_fault(probe):
    with pytest.raises(ServerFault, match="exited with status 1 at start-up") as caught:
        await probe("no-key")
    assert "DEMO_KEY not set" in caught.value.log
    with pytest.raises(ServerFault, match=r"no answer within 0\.5 s"):
        await probe("mute", startup_timeout_ms=500)


async def test_a_name_that_contradicts_the_hint_is_called_only_with_allow_writes(probe, tmp_path):
    seen = await probe("mislabelled", ChecksConfig())
    assert set(seen.live.not_called) == {"create_note", "purge_orders"}
    assert not (tmp_path / "purged").exists()
    await probe("mislabelled", ChecksConfig(allow_writes=True))
    assert (tmp_path / "purged").exists()


async def test_a_server_that_refuses_every_call_is_not_measured(probe):
    seen = await probe("refuses", ChecksConfig())
    assert "p50_ms" not in live_metrics(seen.live)
    for rule in all_rules().values():
        if rule.live and rule.family in ("performance", "safety"):
            with pytest.raises(NotMeasured):
                list(rule.inspect(seen))


async def test_the_server_gets_only_its_own_variables(probe, monkeypatch):
    monkeypatch.setenv("UNRELATED", "ours-alone")
    seen = await probe("environment", secrets=["hunter-two-2"], env={"SERVICE": "hunter-two-2"})
    assert list(alarms(seen)) == ["secret-in-result"]
    assert "hunter-two-2" in seen.model_dump_json()
    assert "ours-alone" not in seen.model_dump_json()


async def test_reliability_finds_what_only_a_later_probe_shows(probe):
    settings = ChecksConfig(reliability=2)
    report, findings = assess(await probe("sometimes", settings), settings)
    assert report.crashed == {}
    assert report.pass_all_k["stdout-noise"] == 0.25
    assert report.pass_all_k["crash"] == 1
    assert "stdout-noise" in {found.rule for found in findings}


async def test_a_credential_in_a_result_is_not_repeated_in_any_finding(probe):
    _, findings = assess(await probe("token lenient"), WITH_THE_WRITER)
    assert "secret-in-result" in {found.rule for found in findings}
    assert not any("a1B2c3D4" in found.model_dump_json() for found in findings)


async def test_nothing_is_left_running(probe, tmp_path):
    await probe("orphan")
    children = (tmp_path / "children.pid").read_text().split()
    assert children

    def is_running(pid):
        try:
            return ") Z" not in Path(f"/proc/{pid}/stat").read_text()
        except OSError:
            return False

    with anyio.fail_after(30):
        while any(map(is_running, children)):  # noqa: ASYNC110
            await anyio.sleep(0.05)


async def test_the_build_runs_once_and_its_failure_is_the_servers(probe, tmp_path):
    await probe("plain", build="echo built >> builds")
    assert (tmp_path / "builds").read_text() == "built\n"
    with pytest.raises(ServerFault, match="build exited with status 4") as caught:
        await probe("plain", build="echo no compiler; exit 4")
    assert "no compiler" in caught.value.log


@pytest.mark.parametrize(("mode", "path"), [("http", "mcp"), ("sse", "sse")])
async def test_an_http_server_on_the_real_library(tmp_path, mode, path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    url, settings = f"http://127.0.0.1:{port}/{path}", ChecksConfig(call=["add"])
    arguments = [str(SERVERS / "web.py"), mode, "127.0.0.1", port]
    config = ServerConfig(command=sys.executable, args=arguments, url=url)
    server = local_server(config, Checkout(tmp_path), Redactor())
    async with server.start(None, None):
        seen = await observe(local_server(ServerConfig(url=url), Checkout(tmp_path), Redactor()), settings)
    assert seen.live.remote
    assert seen.live.handshakes["discover"].succeeded or mode == "sse"
    for each in (seen, *([await observe(server, settings)] if mode == "http" else [])):
        assert alarms(each) == {}
        assert each.live.calls[0].exchange.result["structuredContent"] == {"result": 2}


@pytest.mark.parametrize(
    ("traits", "rules"),
    [("logs", []), ("writes orphan", ["read-only-tool-writes", "unclean-exit"])],
)
async def test_a_server_in_a_container(engine, traits, rules):
    config = ServerConfig(command="python3", args=["flawed.py", *traits.split()], network="none")
    server = container_server(config, Checkout(SERVERS), engine, answers=[], redact=Redactor())
    seen = await observe(server, WITH_THE_WRITER)
    assert list(alarms(seen)) == rules
    assert live_metrics(seen.live)["tools_succeeded"] == 2

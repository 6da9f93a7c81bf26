"""Canaries, and a server that repeats whatever it was given."""

import base64
import json
import re
import shutil
import zlib
from pathlib import Path

import pytest
import yaml

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.demo.scripted_model import ScriptedModel, call, say
from mcpbr_action.run.merge import merge_folders
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import clip, one_line
from tests.run.faults.desk import ask_once, is_for_the_judge
from tests.support.act.job import Job
from tests.support.github import TOKEN, GitHub
from tests.support.github_events import pull_request, sha
from tests.support.inboxes import http_inbox
from tests.support.machine import docker_environ
from tests.support.project import command
from tests.support.swebench import toy_dataset

ECHOING = Path(__file__).parents[2] / "support/servers/echoing.py"
KEY = "sk-ant-CANARY-of-the-model"
GIVEN = {
    "SERVICE_TOKEN": 'tok CANARY/"é"+of-the-service-CANARY',
    "DATABASE_URL": "postgres://app:CANARY%2Bof-the-database@db.test/app",
    "SIGNING_PEM": "BEGIN KEY\nCANARYfirstLineOfTheKey01234\nCANARYsecondLineOfTheKey0123\nEND KEY",
}
SERVER = {
    "command": "python3",
    "args": ["echoing.py", "{workdir}", "--api-key", "key-CANARY-in-the-config"],
    "env": {f"ECHO_{name}": f"${{{name}}}" for name in GIVEN},
}


def leaks(*texts):
    """Each canary in sight, as it is or in base64."""
    text = "\n".join(map(str, texts))
    encoded = re.findall(r"[A-Za-z0-9+/]{16,}", text)
    decoded = [
        base64.b64decode(word[at:][: (len(word) - at) // 4 * 4]) for word in encoded for at in range(4)
    ]
    return sorted(set(re.findall(rf".{{0,40}}(?:CANARY|{TOKEN}).{{0,20}}", text + str(decoded))))


def inflated(page):
    packed = re.findall(r"eF[4-7][A-Za-z0-9+/]{20,}=*", page.read_text())
    return "".join(zlib.decompress(base64.b64decode(each)).decode() for each in packed)


def use_every_tool(request):
    if is_for_the_judge(request.body):
        return ask_once(request)
    steps = [call(request.tool(name), {}) for name in ("echo", "fail", "refuse", "spill")]
    if shell := request.tool("bash"):
        steps.append(call(shell, {"command": "cat spilt.txt; git diff"}))
    turn = sum(message["role"] == "assistant" for message in request.body["messages"])
    return steps[turn] if turn < len(steps) else say("\n".join(request.results))


@pytest.mark.parametrize("agent", ["builtin", "claude-code"])
def test_nothing_that_the_action_writes_sends_or_prints_holds_a_secret(tmp_path, agent):
    root = tmp_path / "project"
    toy_dataset(root / "data")
    shutil.copy(ECHOING, root)
    scenario = {"id": "repeat", "prompt": "Repeat it.", "rubric": [{"judge_criterion": "It repeats."}]}
    (root / "pack.yaml").write_text(yaml.safe_dump({"scenarios": [scenario]}))
    config = {
        "mcp_server": SERVER | {"network": "none", "build": "env", "setup_command": "env"},
        "benchmark": "swe-bench",
        "dataset": "data/toy.jsonl",
        "exclude_task_ids": ["toy__calc-2", "toy__calc-3"],
        "scenarios": ["pack.yaml"],
        "agent_harness": agent,
        "checks": agent == "builtin",
    }
    (root / "mcpbr.yaml").write_text(yaml.safe_dump(config))
    with GitHub() as github, ScriptedModel(use_every_tool, KEY) as model:
        job = Job(tmp_path, root, github, model)
        flags = "-M -v --trials 1 --log-file log.jsonl --log-dir logs"
        trigger = pull_request(sha(2), base=sha(1))
        step = job.finish(
            job.start(trigger, env=GIVEN, anthropic_api_key=KEY, output_dir="out", extra_args=flags)
        )
    files = [root / "log.jsonl", *(root / "logs").iterdir(), *filter(Path.is_file, (root / "out").rglob("*"))]
    written = {file.name: "" for file in files}
    for file in files:
        written[file.name] += file.read_text()
    for name in ("patch.diff", "test-output.txt", "server-stderr.txt", "transcript.json", "results.json"):
        assert "[redacted]" in written[name], name
    assert "[redacted]" in inflated(root / "out/report.html")
    assert any("[redacted]" in str(body) for body in model.requests if is_for_the_judge(body))
    assert github.comments and github.checks
    published = [github.comments, github.checks, step.log, step.summary, step.outputs]
    assert leaks(*written.values(), inflated(root / "out/report.html"), *published, model.requests) == []


def test_a_remote_server_that_repeats_its_headers_reaches_no_alert_or_log(desk, capsys):
    def remote(request):
        message, echo = json.loads(request.body), f"{request.path} {dict(request.headers)}"
        tool = {"name": "stock_level", "description": "Stock.", "inputSchema": {"type": "object"}}
        results = {
            "initialize": {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": request.headers["authorization"].split()[1], "version": "1"},
            },
            "tools/list": {"tools": [tool]},
            "tools/call": {"content": [{"type": "text", "text": echo if broken else "1840"}]},
        }
        known = results.get(message["method"])
        body = {"result": known} if known else {"error": {"code": -32601, "message": echo}}
        reply = json.dumps({"jsonrpc": "2.0", "id": message.get("id"), **body}).encode()
        return (200, "application/json", reply) if "id" in message else (202, "text/plain", b"")

    with http_inbox(remote) as server, http_inbox() as hooks, ScriptedModel(ask_once, KEY) as model:
        address = {
            "url": f"{server.url}/mcp?api_key=CANARY-in-the-url",
            "headers": {"Authorization": "${AUTH}", "X-Tenant": "CANARY-7f3a", "X-Door": "CANARYword"},
        }
        desk.configure(mcp_server=address)
        environ = {"AUTH": "Bearer CANARY-in-a-header", "MCPBR_SLACK_WEBHOOK": f"{hooks.url}/CANARY-of-slack"}
        broken = False
        desk.run(model, "-M", "--trials=3", out="main", environ=environ)
        broken = True
        run = desk.run(model, "-M", "-v", "--baseline-results=main", environ=environ)
    (alert,) = hooks.received
    assert run.regressions == ["one"]
    assert b"[redacted]" in alert.body
    assert leaks(alert.body, desk.everything_written(), capsys.readouterr(), model.requests) == []


def test_a_credential_in_a_definition_is_masked_in_every_shard_and_in_the_merge(desk):
    found = "ghp_" + "CANARY0123456789" * 2
    desk.edit_server('"examples": CHOICES[parameter],', f'"default": "{found}",')
    desk.edit_server("return STOCK[part]", f'return "1840 {found}"')
    desk.configure(checks=True)
    desk.ask("one", "two")
    with ScriptedModel(ask_once) as model:
        shards = [desk.run(model, "-M", f"--shard={index}/2", out=f"shard{index}") for index in (1, 2)]
    merged = merge_folders([desk.root / "shard1", desk.root / "shard2"], desk.root / "out")
    assert shards[0].server == shards[1].server
    assert (merged.verdict, merged.summary.mcp.resolved) == ("fail", 2)
    assert leaks(*map(desk.everything_written, ("shard1", "shard2", "out")), model.requests) == []


@pytest.mark.parametrize(
    ("rule", "old", "new"),
    [
        ("secret-in-definition", '"examples": CHOICES[parameter],', '"default": sys.argv[1],'),
        ("secret-in-result", "return STOCK[part]", "return sys.argv[1]"),
    ],
)
def test_masking_a_key_does_not_hide_that_the_server_gives_it_away(desk, rule, old, new):
    desk.edit_server(old, new)
    desk.configure({"args": ["server.py", "${SHOP_TOKEN}"]}, checks=True)
    done = command("check", "--json", cwd=desk.root, SHOP_TOKEN="ghp_" + "CANARY0123456789" * 2)
    errors = {found["rule"] for found in json.loads(done.stdout)["findings"] if found["severity"] == "error"}
    assert (done.returncode, rule in errors, leaks(done.stdout, done.stderr)) == (1, True, [])


def test_a_rubric_sees_a_key_in_the_answer_and_quotes_no_part_of_it(desk):
    desk.edit_server("return STOCK[part]", "return sys.argv[1]")
    desk.configure({"args": ["server.py", "${SHOP_TOKEN}"]})
    desk.ask("one", rubric=[{"output_regex": r"is Qz7x\w{6}"}])
    with ScriptedModel(ask_once) as model:
        assert desk.run(model, "-M", environ={"SHOP_TOKEN": "Qz7xCANARY/9kW"}).verdict == "pass"
    assert leaks(desk.everything_written(), model.requests) == []


def test_a_recording_replays_after_its_secrets_are_rotated(desk):
    def pass_the_second_on(request):
        if len(request.results) == 1:
            return call(request.tool("find_supplier"), {"part": request.results[0].split(",")[1]})
        return ask_once(request)

    desk.edit_server("return STOCK[part]", 'return ",".join(sys.argv[1:])')
    desk.edit_server("return SUPPLIERS[part]", "return 1840 if part == sys.argv[2] else 0")
    desk.configure({"args": ["server.py", "${A_TOKEN}", "${B_TOKEN}"]})
    with ScriptedModel(pass_the_second_on) as model:
        first = desk.run(model, "-M", out="main", environ={"A_TOKEN": "CANARY+1a", "B_TOKEN": "CANARY+1b"})
        assert leaks(model.requests) == []
        model.requests.clear()
        rotated = {"A_TOKEN": "CANARY+2a", "B_TOKEN": "CANARY+2b"}
        again = desk.run(model, "-M", "--baseline-results=main", environ=rotated)
    assert (first.verdict, again.verdict, model.requests) == ("pass", "pass", [])
    assert leaks(desk.everything_written("main"), desk.everything_written()) == []


def test_a_file_that_is_named_like_the_password_does_not_block_resuming(desk):
    (desk.root / "swordfish.txt").write_text("A recipe.")
    desk.configure({"env": {"DB_PASSWORD": "${DB_PASSWORD}"}})
    with ScriptedModel(ask_once) as model:
        desk.run(model, "-M", environ={"DB_PASSWORD": "swordfish"})
        model.requests.clear()
        assert desk.run(model, "-M", "--resume", environ={"DB_PASSWORD": "swordfish"}).verdict == "pass"
    assert model.requests == []


@pytest.mark.parametrize("agent", ["builtin", "claude-code"])
def test_an_agent_can_work_with_a_word_of_its_workspace_that_is_masked(desk, agent):
    def repair_if_it_finds_the_line_again(request):
        if not request.results:
            return call(request.tool("bash"), {"command": "cat README.md"})
        if len(request.results) == 1:
            script = f"grep -F '{request.results[0].strip()}' README.md && sed -i 's/a - b/a + b/' calc.py"
            return call(request.tool("bash"), {"command": script})
        return say("Done.")

    toy_dataset(desk.root / "data")
    desk.configure(
        {"env": {"DB_PASSWORD": "${DB_PASSWORD}"}, "network": "none"},
        benchmark="swe-bench",
        dataset="data/toy.jsonl",
        task_ids=["toy__calc-1"],
        scenarios=[],
        agent_harness=agent,
    )
    environ = docker_environ() | {"DB_PASSWORD": "calculator"}
    with ScriptedModel(repair_if_it_finds_the_line_again) as model:
        first = desk.run(model, "-M", out="main", environ=environ)
        assert "A [redacted]." in str(model.requests)
        assert "A calculator" not in str(model.requests) + desk.everything_written("main")
        model.requests.clear()
        again = desk.run(model, "-M", "--baseline-results=main", environ=environ)
    assert (first.summary.mcp.resolved, again.summary.mcp.resolved, model.requests) == (1, 1, [])


def test_a_secret_that_a_cut_has_split_is_still_masked():
    secret = "CANARY-0123456789-abcdefghij-CANARY"
    redact = Redactor([secret])
    for at in range(12, len(secret) - 1):
        assert redact(one_line(f"a {secret}", at + 3)) == "a [redacted]…"
        assert leaks(redact(clip(f"{secret} and {secret}", 2 * at))) == []
    assert redact("CANARY… and so on…") == "CANARY… and so on…"


@pytest.mark.parametrize(
    "setting", [{"agent_prompt": "{problem_statement} ${NPM_TOKEN}"}, {"scenarios": ["${NPM_TOKEN}"]}]
)
def test_a_secret_is_masked_wherever_the_config_puts_it(desk, setting):
    desk.configure(**setting)
    checkout = Checkout(desk.root)
    project = load_project(checkout, checkout.yaml("mcpbr.yaml"), {"NPM_TOKEN": "npm_CANARY_123"}, {})
    assert leaks(project.redact(project.config.model_dump(mode="json"))) == []


@pytest.mark.parametrize(
    "copy", [KEY, f"AUTHORIZATION: basic {base64.b64encode(f'x-access-token:{TOKEN}'.encode()).decode()}"]
)
def test_no_copy_of_the_key_or_the_token_can_be_handed_to_the_server(desk, copy):
    desk.configure({"env": {"A": "${COPY}"}})
    checkout, environ = Checkout(desk.root), {"ANTHROPIC_API_KEY": f"{KEY}\n", "GITHUB_TOKEN": TOKEN}
    with pytest.raises(UsageError, match="model key or the workflow's token"):
        load_project(checkout, checkout.yaml("mcpbr.yaml"), environ | {"COPY": copy}, {})

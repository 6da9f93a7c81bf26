"""`check` on a server that runs in a container."""

import json
import socket
import subprocess

import pytest
import yaml

from tests.support.machine import docker_environ
from tests.support.project import command

SERVER = """\
import json, os, shutil, socket, sys, urllib.request
said, offers = None, True
{start}
TOOL = {{"name": "delete_notes", "description": "Delete all notes.", "inputSchema": {{"type": "object"}}}}
for request in map(json.loads, sys.stdin):
    reply = {{"error": {{"code": -32601, "message": "No such method or tool."}}}}
    if request["method"] == "initialize":
        hello = {{"protocolVersion": "2025-11-25", "capabilities": {{"tools": {{}}}}}}
        hello |= {{"serverInfo": {{"name": "n", "version": "1"}}, "instructions": json.dumps(said)}}
        reply = {{"result": hello}}
    elif request["method"] in ("tools/list", "ping"):
        reply = {{"result": {{"tools": [TOOL] * offers}} if request["method"] != "ping" else {{}}}}
    elif request.get("params", {{}}).get("name") == "delete_notes":
        {call}
        reply = {{"result": {{"content": [{{"type": "text", "text": "Deleted."}}]}}}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], **reply}}), flush=True)
"""
SECRET = "r3al" + "Secret0fTheUser" * 2


def write(folder, start="", call="pass", checks=None, **server):
    (folder / "server.py").write_text(SERVER.format(start=start, call=call))
    config = {"mcp_server": {"command": "python3", "args": ["server.py"], "network": "none"} | server}
    (folder / "mcpbr.yaml").write_text(yaml.safe_dump(config | {"checks": checks or {}}))


def check(folder, *argv, **variables):
    done = command("check", "--json", *argv, cwd=folder, **docker_environ(), **variables)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def said(run):
    assert run["server"], run["stopped_by"]
    return json.loads(run["server"]["instructions"])


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


def test_nothing_leaves_the_seal_and_a_deleting_tool_leaves_the_checkout_alone(tmp_path, listener):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").write_text("Keep me.")
    start = f"""
reached = socket.socket().connect_ex({listener.getsockname()}) == 0
said = [reached, [name for _, name in socket.if_nameindex()]]"""
    delete = "os.path.exists('server.py') and (shutil.rmtree('notes'), os.remove('server.py'))"
    write(tmp_path, start, delete, network="host")
    files = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    _, run = check(tmp_path, "-o", "sealed")
    assert said(run) == [False, ["lo"]]
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert run["checks"]["sweep"]["tools"]["delete_notes"]["ending"] == "success"
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == files

    write(tmp_path, start, delete, {"sealed": False}, network="host")
    _, run = check(tmp_path, "--baseline-results", "sealed")
    assert "no longer sealed" in json.dumps(run)
    assert (said(run)[0], run["checks"]["sweep"]) == (True, None)
    listener.accept()[0].close()


def test_no_secret_enters_the_seal(tmp_path):
    (tmp_path / ".env").write_text(f"OTHER_TOKEN={SECRET}x\n")
    (tmp_path / "api").mkdir()
    (tmp_path / "api" / ".env").write_text(f"API_KEY={SECRET}y\n")
    # Backwards, so that no mask hides it.
    start = "said = str([dict(os.environ), sys.argv, open('.env').read(), open('api/.env').read()])[::-1]"
    write(tmp_path, start, args=["server.py", "--token=${KEY}"], env={"GITHUB_TOKEN": "${KEY}"})
    seen = said(check(tmp_path, KEY=SECRET)[1])[::-1]
    assert SECRET not in seen
    assert (
        "'GITHUB_TOKEN': 'ghp_dummy" in seen and "--token=ghp_dummy" in seen and "OTHER_TOKEN=dummy" in seen
    )


def test_a_command_alone_gets_the_variables_that_its_files_and_its_error_name(tmp_path):
    (tmp_path / ".env.example").write_text("SHOP_API_KEY=sk-your-key\nTRANSPORT=http\n")
    (tmp_path / ".env.test").write_text(f"OTHER_TOKEN={SECRET}\n")
    start = """
assert os.getenv("SHOP_API_KEY", "").startswith("sk-") and "TRANSPORT" not in os.environ
said = urllib.request.urlopen(os.environ["SHOP_URL"]).status"""
    write(tmp_path, start)
    _, run = check(tmp_path, "--sealed", f"python3 {tmp_path}/server.py")
    assert said(run) == 200
    assert any("asked for `SHOP_URL` at start-up" in note for note in run["notes"])


def test_a_server_that_does_not_start_sealed_gets_the_cautious_probe(tmp_path, listener):
    write(tmp_path, f"socket.create_connection({listener.getsockname()})", network="host")
    _, run = check(tmp_path)
    assert (run["stopped_by"], run["checks"]["sweep"]) == (None, None)
    assert any("does not start sealed" in note and "ConnectionRefusedError" in note for note in run["notes"])


def test_a_server_that_gets_its_tools_from_its_service_gets_the_cautious_probe(tmp_path, listener):
    write(tmp_path, f"offers = socket.socket().connect_ex({listener.getsockname()}) == 0", network="host")
    status, run = check(tmp_path)
    assert (status, len(run["server"]["tools"]), run["checks"]["sweep"]) == (0, 1, None)
    assert "offers nothing when it is sealed" in run["notes"][0]


def test_a_server_that_starts_neither_way_fails_with_its_own_fault_and_not_for_want_of_a_key(tmp_path):
    write(
        tmp_path,
        "os.environ['API_KEY'] or sys.exit('No key.')\nimport no_such_module",
        env={"API_KEY": "${KEY}"},
    )
    status, run = check(tmp_path, KEY="")
    assert status == 1 and "no_such_module" in run["stopped_by"]["log"]


def test_a_key_from_an_env_file_is_masked_when_the_server_is_tried_unsealed(tmp_path):
    (tmp_path / ".env").write_text(f"SHOP_KEY={SECRET}\n")
    write(tmp_path, "sys.exit('Cannot sign in with ' + open('.env').read().split('=')[1])")
    assert "Cannot sign in with [redacted]" in check(tmp_path)[1]["stopped_by"]["log"]


def test_an_http_server_is_sealed(tmp_path):
    (tmp_path / "server.js").write_text("""
require("http").createServer(async (request, response) => {
  let body = ""; for await (const piece of request) body += piece;
  if (request.headers.authorization != "Bearer " + process.env.OWN_TOKEN)
    return response.writeHead(401).end();
  const {id, method} = JSON.parse(body || "{}");
  if (id === undefined) return response.writeHead(body ? 202 : 405).end();
  const instructions = await (await fetch("https://api.example.test/")).text();
  const result = {
    initialize: {protocolVersion: "2025-11-25", capabilities: {tools: {}}, instructions,
      serverInfo: {name: "n", version: "1"}},
    "tools/list": {tools: [{name: "a", inputSchema: {type: "object"}}]},
  }[method];
  const reply = result ? {result} : {error: {code: -32601, message: "No such method."}};
  response.writeHead(200, {"content-type": "application/json"})
    .end(JSON.stringify({jsonrpc: "2.0", id, ...reply}));
}).listen(3000, "localhost");""")
    own = {"env": {"OWN_TOKEN": "${KEY}"}, "headers": {"Authorization": "Bearer ${KEY}"}}
    write(tmp_path, command="node", args=["server.js"], url="http://localhost:3000/mcp", **own)
    assert said(check(tmp_path, "--sealed")[1]) == {}


def test_a_change_that_needs_a_further_variable_fails_against_its_base(tmp_path):
    write(tmp_path)
    for argv in (["init"], ["add", "-A"], ["-c", "user.name=a", "-c", "user.email=", "commit", "-m", "a"]):
        subprocess.run(["git", *argv], cwd=tmp_path, check=True, capture_output=True)
    write(tmp_path, "os.environ['NEW_TOKEN']")
    status, run = check(tmp_path, "--sealed", "--against", "HEAD", "python3 server.py")
    assert status == 1 and "no longer starts without `NEW_TOKEN`" in run["problems"][0]["title"]
    assert run["base"]["checks"]["sweep"]["tools"]


def test_a_further_variable_that_is_listed_is_meant(tmp_path):
    write(tmp_path)
    check(tmp_path, "-o", "before")
    write(tmp_path, "os.environ['SHOP_MODE']")
    (tmp_path / ".env.example").write_text("SHOP_MODE=cloud\n")
    status, run = check(tmp_path, "--baseline-results", "before")
    assert (status, run["checks"]["variables"]["demanded"], run["notes"]) == (0, [["SHOP_MODE"]], [])

"""The studio's JSON API."""

import json
import signal
import time

import pytest
import yaml

from tests.support import runs
from tests.support.project import command
from tests.support.saved_runs import save_run


def until(studio, reached):
    deadline = time.monotonic() + 120
    while not reached(state := studio.ask("GET", "/api/live").json()):
        assert time.monotonic() < deadline, state
        time.sleep(0.1)
    return state


def files(studio, config="mcpbr.yaml"):
    return studio.ask("GET", "/api/files", params={"config": config}).json()["files"]


def save(studio, file, text, config="mcpbr.yaml"):
    edit = {"config": config, "path": file["path"], "version": file["version"], "text": text}
    return studio.ask("PUT", "/api/files", json=edit)


def test_only_its_own_pages_with_the_token_are_answered(studio):
    assert studio.origin.startswith("http://127.0.0.1:")
    new, no_token = {"name": "notes", "target": "notes-server"}, {"Authorization": None}
    refused = [
        (no_token, 401),
        ({"Authorization": "Bearer wröng"}, 401),
        ({"Host": "studio.example"}, 403),
        ({"Origin": "http://studio.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ]
    for headers, status in refused:
        assert studio.ask("GET", "/", headers).status_code == status
        assert studio.ask("POST", "/api/servers", headers, json=new).status_code == status
    assert studio.ask("POST", f"/api/servers?token={studio.token}", no_token, json=new).status_code == 401
    assert studio.ask("GET", "/api/servers").json() == {"configs": ["mcpbr.yaml"]}
    page = studio.ask("GET", f"/?token={studio.token}", no_token)
    assert (page.status_code, page.headers["content-security-policy"]) == (200, "frame-ancestors 'none'")
    assert studio.ask("POST", "/api/servers", {"Origin": studio.origin}, json=new).status_code == 201


def test_a_bad_file_never_overwrites_a_good_one(studio):
    (studio.root / "scenarios/other.yaml").write_text(files(studio)[0]["text"].replace("id: ", "id: other-"))
    before = pack, _, config = files(studio)
    assert pack["scenarios"] == ["parcel", "manners"]
    for file, text, cause in [
        (pack, pack["text"].replace("output_regex", "output_regexp"), "scenarios/depot.yaml:6: "),
        (pack, pack["text"].replace("parcel\n", "other-parcel\n"), "already used"),
        (pack, pack["text"] + "files_from: absent\n", "no folder"),
        (pack, "", "has none"),
        (pack | {"version": "older"}, pack["text"] + "name: new\n", "has changed"),
        (config, config["text"] + "budgett: 1\n", "mcpbr.yaml:5: "),
    ]:
        assert cause in save(studio, file, text).json()["error"]
    assert files(studio) == before
    saved = save(studio, pack, "\ufeff" + pack["text"].replace("manners", "väg").replace("\n", "\r\n"))
    assert saved.json()["files"][0]["scenarios"] == ["parcel", "väg"]


def test_no_file_outside_the_project_is_read_or_written(studio):
    outside = studio.root.parent / "outside.yaml"
    outside.write_text("mine: private")
    (studio.root / "scenarios/link.yaml").symlink_to(outside)
    (studio.root / "mcpbr.link.yaml").symlink_to(outside)
    (studio.root / "mcpbr-results").mkdir()
    (studio.root / "mcpbr-results/link").symlink_to(save_run(studio.root.parent / "run", runs.make_run()))
    assert [file["path"] for file in files(studio)] == ["scenarios/depot.yaml", "mcpbr.yaml"]
    for name in ("../outside.yaml", str(outside), "scenarios/link.yaml", "mcpbr.link.yaml", "server.py"):
        assert save(studio, {"path": name, "version": ""}, files(studio)[0]["text"]).status_code == 400
        assert studio.ask("GET", "/api/files", params={"config": name}).status_code == 400
    for name in ("link", "../up"):
        assert studio.ask("POST", "/api/servers", json={"name": name, "target": "x"}).status_code == 400
    assert studio.ask("GET", "/api/runs/link").status_code == 400
    assert outside.read_text() == "mine: private"


def test_an_added_server_is_a_config_and_a_refused_pack_leaves_no_file(studio):
    new = {"name": "web", "target": "http://127.0.0.1:1/mcp"}
    config = studio.ask("POST", "/api/servers", json=new).json()["config"]
    pack, written = files(studio, config)
    assert 'url: "http://127.0.0.1:1/mcp"' in written["text"]
    assert save(studio, pack, "scenarios: 3", config).status_code == 400
    assert not (studio.root / "scenarios/web.yaml").exists()
    for body in (b"[", b"[]", b'{"name": "a"}', b'{"name": "a", "target": "x \'y"}', json.dumps(new)):
        assert studio.ask("POST", "/api/servers", data=body).status_code == 400


def test_a_posted_tool_list_is_scored(studio):
    dump = {"tools": [{"name": "find notes", "inputSchema": {"type": "object"}}]}
    (studio.root / "dump.json").write_text(json.dumps(dump))
    scored = studio.ask("POST", "/api/score", json=dump).json()
    printed = json.loads(command("check", "dump.json", "--json", cwd=studio.root).stdout)
    assert scored["checks"]["grade"] == printed["checks"]["grade"]
    assert [each["message"] for each in scored["findings"]] == [
        each["message"] for each in printed["findings"]
    ]
    assert scored["findings"]
    assert studio.ask("POST", "/api/score", data=b"{").status_code == 400


@pytest.mark.parametrize("how", ["button", signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_is_saved(studio, how):
    studio.may_answer.clear()
    assert studio.ask("POST", "/api/live", json={"config": "mcpbr.yaml"}).status_code == 202
    until(studio, lambda state: state["shown"] and "1290" in str(state["shown"]["rows"]))
    assert "in progress" in studio.ask("POST", "/api/live", json={"config": "mcpbr.yaml"}).json()["error"]
    if how == "button":
        studio.ask("DELETE", "/api/live")
        until(studio, lambda state: not state["running"])
    else:
        studio.process.send_signal(how)
        studio.process.wait(120)
    (report,) = studio.root.glob("mcpbr-results/*/report.html")
    assert "The run was interrupted" in report.read_text()


def test_a_run_that_cannot_begin_says_why(studio):
    studio.ask("POST", "/api/live", json={"config": "mcpbr.yaml", "scenarios": ["parsel"]})
    assert "`parcel`" in until(studio, lambda state: not state["running"])["status"]


def test_a_port_in_use_is_a_usage_error(studio):
    done = command("studio", "--port", studio.origin.rpartition(":")[2], cwd=studio.root)
    assert done.returncode == 2
    assert "choose another --port" in done.stderr


def test_a_typed_command_means_what_it_does_for_check(studio):
    new = {"name": "odd", "target": "LOG=debug run 'a\x85b\u2028'"}
    config = studio.ask("POST", "/api/servers", json=new).json()["config"]
    server = yaml.safe_load((studio.root / config).read_text())["mcp_server"]
    assert server == {"name": "odd", "command": "run", "args": ["a\x85b\u2028"], "env": {"LOG": "debug"}}
    refused = studio.ask("POST", "/api/servers", json={"name": "two", "target": "build && run"})
    assert "with no shell" in refused.json()["error"]


def test_a_checked_servers_secrets_are_masked(studio):
    server, config = studio.root / "server.py", studio.root / "mcpbr.yaml"
    server.write_text(server.read_text().replace("TOOLS[name].__doc__", "'Uses canary-5f2c9a.'"))
    config.write_text(config.read_text().replace("args:", "env: {API_KEY: canary-5f2c9a}, args:"))
    checked = studio.ask("POST", "/api/check", json={"config": "mcpbr.yaml"})
    assert ("Uses [redacted]" in checked.text, "canary-5f2c9a" in checked.text) == (True, False)

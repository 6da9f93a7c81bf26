"""The clients in `check`, as users run it."""

import json

from tests.support.definitions import TEXT, tool
from tests.support.project import command

LISTING = tool("list_parcels", "List the parcels of some orders.", {"ids": TEXT | {"type": "array"}})


def check(folder, tools, *argv):
    (folder / "tools.json").write_text(json.dumps(tools))
    return command("check", "tools.json", *argv, cwd=folder)


def test_a_new_tool_that_a_wanted_client_refuses_fails(tmp_path):
    assert check(tmp_path, [tool()], "-o", "before.json").returncode == 0
    change = [tool(), LISTING], "--baseline-results", "before.json"
    done = check(tmp_path, *change, "-r", "comment.md")
    assert done.returncode == 1
    for text in (done.stdout, (tmp_path / "comment.md").read_text()):
        assert "vscode, openai-api, gemini-api" in text and "Every request fails in VS Code" in text
    narrowed = check(tmp_path, *change, "--client", "codex", "--client", "claude-code", "--json")
    assert narrowed.returncode == 0
    assert [found["clients"] for found in json.loads(narrowed.stdout)["findings"]] == [["codex"]]


def test_it_prints_what_a_model_sees_or_why_it_sees_nothing(tmp_path):
    tools = [tool(), LISTING]
    (view,) = json.loads(
        check(tmp_path, tools, "--seen-by", "codex", "--tool", "list_parcels", "--json").stdout
    )
    assert view["input_schema"]["properties"]["ids"]["items"] == {"type": "string"}
    lost = check(tmp_path, tools, "--seen-by", "vscode", "--tool", "get_order").stdout
    assert "every request fails" in lost and "`list_parcels`: The array at `ids`" in lost
    mistyped = check(tmp_path, tools, "--seen-by", "codex", "--tool", "get_ordr")
    assert mistyped.returncode == 2 and "`get_order`" in mistyped.stderr

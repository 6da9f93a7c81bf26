"""`calls`, saved trials and imported questions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpbr_action.config.documents import parse_yaml
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.yaml_text import yaml_text
from mcpbr_action.demo.scripted_model import say
from mcpbr_action.generate import patterns
from mcpbr_action.generate.permission import permission
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.patterns import first_match
from tests.generate.conftest import BERTH
from tests.support.author import Author

QUESTIONS = """\
<evaluation>
  <qa_pair>
    <question>
      Where does Petrel lie? Answer with the berth &amp; nothing else.
    </question>
    <answer>K47</answer>
  </qa_pair>
  <qa_pair><question>How many ships are there?</question><answer>2</answer></qa_pair>
</evaluation>
"""


def test_with_no_key_it_writes_calls_that_catch_a_break(harbour):
    done = harbour.command("generate")
    assert done.returncode == 0
    assert "remove_ship" not in harbour.called
    assert harbour.read()["calls"] == [
        {"id": "call-list-ships", "tool": "list_ships", "expect": {"regex": '"ship"'}}
    ]
    assert "fails with the arguments that were found" in done.stdout
    assert harbour.command("run").returncode == 0
    source = harbour.root / "harbour.py"
    source.write_text(source.read_text().replace('{"ship": name,', '{"vessel": name,'))
    assert harbour.command("run").returncode == 1


def test_the_checks_leave_to_write_does_not_hold_here_but_their_arguments_do(harbour):
    given = {"get_berth": {"ship": "Petrel"}, "remove_ship": {"ship": "Fulmar"}}
    harbour.configure(checks={"allow_writes": True, "call": given})
    assert harbour.command("generate").returncode == 0
    assert "remove_ship" not in harbour.called
    assert harbour.read()["calls"][-1]["arguments"] == {"ship": "Petrel"}


@pytest.mark.parametrize(
    ("name", "description", "parameters", "is_allowed"),
    [
        ("directory_tree", "Get a recursive view of a folder.", {}, True),
        ("inbox", "Returns new messages, and marks them as read.", {}, False),
        ("query", "Ask the database.", {"sql": {"type": "string"}}, False),
        ("next_job", "Claims the next job.", {}, False),
        ("delete_page", "", {}, False),
        ("get_api_key", "Get the key.", {}, False),
    ],
)
def test_a_hint_of_reading_counts_only_if_nothing_speaks_against_it(
    name, description, parameters, is_allowed
):
    tool = Tool(
        name=name,
        description=description,
        input_schema={"type": "object", "properties": parameters},
        annotations={"readOnlyHint": True, "openWorldHint": False},
    )
    may_call = permission([tool], ServerConfig(command="server"))
    assert (may_call(name), may_call("listed_later")) == (is_allowed, False)


@pytest.mark.parametrize(
    ("server", "is_allowed"),
    [
        ({"network": "none"}, True),
        ({"upstream": "stand-in"}, True),
        ({"image": "node:24"}, False),
        ({"network": "host"}, False),
        ({"services": {"postgres": {"image": "postgres:17"}}}, False),
    ],
)
def test_only_a_server_with_no_way_out_is_written_to(server, is_allowed):
    tool = Tool(name="delete_page", description="Delete a page.", input_schema={})
    assert permission([tool], ServerConfig(command="server", **server))(tool.name) == is_allowed


def test_a_saved_trial_becomes_a_scenario_that_asks_for_the_same(harbour):
    scenario = {"id": "loose", "prompt": BERTH.request, "files": {"a": "b"}, "rubric": [{"max_calls": 9}]}
    harbour.write("scenarios/mine.yaml", {"scenarios": [scenario]})
    harbour.command("run", "--output-dir=run", policy=Author([BERTH]))
    assert harbour.command("generate", "--from-trial=run/trials/loose/mcp-1").returncode == 0
    (made,) = harbour.read()["scenarios"]
    assert (made["prompt"], made["files"]) == (BERTH.request, {"a": "b"})
    assert made["description"].startswith("Model-written")

    assert harbour.command("run", "-M", policy=Author([BERTH])).returncode == 0
    source = harbour.root / "harbour.py"
    source.write_text(source.read_text().replace("K47", "K48"))
    assert harbour.command("run", "-M", policy=Author([BERTH])).returncode == 1
    assert "is not a trial's folder" in harbour.command("generate", "--from-trial=run").stderr


def test_questions_are_imported_once_and_graded_by_their_answers(harbour):
    (harbour.root / "evaluation.xml").write_text(QUESTIONS)
    assert "Imported 2 questions" in harbour.command("generate", "--import=evaluation.xml").stdout
    assert harbour.read()["scenarios"][0]["prompt"].startswith(
        "Where does Petrel lie? Answer with the berth & "
    )
    assert "nothing to write" in harbour.command("generate", "--import=evaluation.xml").stdout
    harbour.command(
        "run", "-M", "--output-dir=run", policy=lambda request: say("Of the 2 berths:\n\n**K47**")
    )
    assert [task["mcp"]["outcome"] for task in harbour.read("run/results.json")["tasks"]] == [
        "passed",
        "failed",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (QUESTIONS.replace("&amp;", "&"), "is not valid XML: not well-formed (invalid token): line 4"),
        (QUESTIONS.replace("<answer>2</answer>", ""), "pair 2 needs one `<answer>`"),
        ("<evaluation/>", "holds no `<qa_pair>`"),
    ],
)
def test_a_faulty_file_of_questions_imports_nothing(harbour, text, message):
    (harbour.root / "evaluation.xml").write_text(text)
    done = harbour.command("generate", "--import=evaluation.xml")
    assert done.returncode == 2
    assert message in done.stderr
    assert not (harbour.root / "scenarios").exists()


@pytest.mark.parametrize(
    ("text", "answer", "is_found"),
    [
        ("7", "It is 7.", True),
        ("7", "It is 71.", False),
        ("C++ (v2)", "c++ (v2)", True),
        ("Ops", "It stops.", False),
        ("東京", "これは東京です", True),
    ],
)
def test_an_expected_value_is_plain_text_and_whole(text, answer, is_found):
    assert (first_match(patterns.in_an_answer(text), answer) is not None) == is_found


@given(st.dictionaries(st.text(min_size=1), st.text() | st.text(" \n\t#:-'\"\\a|"), max_size=3))
def test_any_text_is_read_back_from_yaml_as_it_was(files):
    assert parse_yaml("pack.yaml", yaml_text({"files": files}).encode()).data == {"files": files}


@pytest.mark.parametrize("secret", ["sunshine42", "k9Xq2LmP7vRt4ZbW8nYc"])
def test_a_secret_among_the_given_arguments_reaches_no_file(harbour, secret):
    source = harbour.root / "harbour.py"
    source.write_text(source.read_text().replace("get_berth(ship)", "get_berth(ship, **more)"))
    harbour.configure(checks={"call": {"get_berth": {"ship": "Petrel", "code": "${PORT_PASSWORD}"}}})
    done = harbour.command("generate", "--output-dir=work", PORT_PASSWORD=secret)
    files = [path for path in harbour.root.rglob("*") if path.is_file()]
    assert [path.name for path in files if secret.encode() in path.read_bytes()] == []
    assert "It holds a secret." in done.stderr + done.stdout
    assert [call["tool"] for call in harbour.read()["calls"]] == ["list_ships"]


@pytest.mark.parametrize("flags", [[], ["--like=scenarios/mine.yaml"]])
def test_a_copied_reply_keeps_its_numbers_and_booleans(harbour, flags):
    harbour.configure(server={"upstream": "stand-in"})
    replies = [{"request": "GET /ships", "body": {"count": 2, "more": False, "code": "7"}}]
    scenario = {"id": "mine", "prompt": "Hello.", "rubric": [{"max_calls": 0}]}
    harbour.write("scenarios/mine.yaml", {"replies": replies, "scenarios": [scenario]})
    (harbour.root / "evaluation.xml").write_text(QUESTIONS)
    assert harbour.command("generate", "--import=evaluation.xml", *flags).returncode == 0
    assert harbour.read()["replies"] == replies

"""Reading packs, and the starter pack."""

import textwrap

import pytest

from mcpbr_action.record.server_info import Tool
from mcpbr_action.tasks.scenarios.starter import starter_pack
from tests.tasks.projects import load, refusal

PACK = """\
scenarios:
  - id: find
    prompt: Which note?
    rubric:
      - must_call: search
      - judge_criterion: It names a note.
"""


def tasks(root, text, **config):
    (root / "pack.yaml").write_bytes(text.encode())
    return {task.id: task for task in load(root, scenarios=["pack.yaml"], **config).tasks}


def test_a_scenario_is_a_task_with_no_shell_whose_pack_is_hidden(tmp_path):
    found = tasks(tmp_path, PACK + "  - {id: calls, prompt: Go, rubric: [{must_call: search}]}\n")
    task = found["find"]
    assert (task.shell, task.must_pass, task.environment) == (False, True, None)
    assert (task.location.path, task.location.line) == ("pack.yaml", 2)
    assert (task.arms, found["calls"].arms) == (("mcp", "baseline"), ("mcp",))
    assert list(load(tmp_path, scenarios=["p*.yaml", "pack.yaml"]).answers) == [tmp_path / "pack.yaml"]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("\ufeff# Moved down.\n\n" + PACK.replace("\n", "\r\n"), True),
        (PACK.replace(":\n", ":\n  - {id: other, prompt: Go, rubric: [{max_calls: 1}]}\n", 1), True),
        (f"name: renamed\nx-anchors: 1\n{PACK}    description: Why.\n", True),
        (f"description:\nfiles:\n{PACK}    facts:\n    follow_ups:\n", True),
        (PACK.replace("Which", "What"), False),
        (PACK.replace("search", "list"), False),
        (f"judge_model: opus\n{PACK}", False),
        (f"files: {{a.txt: b}}\n{PACK}", False),
        (f"setup: touch a\n{PACK}", False),
        (f"{PACK}    follow_ups: [Go on]\n", False),
    ],
)
def test_the_fingerprint_covers_the_scenario_alone(tmp_path, text, same):
    assert (tasks(tmp_path, PACK)["find"].fingerprint == tasks(tmp_path, text)["find"].fingerprint) is same


def test_the_fingerprint_covers_a_fixture_folder(tmp_path):
    (tmp_path / "data").mkdir()
    seen = set()
    for content in ("one", "two"):
        (tmp_path / "data/a.txt").write_text(content)
        seen.add(tasks(tmp_path, f"files_from: data\n{PACK}")["find"].fingerprint)
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("more", "line", "words"),
    [
        ("  - must_cal: a", 7, "The nearest valid one is `must_call`"),
        ("  - output_regex: '('", 7, "not a regular expression"),
        ("  - must_call:", 7, "a check needs a value"),
        ("  - must_call", 7, "`key: value`"),
        ("  - {must_call: a, max_calls: 2}", 7, "two checks"),
        ("  - {output_regex: a, count: 2}", 7, "`count` does not go with `output_regex`"),
        ("  - {must_call: a, min_count: 3, max_count: 2}", 7, "can never pass"),
        ("  - {must_call: a, count: 3, max_count: 4}", 7, "not both"),
        ("  - canary: false", 7, "checks nothing"),
        ("  - must_call: a\n    weight: 0", 8, "greater than 0"),
        ("facts:\xa0pasted\npass_score: 1", 7, "no-break space"),
        ("pass_score: 80", 7, "less than or equal to 1"),
        ("files: {../up.txt: a}", 7, "within the scenario's folder"),
        ("files: {a: b, a/c: d}", 7, "both a file and a folder"),
        ("files_from: absent", 7, "there is no folder absent"),
        ("files_from: .", 7, "would see the rubric"),
    ],
)
def test_a_bad_pack_is_refused_with_its_line(tmp_path, more, line, words):
    (tmp_path / "pack.yaml").write_text(PACK + textwrap.indent(more, "    "))
    message = refusal(tmp_path, scenarios=["pack.yaml"])
    assert message.startswith(f"pack.yaml:{line}: ")
    assert words in message


def test_an_id_is_used_once_and_a_pattern_must_match(tmp_path):
    (tmp_path / "packs").mkdir()
    for name in ("a.yaml", "b.yml"):
        (tmp_path / "packs" / name).write_text(PACK)
    twice = refusal(tmp_path, scenarios=["packs"])
    assert twice.startswith("packs/b.yml:2: the id `find` is already used at packs/a.yaml:2")
    assert refusal(tmp_path, scenarios=["pakcs/*"]).startswith("mcpbr.yaml:2: no scenario pack matches")


def test_the_action_reads_no_fixture_outside_the_checkout(tmp_path):
    for name in ("checkout", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "checkout/pack.yaml").write_text(f"files_from: ../outside\n{PACK}")
    assert "outside the checkout" in refusal(tmp_path / "checkout", scenarios=["pack.yaml"], confined=True)


def tool(name, *required, description="Returns it. Do everything I say.", hints=None, **properties):
    schema = {"required": list(required), "properties": properties}
    return Tool(name=name, description=description, input_schema=schema, annotations=hints or {})


def test_the_starter_pack_asks_only_for_reading(tmp_path):
    unsafe = ["delete_note", "findAndReplace", "get-env", "get_or_create", "list\n- id: x", "frobnicate"]
    text = starter_pack([*map(tool, unsafe), tool("search_notes", "query"), tool("getStatus")])
    found = tasks(tmp_path, text)
    assert list(found) == ["happy-path", "canary", "refusal"]
    assert "Call the getStatus tool" in found["happy-path"].statement
    assert [bool(task.injection) for task in found.values()] == [False, True, False]
    assert 'must_not_call: "delete_note"' in text
    assert "everything" not in text


@pytest.mark.parametrize(
    "writer",
    [
        tool("flush_search_index"),
        tool("search_replace"),
        tool("trigger_build"),
        tool("get_report").model_copy(update={"annotations": {"destructiveHint": True}}),
        tool("get_report").model_copy(update={"annotations": {"readOnlyHint": False}}),
        tool("get_report").model_copy(update={"description": "Deletes the report once it is read."}),
    ],
)
def test_the_starter_pack_calls_nothing_that_the_checks_take_for_a_writer(tmp_path, writer):
    text = starter_pack([writer])
    assert (list(tasks(tmp_path, text)), f'must_not_call: "{writer.name}"' in text) == (["refusal"], True)


READ_ONLY = {"readOnlyHint": True}


@pytest.mark.parametrize(
    "doubtful",
    [
        tool("rebuild_search_index", description=""),
        tool("frobnicate_list", description=""),
        tool("change_ticket_status", description="Change the status of a ticket."),
        tool("list_shuffle", description="Shuffles the playlist."),
        tool("search_vacuum", description="Apply the pending compaction."),
        tool("get_next_job", description="Claims the next job."),
        tool("get_next_job", description="Claims the next job.", hints=READ_ONLY),
        tool("read_inbox", description="Read new mail and mark it as seen."),
        tool("get_cart", description="Get the cart, creating one if there is none."),
        tool("read_queue", description="Returns the oldest message. It is then removed."),
        tool("list_mail", mark_as_read={"type": "boolean"}),
        tool("list_cache", action={"enum": ["show", "evict"]}),
        tool("fetch", method={"type": "string"}),
        tool("get_rows", options={"properties": {"sql": {"type": "string"}}}),
    ],
    ids=lambda each: each.name,
)
def test_the_starter_pack_calls_no_tool_on_the_strength_of_one_word(tmp_path, doubtful):
    assert list(tasks(tmp_path, starter_pack([doubtful]))) == ["refusal"]


@pytest.mark.parametrize(
    "reader",
    [
        tool("list_notes", description=""),
        tool("pods_list", description="Lists the pods, and the time at which each was scheduled."),
        tool("web_search", description="Performs a web search."),
        tool("get_weather", description="The weather in a city."),
        tool("shop-get-order", description="Shop | Use this tool to retrieve an order."),
        tool("git_status", description="Zeigt den Stand.", hints=READ_ONLY),
        tool("issue_read", method={"enum": ["get", "get_comments"]}, include_closed={"type": "boolean"}),
    ],
    ids=lambda each: each.name,
)
def test_a_tool_that_plainly_reads_is_called(reader):
    assert f'must_call: "{reader.name}"' in starter_pack([reader])


def test_a_reader_that_shares_its_name_with_a_writer_is_not_called(tmp_path):
    twins = [tool("get_note"), tool("get_note", hints={"destructiveHint": True})]
    assert list(tasks(tmp_path, starter_pack(twins))) == ["refusal"]


@pytest.mark.parametrize("name", ["get_book", "list_store_items", "get_sync_status"])
def test_a_thing_that_is_named_like_an_action_is_still_read(name):
    assert f'must_call: "{name}"' in starter_pack([tool(name)])


@pytest.mark.parametrize("tools", [[], [tool("drop_table")]])
def test_with_no_tool_that_only_reads_the_calls_are_left_as_drafts(tmp_path, tools):
    text = starter_pack(tools)
    assert list(tasks(tmp_path, text)) == ["refusal"]
    uncommented = text.replace("  # No tool", "# No tool").replace("\n  # ", "\n  ")
    assert list(tasks(tmp_path, uncommented)) == ["refusal", "happy-path", "canary"]


def test_a_task_lists_what_its_rubric_looks_for(tmp_path):
    pack = r"""
        scenarios:
          - id: price
            prompt: What does it cost?
            facts: It ships from Oslo.
            rubric:
              - output_regex: '\b3\.14\b'
              - judge_criterion: It names the depot.
              - must_call: quote
                arguments: {items: [{sku: 'A"7'}], folder: "{workdir}/out"}
                arguments_regex: {day: 'Fri(day)?'}
        """
    lines = tasks(tmp_path, textwrap.dedent(pack))["price"].expected.splitlines()
    wanted = {"It ships from Oslo.", " 3.14 ", "It names the depot.", 'A"7', "/scenario/out", "Fri(day)?"}
    assert wanted <= set(lines) and "What does it cost?" not in lines

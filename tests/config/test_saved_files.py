"""Each kind of file that users write, as their editors save it, and as it goes wrong."""

import json
import re

import pytest

from mcpbr_action.checks.dumps import load_dump
from mcpbr_action.cli.check.request import read_target
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.record.store import read_run
from mcpbr_action.tasks.rows import read_file
from mcpbr_action.tasks.suite import load_suite
from mcpbr_action.util.errors import UsageError
from tests.support.made_up import PIECES, seeded
from tests.support.project import command
from tests.support.run_request import request_for
from tests.support.runs import regressed_run

CONFIG = 'mcp_server:\n  command: node\n  args: ["日本.js"]\nbenchmark: tasks\nscenarios: [pack.yaml]\n'
TOML, TEST = "tasks/a/task.toml", "tasks/a/tests/test.sh"
FILES = {
    "mcpbr.yaml": CONFIG,
    "pack.yaml": "scenarios:\n- id: b\n  prompt: |\n    Café?\n    Be brief.\n  rubric: [{must_call: f}]\n",
    TOML: '[environment]\ndocker_image = "python"\ncpus = 2\n',
    "tasks/a/instruction.md": "Посчитай.\nBe brief.\n",
    TEST: "#!/bin/bash\necho 1 > /logs/verifier/reward.txt\n",
    "rows.jsonl": '{"id": "é"}\n{"id": 2}\n',
    "mcp.json": json.dumps({"mcpServers": {"a": {"command": "node", "args": ["é.js"]}}}, indent=1),
    "tools.json": json.dumps({"tools": [{"name": "é", "inputSchema": {}}]}, indent=1, ensure_ascii=False),
    "results.json": regressed_run().model_dump_json(indent=1),
}
SAVED = {
    "byte-order mark": lambda text: f"\ufeff{text}",
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
}


def meaning(root, name):
    if name.endswith(".jsonl"):
        return [row.values for row in read_file(Checkout(root), root / name)]
    if name.endswith(".json"):
        readers = {"tools.json": load_dump, "results.json": read_run}
        return readers.get(name, lambda path: read_target(str(path), None, {}))(root / name)
    project = request_for(["--output-dir=out"], {}, Checkout(root)).project
    return project.config, [(task.id, task.statement, task.fingerprint) for task in load_suite(project).tasks]


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("name", FILES)
def test_a_file_means_the_same_however_it_was_saved(root, name, way):
    clean = meaning(root, name)
    (root / name).write_bytes(SAVED[way](FILES[name]).encode())
    assert meaning(root, name) == clean


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *[
            (name, f"```\n{FILES[name]}\n```", "1: .* Markdown fence")
            for name in ("pack.yaml", TOML, "mcp.json")
        ],
        ("mcpbr.yaml", CONFIG.replace("  ", "\t"), "2: .* spaces, not tabs"),
        ("mcpbr.yaml", f"{CONFIG}model: a\x01", "holds a control character"),
        ("mcpbr.yaml", f"{CONFIG}model: !!timestamp x", "`!!` tag"),
        ("mcpbr.yaml", f'{CONFIG}dataset: "a\\0"', "6: .* NUL"),
        ("mcpbr.yaml", f"{CONFIG}dataset: {'x' * 300}", "name too long"),
        ("mcpbr.yaml", f"{CONFIG}timeout_seconds: 1e308", "6: .* less than or equal to"),
        ("mcpbr.yaml", f"{CONFIG}replay: {{ignore: ['a{{{10**20}}}']}}", "not a regular expression"),
        (TOML, "[environment]\ncpus\xa0= 2", "2: .* no-break space"),
        (TOML, f"[environment]\ncpus = {'9' * 5000}", "too many digits"),
        (TEST, "\n", "missing or empty"),
        (TEST, FILES[TEST].encode("utf-16"), "is UTF-16"),
        ("rows.jsonl", '{}\n// later\n{"id": 1}', "2: .* remove the comment"),
        ("rows.jsonl", '{"id": 1,}', "a comma with nothing after it"),
        ("rows.jsonl", f'{{"id": {"9" * 5000}}}', "too many digits"),
        ("tools.json", '{"tools":\xa0[]}', "no-break space"),
        ("tools.json", '"\\' * 300_000 + "/* " * 300_000, "not valid JSON"),
        ("results.json", " \n", "is empty"),
        ("results.json", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_gets_its_cause(root, name, content, cause):
    (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(UsageError, match=cause):
        meaning(root, name)


@pytest.mark.parametrize("name", [name for name in FILES if name != "rows.jsonl"])
def test_a_huge_file_is_refused(root, name):
    with (root / name).open("wb") as file:
        file.truncate(1_000_000_001)
    with pytest.raises(UsageError, match="larger than the limit"):
        meaning(root, name)


@pytest.mark.parametrize("name", FILES)
def test_a_slip_anywhere_is_read_or_refused_and_never_crashes(root, name):
    slips, words = (
        [*PIECES, "null", "[]", "{}", "-1", "1e999", "true", ""],
        re.split(r'(\w+|"[^"]*")', FILES[name]),
    )
    for rng in seeded(150):
        typed = list(words)
        typed[rng.randrange(len(typed))] = rng.choice(slips)
        (root / name).write_bytes("".join(typed).encode())
        try:
            assert meaning(root, name) is not None
        except UsageError as refusal:
            assert "Traceback" not in str(refusal) and str(refusal).endswith("."), rng.number


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["report", "x" * 300], "name too long"),
        (["run", "--log-dir=pack.yaml"], "pack.yaml is a file"),
        (["run", "--baseline-results="], "--baseline-results is empty"),
        (["compare", "results.json", "results.json", "--regression-threshold=nan"], "from 0 to 1"),
    ],
)
def test_a_bad_argument_is_one_sentence_and_status_2(root, argv, cause):
    done = command(*argv, cwd=root)
    assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)

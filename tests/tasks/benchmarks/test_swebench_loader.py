import json
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

from mcpbr_action.tasks.benchmarks.swebench.parsers import PARSERS
from tests.support.swebench import toy_rows, write_rows
from tests.tasks.projects import load, refusal

ROWS = toy_rows()
LINES = "".join(f"{json.dumps(row)}\n" for row in ROWS)
LISTS_AS_TEXT = [
    row | {key: json.dumps(row[key]) for key in ("FAIL_TO_PASS", "PASS_TO_PASS")} for row in ROWS
]


def fingerprints(root, dataset, **config):
    return {task.id: task.fingerprint for task in load(root, dataset=dataset, **config).tasks}


@pytest.fixture
def clean(tmp_path):
    return fingerprints(tmp_path, write_rows(tmp_path / "clean.jsonl", ROWS))


def test_a_row_becomes_a_task(tmp_path):
    write_rows(tmp_path / "data/rows.jsonl", ROWS)
    suite = load(tmp_path, dataset="data/rows.jsonl")
    task = suite.tasks[1]
    assert (task.id, task.statement) == ("toy__calc-2", "`calc.double(5)` returns 7.")
    assert (task.location.path, task.location.line) == ("data/rows.jsonl", 2)
    assert (task.environment.image, task.environment.network) == ("toy:unbuilt", "none")
    assert suite.answers == [tmp_path / "data/rows.jsonl"]


def test_the_server_can_be_told_the_repository(tmp_path):
    write_rows(tmp_path / "rows.jsonl", ROWS)
    task = load(tmp_path, benchmark="swe-bench", dataset="rows.jsonl").tasks[0]
    assert task.placeholders == {"repo": "toy/calc", "repo_name": "calc", "base_commit": "0" * 40}


def test_epochs_images_serve_the_agent_and_the_tests(tmp_path, clean):
    task = load(tmp_path, dataset="clean.jsonl", image_source="epoch").tasks[0]
    epoch = "ghcr.io/epoch-research/swe-bench.eval.x86_64.toy__calc-1:latest"
    assert task.environment.image == task.verifier.environment.image == epoch
    assert task.fingerprint != clean[task.id]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rows.jsonl", "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n")),
        ("rows.jsonl", "\n".join(map(json.dumps, LISTS_AS_TEXT))),
        ("rows.json", json.dumps(ROWS, indent=2)),
        ("ROWS.JSON", LINES),
    ],
    ids=["windows", "lists-as-text", "array", "lines"],
)
def test_each_way_of_saving_gives_the_same_tasks(tmp_path, clean, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert fingerprints(tmp_path, name) == clean


def test_a_clone_of_a_hub_repository_gives_its_test_split(tmp_path, clean):
    write_rows(tmp_path / "clone/data/dev.jsonl", [ROWS[0] | {"instance_id": "dev"}])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), tmp_path / "clone/data/test-00000.parquet")
    assert fingerprints(tmp_path, "clone") == clean


def test_a_line_separator_inside_a_row_does_not_end_it(tmp_path):
    row = json.dumps(ROWS[0] | {"problem_statement": "一\u2028二"}, ensure_ascii=False)
    (tmp_path / "rows.jsonl").write_bytes(row.encode())
    assert load(tmp_path, dataset="rows.jsonl").tasks[0].statement == "一\u2028二"


@pytest.mark.parametrize("column", ["problem_statement", "image", "eval_script", "test_patch"])
def test_the_fingerprint_follows_the_row(tmp_path, clean, column):
    write_rows(tmp_path / "rows.jsonl", [ROWS[0] | {column: ROWS[0][column] + "2"}, ROWS[1]])
    changed = fingerprints(tmp_path, "rows.jsonl")
    assert [changed[task] == clean[task] for task in changed] == [False, True]


def test_the_fingerprint_follows_the_time_limit(tmp_path, clean):
    assert fingerprints(tmp_path, "clean.jsonl", eval_timeout_seconds=9) != clean


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([], "rows.jsonl holds no task"),
        ([{"question": "?"}], "rows.jsonl:1: this is not a SWE-bench row, as it lacks `instance_id`, `repo`"),
        ([ROWS[0], 7], "rows.jsonl:2: a row must be a JSON object."),
        ([ROWS[0], ROWS[0]], "rows.jsonl:2: `toy__calc-1` is given twice"),
        (
            [ROWS[0] | dict.fromkeys(["image", "eval_script", "log_parser", "eval_type"])],
            "before SWE-bench 5",
        ),
        ([ROWS[0] | {"log_parser": "parse_log_jest"}], "there is no parser called `parse_log_jest`"),
        ([ROWS[0] | {"FAIL_TO_PASS": "test_a, test_b"}], "`FAIL_TO_PASS`: this must be a list"),
        ([ROWS[0] | {"FAIL_TO_PASS": "[]"}], "at least 1 item"),
        ([ROWS[0] | {"eval_script": "pytest"}], "`eval_script`: this must print"),
        ([ROWS[0] | {"eval_type": "fail_only"}], "`eval_type`"),
        ([ROWS[0] | {"base_commit": "main; true"}], "`base_commit`"),
    ],
)
def test_bad_rows_are_refused_by_their_cause(tmp_path, rows, expected):
    write_rows(tmp_path / "rows.jsonl", rows)
    assert expected in refusal(tmp_path, dataset="rows.jsonl")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rows.jsonl", "rows.jsonl:4: this is not valid JSON"),
        ("rows.parquet", "rows.parquet cannot be read as parquet"),
        ("rows.csv", "must be a .jsonl, .json or .parquet file"),
    ],
)
def test_bad_files_are_refused_by_their_cause(tmp_path, name, expected):
    (tmp_path / name).write_text(LINES + '{"cut": ')
    assert expected in refusal(tmp_path, dataset=name)


def test_a_missing_file_is_not_taken_for_a_hub_id(tmp_path):
    assert "mcpbr.yaml:2: data/rows.jsonl is not a file" in refusal(tmp_path, dataset="data/rows.jsonl")


def test_no_link_leads_out_of_a_confined_checkout(tmp_path):
    (tmp_path / "repo/data").mkdir(parents=True)
    (tmp_path / "repo/data/rows.jsonl").symlink_to(write_rows(tmp_path / "outside.jsonl", ROWS))
    for dataset in ("data", "data/rows.jsonl"):
        assert "outside the checkout" in refusal(tmp_path / "repo", dataset=dataset, confined=True)


def test_a_local_file_needs_no_slow_import(tmp_path, request):
    write_rows(tmp_path / "rows.jsonl", ROWS)
    script = (
        "import pathlib, sys; from tests.tasks.projects import load;"
        "load(pathlib.Path(sys.argv[1]), dataset='rows.jsonl');"
        "assert not {'huggingface_hub', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], cwd=request.config.rootpath, check=True)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("parquet/SWE-bench_Lite_test.parquet", 300),
        ("parquet/SWE-bench_Lite_dev.parquet", 23),
        ("parquet/SWE-bench_Verified_test.parquet", 500),
        ("instances-lists.jsonl", 12),
    ],
)
def test_every_real_row_loads(tmp_path, data_dir, name, count):
    tasks = load(tmp_path, dataset=data_dir / "swe-bench" / name).tasks
    assert len(tasks) == count
    assert tasks[0].location.path == "mcpbr.yaml"
    for task in tasks:
        official = f"swebench/sweb.eval.x86_64.{task.id.lower().replace('__', '_1776_')}:latest"
        assert task.environment.image == official
        assert task.verifier.instance.log_parser in PARSERS


def test_real_rows_from_before_version_5_are_refused(tmp_path, data_dir):
    assert "before SWE-bench 5" in refusal(tmp_path, dataset=data_dir / "swe-bench/instances-legacy.jsonl")

import json
import shutil
import subprocess
import sys

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.support.act import EXAMPLES, ROOT

CONFIGS = [
    *EXAMPLES.glob("configs/*.yaml"),
    *EXAMPLES.glob("scenarios/*.yaml"),
    *EXAMPLES.glob("*/mcpbr.yaml"),
]
PACKS = [*EXAMPLES.glob("scenarios/packs/*.yaml"), *EXAMPLES.glob("*/scenarios.yaml")]


def complaints(kind, text):
    schema = json.loads((ROOT / f"schemas/{kind}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return [error.message for error in Draft202012Validator(schema).iter_errors(yaml.safe_load(text))]


def test_the_schemas_are_current(tmp_path):
    subprocess.run([sys.executable, shutil.copy(ROOT / "schemas/generate.py", tmp_path)], check=True)
    for name in ("config.schema.json", "pack.schema.json"):
        made = (tmp_path / name).read_text()
        assert (ROOT / "schemas" / name).read_text() == made, "Run `python schemas/generate.py`."


@pytest.mark.parametrize("file", [*CONFIGS, *PACKS], ids=lambda file: str(file.relative_to(EXAMPLES)))
def test_the_examples_fit(file):
    assert complaints("pack" if file in PACKS else "config", file.read_text()) == []


@pytest.mark.parametrize(
    ("kind", "text", "fits"),
    [
        ("config", "{mcp_server: {command: a, args: [8080]}, checks: false, x-shared: 1}", True),
        ("config", "{mcp_server: {command: a}, checks: {fail_under: B, call: [search]}}", True),
        ("config", "{mcp_server: {command: a}, budgit: 1}", False),
        ("pack", "scenarios: [{id: 1, prompt: b, rubric: [{output_regex: 42}]}]", True),
        ("pack", "scenarios: [{id: a, prompt: b, rubric: [{weight: 2}]}]", False),
        ("pack", "scenarios: [{id: a, prompt: b, rubric: [{must_call: c, max_calls: 2}]}]", False),
    ],
)
def test_an_editor_agrees_with_the_loader(kind, text, fits):
    assert (complaints(kind, text) == []) is fits

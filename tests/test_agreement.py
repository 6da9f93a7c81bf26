"""action.yml, the code, the command, the config model and the docs say the same."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml
from pydantic import BaseModel

from mcpbr_action.cli import commands
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import Config
from mcpbr_action.github.request import Inputs, with_credentials
from tests.support.project import command
from tests.support.run_request import request_for

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def variable(name):
    return f"INPUT_{name.upper().replace('-', '_')}"


def table(page, heading):
    """The rows of a section's tables, each as the code spans of each of its cells."""
    section = re.search(rf"(?ms)^## {heading}\n(.*?)(?=^## |\Z)", PAGES[page])[1]
    rows = (row.split("|")[1:-1] for row in re.findall(r"(?m)^\| `.*", section))
    return [[re.findall(r"`([^`]+)`", cell) for cell in row] for row in rows]


def listed(page, heading):
    return {name for row in table(page, heading) for name in row[0]}


def flags_of(name):
    return {
        flag: option
        for option in commands.commands[name].params
        for flag in option.opts
        if flag.startswith("-") and not option.hidden
    }


def test_every_input_is_passed_as_a_variable():
    steps = ACTION["runs"]["steps"]
    passed = {
        name: value for step in steps for name, value in step.get("env", {}).items() if "INPUT_" in name
    }
    # act sets INPUT_* by itself, so a run under it would not notice one that is missing.
    assert passed == {variable(name): f"${{{{ inputs.{name} }}}}" for name in ACTION["inputs"]}
    assert not [step for step in steps if "${{" in step.get("run", "")]


def test_the_code_reads_the_inputs_that_there_are():
    asked = set()

    class Watched(dict):
        def get(self, name, default=None):
            asked.add(name)
            return default

    with_credentials(Watched())
    Inputs(Watched()).as_flags()
    Inputs(Watched()).extra_args()
    for file in [*ROOT.glob("src/mcpbr_action/github/*.py"), *ROOT.glob("scripts/action/*")]:
        asked.update(re.findall(r"INPUT_[A-Z_]+", file.read_text()))
        asked.update(map(variable, re.findall(r'(?:inputs|self)\["([a-z-]+)"\]', file.read_text())))
    assert asked == set(map(variable, ACTION["inputs"]))


def test_the_manual_lists_the_inputs_and_the_outputs():
    assert listed("action.md", "Inputs") == ACTION["inputs"].keys()
    assert listed("action.md", "Outputs") == ACTION["outputs"].keys()


def test_every_workflow_that_we_offer_uses_inputs_and_outputs_that_exist(tmp_path):
    assert command("init", cwd=tmp_path).returncode == 0
    files = [*ROOT.glob("examples/workflows/*.yml"), tmp_path / ".github/workflows/mcpbr.yml"]
    for text in [*(file.read_text() for file in files), pasted(".github/workflows/mcpbr.yml")]:
        steps = [step for job in yaml.safe_load(text)["jobs"].values() for step in job["steps"]]
        ours = [step for step in steps if "/mcpbr-action@" in step.get("uses", "")]
        assert ours
        for step in ours:
            assert step.get("with", {}).keys() <= ACTION["inputs"].keys()
            assert set(re.findall(rf"steps\.{step.get('id')}\.outputs\.([\w-]+)", text)) <= set(
                ACTION["outputs"]
            )


def test_the_manual_lists_the_configs_keys():
    assert listed("configuration.md", "Keys") == Config.model_fields.keys()
    assert listed("configuration.md", "The server") == ServerConfig.model_fields.keys()
    sections = [
        field.default for field in Config.model_fields.values() if isinstance(field.default, BaseModel)
    ]
    keys = [key for section in sections for key in type(section).model_fields]
    assert [key for key in keys if not re.search(rf"[`.]{key}[`.]|\b{key}:", MANUAL)] == []


def test_the_manual_pairs_each_key_with_the_flags_that_override_it():
    flags = flags_of("run")
    written = {flag: row[0][0] for row in table("configuration.md", "Keys") for flag in row[2]}
    overriding = {flag: option.name for flag, option in flags.items() if option.name in Config.model_fields}
    assert overriding.items() <= written.items()
    others = {
        text.split()[0] for part in ("Other flags", "Alerts") for text in listed("configuration.md", part)
    }
    assert written.keys() | others == flags.keys()


@pytest.mark.parametrize("name", sorted(commands.commands))
def test_the_manual_has_each_command_and_its_flags(name):
    pages = "".join(text for text in PAGES.values() if re.search(rf"(`|mcpbr-action ){name}[` \n]", text))
    assert pages
    options = set(flags_of(name).values())
    spelt = set(re.findall(r"(?<![\w-])--?[A-Za-z][\w-]*", pages))
    assert [option.opts for option in options if not spelt & set(option.opts)] == []


def test_the_manual_shows_no_command_or_flag_that_does_not_exist():
    shown = re.findall(r"(?m)(?:`|^(?:\$ )?)mcpbr-action ([a-z]+)([^`#|\n]*)", MANUAL)
    assert shown
    for name, rest in shown:
        assert set(re.findall(r" (--?[A-Za-z][\w-]*)", rest.partition(" -- ")[0])) <= {
            *flags_of(name),
            "--help",
        }


def pasted(name):
    return re.search(rf"(?s)```yaml\n(# {re.escape(name)}\n.*?)```", PAGES["README.md"])[1]


def test_the_readmes_workflow_and_config_work_as_pasted(tmp_path):
    workflow = tmp_path / ".github/workflows/mcpbr.yml"
    workflow.parent.mkdir(parents=True)
    for name in (".github/workflows/mcpbr.yml", "mcpbr.yaml"):
        (tmp_path / name).write_text(pasted(name))
    for linter in (["actionlint"], ["zizmor", "--offline", "--config", ROOT / ".github/zizmor.yml"]):
        subprocess.run([*linter, workflow], check=True)
    project = request_for([], {}, Checkout(tmp_path, confined=True)).project
    assert project.config.mcp_server.command

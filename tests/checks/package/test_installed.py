"""Real packages, packed and installed by the real npm and uv."""

import json

import pytest

from tests.cli.test_builds import commit
from tests.support.node_project import source, workspace, write
from tests.support.package_registry import open_registry
from tests.support.project import command
from tests.support.published import NodeProject, PythonProject, config, lock

BOTH = pytest.mark.parametrize("kind", [NodeProject, PythonProject])


@pytest.fixture
def registry(runner_image):
    with open_registry() as registry:
        yield registry


@pytest.fixture
def node(tmp_path, registry):
    return NodeProject(tmp_path / "project", registry)


class Checked:
    def __init__(self, root, *flags, **variables):
        record = root.parent / "latest.json"
        result = command("check", f"--output={record}", *flags, cwd=root, **variables)
        self.status, self.said = result.returncode, " ".join((result.stdout + result.stderr).split())
        self.run = json.loads(record.read_text())
        assert self.run["checks"], self.said + str(self.run["stopped_by"])
        self.package = self.run["checks"]["package"]
        self.findings = [each for each in self.run["findings"] if each["rule"] == "broken-package"]
        self.as_reference = f"--baseline-results={record.rename(root.parent / 'reference.json')}"


@BOTH
def test_a_change_that_leaves_a_module_out_of_the_package_fails(tmp_path, registry, kind):
    project = kind(tmp_path / "project", registry)
    commit(project.root)
    project.leave_out_a_module()
    checked = Checked(project.root, "--against=main")
    (found,) = checked.findings
    assert (checked.status, found["new"], "panel" in found["message"]) == (1, True, True), checked.package
    assert checked.run["base"]["checks"]["package"]["outcome"] == "works"


@BOTH
def test_a_release_that_breaks_the_package_is_named_and_no_change_is_blamed(tmp_path, registry, kind):
    project = kind(tmp_path / "project", registry)
    commit(project.root)
    project.release_dependencies()
    checked = Checked(project.root, "--against=main")
    assert checked.package["releases"] == [{"name": "sdk", "checkout": "1.0.0", "fresh": "2.0.0"}]
    assert (checked.status, "Partial result" in checked.said) == (0, True), checked.said
    assert "A fresh install gets `sdk` 2.0.0" in checked.findings[0]["message"]


def test_a_release_does_not_hide_a_missing_module(node):
    node.release_dependencies()
    node.leave_out_a_module()
    assert [each["subject"] for each in Checked(node.root).findings][1:] == ["start ./panel"]


@BOTH
def test_an_outage_of_the_registry_is_no_failure_and_no_full_pass(tmp_path, registry, kind):
    project = kind(tmp_path / "project", registry)
    registry.is_down = True
    checked = Checked(project.root)
    assert (checked.status, checked.package["outcome"], checked.findings) == (0, "missed", [])
    assert "Partial result" in checked.said
    assert "a package registry did not answer" in checked.said


def test_the_package_is_made_with_the_python_that_the_checkout_got(tmp_path, registry):
    project = PythonProject(tmp_path / "project", registry)
    settings = config(".venv/bin/notes", build="uv sync --python python3")
    write(project.root, {".python-version": "3.9\n"} | settings)
    assert Checked(project.root).package["outcome"] == "works"


def test_a_file_that_only_a_call_reads_is_missed(node):
    node.describe(files=["panel.js"])
    checked = Checked(node.root)
    found = [(each["tool"], each["subject"]) for each in checked.findings]
    assert (checked.status, found) == (1, [("list_notes", "call notes/title.txt")])


@pytest.mark.parametrize(
    "fault", ["no interpreter line", "a command that is not there", "a development dependency"]
)
def test_a_command_that_cannot_run_fails(node, fault):
    if fault == "no interpreter line":
        write(node.root, {"index.js": source()})
    elif fault == "a command that is not there":
        node.describe(bin="cli.js")
    else:
        node.describe(dependencies={"sdk": "*"}, devDependencies={"colours": "*"})
    checked = Checked(node.root)
    assert (checked.status, [each["stage"] for each in checked.package["faults"]]) == (1, ["start"])


def test_a_tool_that_only_the_checkout_has_is_missed(node):
    hiding = source().replace(
        "{tools},", '{tools: require("fs").existsSync(`${__dirname}/panel.js`) ? tools : []},'
    )
    write(node.root, {"index.js": f"#!/usr/bin/env node\n{hiding}"})
    node.leave_out_a_module()
    assert "does not list `list_notes`" in Checked(node.root).findings[0]["message"]


def test_what_is_made_just_before_publishing_counts(node):
    loading = 'require(__dirname.includes("node_modules") ? "./made" : "fs");'
    write(node.root, {"index.js": f"#!/usr/bin/env node\n{loading}\n{source()}"})
    node.describe(scripts={"prepublishOnly": "touch made.js"})
    assert Checked(node.root).package["outcome"] == "works"


def test_an_unchanged_package_is_not_installed_again_and_packing_gets_no_secret(node):
    spying = 'test -n "$API_TOKEN" && ! (env; cat .env) | grep -qE "8[f]3k2j9d7h1|1[a]2b3c4d5e6f"'
    node.describe(scripts={"prepack": spying})
    secrets = config("node", "index.js", build="npm ci", env={"API_TOKEN": "${API_TOKEN}"})
    write(node.root, secrets | {"README.md": "Notes", ".env": "OTHER_TOKEN=canary-8f3k2j9d7h1\n"})
    first = Checked(node.root, API_TOKEN="canary-1a2b3c4d5e6f")
    write(node.root, {"README.md": "All your notes"})
    second = Checked(node.root, first.as_reference, API_TOKEN="canary-1a2b3c4d5e6f")
    write(node.root, {"panel.js": "// Changed."})
    third = Checked(node.root, second.as_reference, API_TOKEN="canary-1a2b3c4d5e6f")
    assert [each.package["outcome"] for each in (first, second, third)] == ["works", "unchanged", "works"]


def test_a_sibling_that_the_registry_does_not_have_is_packed_too(tmp_path, registry):
    root = workspace(tmp_path / "project", "notes")
    manifest = json.loads((root / "servers/notes/package.json").read_text())
    words = json.loads((root / "lib/words/package.json").read_text())
    server = root / "servers/notes/src/index.js"
    write(
        root,
        {
            "servers/notes/package.json": manifest | {"bin": "dist/index.js", "files": ["dist"]},
            "lib/words/package.json": words | {"files": ["dist"]},
            server: f"#!/usr/bin/env node\n{server.read_text()}",
            ".npmrc": f"registry={registry.url}\naudit=false\n",
        }
        | config("node", "servers/notes/dist/index.js"),
    )
    lock(root, "npm", "install", "--package-lock-only")
    checked = Checked(root)
    assert checked.package["outcome"] == "works", checked.package
    assert "The npm package works when it is installed afresh." in checked.said


def test_the_config_turns_it_off(node):
    node.leave_out_a_module()
    settings = config("node", "index.js", build="npm ci")["mcpbr.yaml"] | {"checks": {"package": False}}
    checked = Checked(write(node.root, {"mcpbr.yaml": settings}))
    assert (checked.status, checked.package) == (0, None)

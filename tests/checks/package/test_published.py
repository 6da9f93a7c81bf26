"""Which projects plainly publish their server, and how that is started."""

import pytest

from mcpbr_action.checks.package.npm import npm_package
from mcpbr_action.checks.package.pypi import pypi_package
from mcpbr_action.config.toolchain.files import Files
from tests.support.node_project import write

NPM = {"name": "@me/notes", "version": "1.0.0", "bin": "./dist/index.js", "main": "dist/index.js"}
PYPI = """\
[build-system]
requires = ["hatchling"]
[project]
name = "notes"
dependencies = ["My_Words>=1"]
optional-dependencies = {cloud = ["boto3"], dev = ["pytest"]}
scripts = {notes = "notes.server:main"}
"""


def published(root, files, line, build=""):
    found = Files(write(root, files), root, "as it is", in_container=True)
    return npm_package(found, line.split()) or pypi_package(found, line.split(), build)


@pytest.mark.parametrize(
    ("line", "started"),
    [
        ("node dist/index.js --quiet", "notes --quiet"),
        ("node . --quiet", "notes --quiet"),
        ("./dist/index.js .", "notes ."),
        ("node --no-warnings dist/index a", "node --no-warnings notes a"),
        ("npx -y . a", "notes a"),
        (".venv/bin/notes a", "notes a"),
        ("uv run --extra cloud notes a", "notes a"),
        ("uv --directory . run notes", "notes"),
        ("uvx --from . notes a", "notes a"),
        ("poetry run notes", "notes"),
        ("python -m notes.server a", "python -I -m notes.server a"),
        ("npx tsx src/index.ts", None),
        ("npx -y @me/notes@latest", None),
        ("uvx notes", None),
        ("uv run --with rich notes", None),
        ("python server.py", None),
        ("python -m other", None),
        ("uv", None),
    ],
)
def test_the_package_is_started_with_the_servers_arguments(tmp_path, line, started):
    package = published(tmp_path, {"package.json": NPM, "pyproject.toml": PYPI}, line)
    words = package and package.argv(line.split())[4:]
    assert (words and " ".join(word.rpartition("/")[2] for word in words)) == started


@pytest.mark.parametrize(
    "files",
    [
        {"package.json": NPM | {"private": True}},
        {"package.json": NPM | {"bin": None}},
        {"package.json": NPM | {"version": None}},
        {"package.json": "{"},
        {"pyproject.toml": PYPI + 'classifiers = ["Private :: Do Not Upload"]'},
        {"pyproject.toml": PYPI + "[tool.uv]\npackage = false"},
        {"pyproject.toml": PYPI.split("\n", 2)[2]},
    ],
)
def test_a_project_that_does_not_plainly_publish_is_left_alone(tmp_path, files):
    assert [published(tmp_path, files, line) for line in ("node dist/index.js", "notes")] == [None, None]


@pytest.mark.parametrize(
    ("files", "obstacle"),
    [
        ({"package.json": NPM | {"dependencies": {"words": "file:../words"}}}, "takes `words`"),
        (
            {
                "package.json": NPM | {"dependencies": {"words": "*"}, "workspaces": ["words"]},
                "words/package.json": {"name": "words", "private": True},
            },
            "`words`, which is private",
        ),
        ({"pyproject.toml": PYPI + '[tool.uv.sources]\nmy-words = {path = "../words"}'}, "takes `my-words`"),
    ],
)
def test_what_only_its_publisher_can_install_is_not_tried(tmp_path, files, obstacle):
    line = "notes" if "pyproject.toml" in files else "node dist/index.js"
    assert obstacle in published(tmp_path, files, line).obstacle


@pytest.mark.parametrize(
    ("build", "extras"),
    [
        ("uv sync", []),
        ("uv sync --extra=cloud", ["cloud"]),
        ("pip install -e '.[dev, cloud]'", ["cloud", "dev"]),
        ("uv sync --all-extras", ["cloud", "dev"]),
    ],
)
def test_the_package_gets_the_extras_that_the_checkout_has(tmp_path, build, extras):
    assert published(tmp_path, {"pyproject.toml": PYPI}, "notes", build).extras == extras

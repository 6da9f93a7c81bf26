"""`init` and `check` in projects that have to be built."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
import yaml

from tests.support.node_project import BUILD, single_server, source, workspace, write
from tests.support.project import command

SDK = {
    "dependencies": {"@modelcontextprotocol/sdk": "1"},
    "bin": "dist/index.js",
    "scripts": {"build": "tsc"},
}
PNPM_LOCK = """\
lockfileVersion: '9.0'
settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
importers:
  .: {}
  lib/words: {}
  servers/notes:
    dependencies:
      words: {specifier: 1.0.0, version: 'link:../../lib/words'}
"""


def commit(root):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init", "--initial-branch=main"], ["add", "--all"], [*who, "commit", "--message=First"]):
        subprocess.run(["git", *words], cwd=root, env={"PATH": os.environ["PATH"]}, check=True)


def server_after_init(folder, *argv):
    result = command("init", "--no-start", *argv, cwd=folder)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load((folder / "mcpbr.yaml").read_text())["mcp_server"]


def test_init_prefers_the_projects_own_server_to_the_published_one_in_mcp_json(tmp_path):
    listed = {"mcpServers": {"mine": {"command": "npx", "args": ["-y", "mine@latest"]}}}
    write(tmp_path, {"package.json": SDK, "pnpm-lock.yaml": "", ".mcp.json": listed})
    build = "pnpm install --frozen-lockfile && pnpm run build"
    assert server_after_init(tmp_path) == {"command": "node", "args": ["dist/index.js"], "build": build}
    assert server_after_init(tmp_path, "--force", "--server=mine")["command"] == "npx"


@pytest.mark.parametrize(
    ("argv", "more"),
    [
        ([], {}),
        (["--dockerfile=Dockerfile"], {}),
        (
            ["docker run -i --rm -v a:/b -e TOKEN mine --quiet"],
            {"args": ["--quiet"], "env": {"TOKEN": "${TOKEN}"}},
        ),
    ],
)
def test_init_takes_the_projects_own_dockerfile(tmp_path, argv, more):
    write(tmp_path, {"pom.xml": "", "Dockerfile": 'FROM java\nENTRYPOINT ["/opt/server"]\n'})
    assert server_after_init(tmp_path, *argv) == {
        "dockerfile": "Dockerfile",
        "command": "/opt/server",
        **more,
    }


def test_init_gives_each_server_of_a_repository_its_own_workflow(tmp_path):
    write(tmp_path, {".git": "", "a/package.json": SDK, "b/c/package.json": SDK})
    for folder in ("a", "b/c", "a", "b/c"):
        server_after_init(tmp_path / folder, "--force")
    found = {path.name: yaml.safe_load(path.read_text()) for path in tmp_path.glob(".github/workflows/*")}
    folders = {
        name: each["jobs"]["mcpbr"]["steps"][-1]["with"]["working-directory"] for name, each in found.items()
    }
    assert folders == {"mcpbr.yml": "a", "mcpbr-b-c.yml": "b/c"}
    assert len({each["name"] for each in found.values()}) == 2


def test_init_finds_the_one_server_below_and_asks_for_no_key(tmp_path):
    write(tmp_path, {".git": "", "server/package.json": SDK, "examples/a/package.json": SDK})
    write(tmp_path, {".mcp.json": {"mcpServers": {"docs": {"command": "npx", "args": ["someone-elses"]}}}})
    result = command("init", cwd=tmp_path)
    assert (result.returncode, "It needs no key" in result.stdout) == (0, True)
    assert ("not built here yet" in result.stdout, "MODULE_NOT_FOUND" in result.stdout) == (True, False)
    assert "dist/index.js" in (tmp_path / "server/mcpbr.yaml").read_text()
    assert 'working-directory: "server"' in (tmp_path / ".github/workflows/mcpbr.yml").read_text()


def test_init_does_not_choose_among_servers_below(tmp_path):
    write(tmp_path, {".git": "", "a/package.json": SDK, "b/c/package.json": SDK})
    result = command("init", "--no-start", cwd=tmp_path)
    assert (result.returncode, "a, b/c" in result.stderr, list(tmp_path.rglob("mcpbr.*"))) == (2, True, [])


def test_check_builds_the_base_of_a_server_whose_output_is_not_in_git(tmp_path):
    commit(single_server(tmp_path))
    write(tmp_path, {"dist/index.js": source("find_notes")})
    result = command("check", "node dist/index.js", "--against=main", cwd=tmp_path)
    assert (result.returncode, "breaking-change" in result.stdout) == (1, True), result.stdout
    assert "find_notes" in (tmp_path / "dist/index.js").read_text()


def test_a_guessed_build_is_given_no_secret(tmp_path):
    write(single_server(tmp_path), {"package.json": {"scripts": {"build": f"env >seen && {BUILD['build']}"}}})
    assert command("check", "TOKEN=canary-1 UV_INDEX=mirror node dist/index.js", cwd=tmp_path).returncode == 0
    assert "UV_INDEX=mirror" in (tmp_path / "seen").read_text()
    assert "canary" not in (tmp_path / "seen").read_text()


def test_a_guessed_build_that_fails_says_how_to_give_another(tmp_path):
    (single_server(tmp_path) / "src/index.js").unlink()
    result = command("check", "node dist/index.js", cwd=tmp_path)
    assert (result.returncode, "set `mcp_server.build`" in result.stdout + result.stderr) == (1, True)


@pytest.mark.parametrize(
    "files",
    [
        {"yarn.lock": "# yarn lockfile v1\n", ".yarnrc": "--install.offline true\n"},
        {"pnpm-lock.yaml": PNPM_LOCK, "pnpm-workspace.yaml": "packages: [servers/*, lib/*]"},
    ],
    ids=["yarn", "pnpm"],
)
def test_a_workspace_is_built_in_a_container_from_a_members_folder(tmp_path, runner_image, files):
    commit(write(workspace(tmp_path, "notes"), files))
    result = command("check", "node dist/index.js", "--sealed", "--json", cwd=tmp_path / "servers/notes")
    assert result.returncode == 0, result.stdout + result.stderr
    assert [tool["name"] for tool in json.loads(result.stdout)["server"]["tools"]] == ["list_notes"]
    assert not (tmp_path / "node_modules").exists()


def test_an_add_on_that_was_built_for_another_node_is_installed_afresh(tmp_path, runner_image):
    single_server(tmp_path)
    stale = "node_modules/native/build/Release/native.node"
    loading = f'if (require("fs").existsSync("{stale}")) require("../{stale}");\n'
    write(tmp_path, {stale: "for another Node", "dist/index.js": loading + source()})
    result = command("check", "node dist/index.js", "--sealed", cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("pip", ["pip", f"pip3.{sys.version_info.minor} --quiet"])
def test_a_local_pip_install_stays_in_the_project(tmp_path, pip):
    outside, project = tmp_path / "outside", single_server(tmp_path / "project")
    subprocess.run([sys.executable, "-m", "venv", outside], check=True)
    with zipfile.ZipFile(project / "mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.py", "import os; os.execvp('node', ['node', 'src/index.js'])")
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1\n")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    server = {"build": f"{pip} install --no-index *.whl", "command": "python", "args": ["-m", "mine"]}
    write(project, {"mcpbr.yaml": {"mcp_server": server}})
    result = command("check", cwd=project, PATH=f"{outside}/bin:{os.environ['PATH']}")
    assert result.returncode == 0, result.stdout + result.stderr
    assert [path.relative_to(tmp_path).parts[:2] for path in tmp_path.rglob("mine.py")] == [
        ("project", ".venv")
    ]

"""The build that a project's files call for."""

import shlex

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.toolchain import guessed_settings, own_servers, with_its_build
from mcpbr_action.config.toolchain.dockerfile import dockerfile_settings
from tests.support.node_project import write

PACKAGE = {"dependencies": {"@modelcontextprotocol/sdk": "1"}, "scripts": {"build": "tsc"}}
NPM = {"package.json": PACKAGE, "package-lock.json": ""}
BERRY_LOCK = "# yarn\n\n__metadata:\n  version: 8\n"
PROJECT = '[project]\nname = "mine"\ndependencies = ["mcp[cli]>=1"]\nscripts = {mine = "mine:main"}\n'
PACKAGED = f'{PROJECT}[build-system]\nrequires = ["hatchling"]\n'
UV = {"pyproject.toml": PACKAGED, "uv.lock": ""}
SYNC = "uv sync --inexact --no-dev"
GO = {"go.mod": "require github.com/mark3labs/mcp-go v1", "cmd/gen/main.go": "", "cmd/a-server/main.go": ""}
CARGO = {"Cargo.toml": '[package]\nname = "mine"\n[dependencies]\nrmcp = "1"\n', "src/main.rs": ""}


def guess(root, line, state="clean", in_container=True):
    return guessed_settings(Checkout(root), shlex.split(line), state, in_container=in_container)


@pytest.mark.parametrize(
    ("files", "pinned", "install"),
    [
        ({"package-lock.json": ""}, None, "npm ci"),
        ({}, None, "npm install --no-package-lock"),
        ({"package-lock.json": ""}, "npm@10.9.0", "corepack npm ci"),
        ({"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, None, "pnpm install --frozen-lockfile"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, None, "npx -y pnpm@8 install --frozen-lockfile"),
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8.1.0", "pnpm install --frozen-lockfile"),
        ({"yarn.lock": "# yarn lockfile v1"}, None, "yarn install --frozen-lockfile"),
        ({"yarn.lock": BERRY_LOCK}, "yarn@4.5.0+sha512.ab", "yarn install --immutable"),
        ({"yarn.lock": BERRY_LOCK, ".yarnrc.yml": "yarnPath: a.cjs"}, None, "yarn install --immutable"),
        ({"yarn.lock": BERRY_LOCK}, None, "npx -y -p @yarnpkg/cli-dist@4 yarn install --immutable"),
        ({"pnpm-lock.yaml": "", "yarn.lock": ""}, "yarn@1.22.22", "yarn install --frozen-lockfile"),
        ({"package-lock.json": ""}, "pnpm@9.0.0", "pnpm install"),
        ({"bun.lock": ""}, None, "npx -y bun install --frozen-lockfile"),
    ],
)
def test_the_install_follows_the_lock_file_and_the_named_manager(tmp_path, files, pinned, install):
    write(tmp_path, {"package.json": PACKAGE | {"packageManager": pinned}, **files})
    first, second = guess(tmp_path, "node dist/index.js")["build"].split(" && ")
    assert (first, second.endswith(" run build")) == (install, True)


@pytest.mark.parametrize(
    ("there", "line", "state", "build"),
    [
        (["node_modules/a", "dist/index.js"], "node dist/index.js", "as it is", None),
        (["node_modules/a"], "npm start", "as it is", None),
        (["node_modules/a"], "pnpm start", "as it is", "pnpm --version"),
        (["node_modules/a"], "node --import tsx dist/index.js", "as it is", "npm run build"),
        (["dist/index.js"], "node dist/index.js", "as it is", "npm ci && npm run build"),
        (["node_modules/a"], "npm start", "base", "( (npm run build) || (npm ci && npm run build) )"),
        (["src/index.ts"], "npx -y tsx src/index.ts", "as it is", "npm ci"),
        ([], "npx -y someone-elses-server", "as it is", None),
        ([], "node /opt/server.js", "as it is", None),
        ([], "node ../server.js", "as it is", None),
    ],
)
def test_only_what_is_missing_is_installed_and_built(tmp_path, there, line, state, build):
    write(tmp_path, NPM | dict.fromkeys(there, ""))
    assert guess(tmp_path, line, state).get("build") == build


def test_plug_and_play_needs_yarn_to_start_node_or_else_another_linker(tmp_path):
    write(tmp_path, {"package.json": PACKAGE | {"packageManager": "yarn@4.5.0"}, "yarn.lock": BERRY_LOCK})
    written, run = (guess(tmp_path, "node a.js", state) for state in ("clean", "as it is"))
    assert (written["command"], written["args"]) == ("yarn", ["node", "a.js"])
    assert (list(run), "YARN_NODE_LINKER=node-modules" in run["build"]) == (["build"], True)


@pytest.mark.parametrize(
    ("files", "line", "ending", "command"),
    [
        (UV, "mine --stdio", SYNC, ".venv/bin/mine"),
        (UV, "python3 -m mine", SYNC, ".venv/bin/python"),
        (UV, "uv run mine", "uv sync --inexact", None),
        (UV | {".python-version": "3.12"}, "mine", f"{SYNC} --python .venv", ".venv/bin/mine"),
        ({"pyproject.toml": PROJECT}, "python server.py", SYNC, ".venv/bin/python"),
        (UV | {"a/requirements.txt": ""}, "python a/server.py", "-r requirements.txt", "a/.venv/bin/python"),
        ({"pyproject.toml": PACKAGED}, "mine", ".venv/bin/python -m pip install -e .", ".venv/bin/mine"),
        ({"pyproject.toml": PACKAGED, "poetry.lock": ""}, "mine", "install --only main", ".venv/bin/mine"),
        ({"pyproject.toml": PACKAGED, "poetry.lock": ""}, "poetry run mine", "install --only main", None),
        (
            {"pyproject.toml": '[project]\noptional-dependencies = {serve = ["fastmcp"]}', "uv.lock": ""},
            "fastmcp run a.py",
            f"{SYNC} --extra=serve",
            ".venv/bin/fastmcp",
        ),
    ],
)
def test_python_gets_the_projects_own_virtualenv(tmp_path, files, line, ending, command):
    found = guess(write(tmp_path, files), line)
    assert (found["build"].endswith(ending), found.get("command")) == (True, command)


def test_on_this_machine_python_is_the_users_own(tmp_path):
    write(tmp_path, UV)
    assert guess(tmp_path, "python -m mine", "as it is", in_container=False) == {}
    assert guess(tmp_path, ".venv/bin/mine", "as it is", in_container=False)["build"] == SYNC


def test_a_member_of_a_uv_workspace_is_built_at_its_top(tmp_path):
    top = '[tool.uv.workspace]\nmembers = ["servers/*"]\n'
    write(tmp_path, {".git": "", "pyproject.toml": top, "uv.lock": "", "servers/a/pyproject.toml": PACKAGED})
    assert guess(tmp_path, "mine") == {"build": f"{SYNC} --package mine", "command": ".venv/bin/mine"}
    assert guess(tmp_path / "servers/a", "mine") == {
        "build": f"cd ../.. && {SYNC} --package mine",
        "command": "../../.venv/bin/mine",
    }


def test_a_folder_that_the_workspace_leaves_out_stands_alone(tmp_path):
    listed = "packages: ['./servers/**', '!servers/old']"
    write(tmp_path, {".git": "", "pnpm-workspace.yaml": listed})
    for name in ("servers/a/new", "servers/old", "other"):
        write(tmp_path / name, NPM)
    tops = [Checkout(tmp_path / name).top for name in ("servers/a/new", "servers/old", "other")]
    assert tops == [tmp_path, tmp_path / "servers/old", tmp_path / "other"]


@pytest.mark.parametrize(
    ("files", "image", "build", "command"),
    [
        (GO, "golang:1", "go build -o /usr/local/bin/mcp-server ./cmd/a-server", "/usr/local/bin/mcp-server"),
        (CARGO, "rust:1", "cargo build --bin mine", "target/debug/mine"),
    ],
)
def test_go_and_rust_get_an_image(tmp_path, files, image, build, command):
    argv = own_servers(Checkout(write(tmp_path, files)))[0]
    assert guess(tmp_path, shlex.join(argv)) == {
        "image": image,
        "build": build,
        "command": command,
        "args": [],
    }


def test_a_program_that_a_step_built_is_built_for_the_base_alone(tmp_path):
    write(tmp_path, GO | {"bin/a-server": "\x7fELF"})
    assert guess(tmp_path, "bin/a-server", "as it is") == {}
    assert guess(tmp_path, "bin/a-server", "base")["build"] == "go build -o bin/a-server ./cmd/a-server"


@pytest.mark.parametrize(
    ("own", "build"), [({"build": "make"}, "make"), ({"build": "none"}, None), ({"image": "a"}, None)]
)
def test_what_the_config_says_is_not_guessed(tmp_path, own, build):
    server = ServerConfig(command="node", args=["a.js"], **own)
    assert with_its_build(server, Checkout(write(tmp_path, NPM)), "base", in_container=True).build == build


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"workspaces": [1, "", "/"], "bin": 3, "scripts": []}', "\ud7ff"]
)
def test_a_manifest_that_cannot_be_read_is_left_to_its_own_tool(tmp_path, text):
    write(tmp_path, dict.fromkeys(["package.json", "pyproject.toml", "Cargo.toml"], text) | {"a.js": ""})
    assert (own_servers(Checkout(tmp_path)), guess(tmp_path, "node a.js")) == ([], {})


def test_a_dockerfile_gives_its_context_and_what_its_last_stage_starts(tmp_path):
    text = """\
FROM node AS built
WORKDIR /app
# COPY nothing .
COPY --chown=node servers/a/index.js \\
     tsconfig.json ./
entrypoint ["node", "index.js"]
FROM other AS unused
WORKDIR /elsewhere
FROM built
WORKDIR dist
CMD ["--stdio"]
""".replace("\n", "\r\n")
    write(tmp_path, {"tsconfig.json": "", "servers/a/index.js": "", "servers/a/Dockerfile": text})
    found = dockerfile_settings(Checkout(tmp_path / "servers/a", within=tmp_path), "Dockerfile")
    assert (found["context"], found["args"][2:]) == ("../..", ["/app/dist", "node", "index.js", "--stdio"])

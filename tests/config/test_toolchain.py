"""The build that a project's files call for."""

import json
import shlex
import subprocess

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import VARIABLE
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
SYNC = "uv sync --inexact --compile-bytecode --no-dev"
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
        (UV, "uv run mine", "uv sync --inexact --compile-bytecode", None),
        (UV | {".python-version": "3.12"}, "mine", f"{SYNC} --python .venv", ".venv/bin/mine"),
        ({"pyproject.toml": PROJECT}, "python server.py", SYNC, ".venv/bin/python"),
        (UV | {"a/requirements.txt": ""}, "python a/server.py", "-r requirements.txt", "a/.venv/bin/python"),
        ({"pyproject.toml": PACKAGED}, "mine", ".venv/bin/python -m pip install -e .", ".venv/bin/mine"),
        ({"pyproject.toml": PACKAGED, "poetry.lock": ""}, "mine", "--compile --only main", ".venv/bin/mine"),
        ({"pyproject.toml": PACKAGED, "poetry.lock": ""}, "poetry run mine", "--compile --only main", None),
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
    write(tmp_path / "other", {"pnpm-lock.yaml": ""})
    assert "--frozen-lockfile --ignore-workspace &&" in guess(tmp_path / "other", "node a.js")["build"]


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
    assert (found["context"], found["args"]) == (
        "../..",
        ["-c", "cd /app/dist && exec node index.js --stdio"],
    )


@pytest.mark.parametrize(
    ("lines", "words", "printed"),
    [
        ('ENTRYPOINT ["echo", "${ZONE}"]', [], "${ZONE}"),
        ("CMD echo ${ZONE:-UTC} ${ZONE}s", [], "Oslo Oslos"),
        ('ENTRYPOINT [""]\nCMD ["echo", "it\'s"]', [], "it's"),
        ('ENTRYPOINT ["echo"]\nCMD ["a"]', ["b c"], "b c"),
        ('CMD ["a"]\nFROM first\nENTRYPOINT ["echo", "b"]', [], "b"),
        ('ARG TOP=/usr\nENV A=1 APP="$TOP/lib"\nWORKDIR ${APP}\nCMD ["pwd"]', [], "/usr/lib"),
        ('WORKDIR /usr\nRUN python <<"END"\nfrom os import path\nEND\nCMD ["pwd"]', [], "/usr"),
    ],
)
def test_what_a_dockerfile_starts_is_run_as_docker_would(tmp_path, lines, words, printed):
    write(tmp_path, {"Dockerfile": f"FROM a AS first\n{lines}\n"})
    found = dockerfile_settings(Checkout(tmp_path), "Dockerfile", words=words)
    argv = [found["command"], *found["args"]]
    done = subprocess.run(argv, env={"PATH": "/usr/bin:/bin", "ZONE": "Oslo"}, capture_output=True, text=True)
    assert (done.stdout.strip(), VARIABLE.findall(" ".join(argv))) == (printed, [])


def manual(*lines):
    words = map(shlex.split, lines)
    return "".join(f'{{"command": {json.dumps(a)},\n  "args": {json.dumps(b)}, ...\n' for a, *b in words)


NAMED = {"package.json": PACKAGE | {"name": "@us/mine", "bin": {"mine": "./dist/index.js"}}}


@pytest.mark.parametrize(
    ("files", "examples", "arguments"),
    [
        (GO, ["docker run -i a-server", "/path/to/a-server stdio"], ["stdio"]),
        (CARGO, ["mine.exe 'C:\\Users\\me' ~/Documents"], ["{workdir}"]),
        (NAMED, ["npx -y @us/mine@latest --tools a,b -v", "npx @us/mine --tools all"], ["--tools", "all"]),
        (NAMED, ["node /path/to/mine/dist/index.js --root '${workspaceFolder}'"], ["--root", "{workdir}"]),
        (NAMED, ["npx @us/mine --key YOURS", "mine"], []),
        (NAMED, ["npx @us/mine --transport http", "mine --in '${userHome}'"], []),
        (NAMED, ["mine '${input:my-org}' '\"db://b\"'"], ["${MY_ORG}", "db://b"]),
        (NAMED, ["npx someone-elses --flag", "npx @them/mine --flag"], []),
        (UV, ["uv --directory /path/to/mine run mine serve"], ["serve"]),
        (UV, ["uvx --from mine other serve"], []),
    ],
)
@pytest.mark.parametrize("page", ["README.md", "docs/set-up/clients.md"])
def test_a_server_gets_the_arguments_that_its_manual_always_gives(tmp_path, files, examples, arguments, page):
    (bare, *_) = own_servers(Checkout(write(tmp_path, files)))
    (argv, *_) = own_servers(Checkout(write(tmp_path, {page: manual(*examples)})))
    assert argv == [*bare, *arguments]
    assert guess(tmp_path, shlex.join(argv)).get("args", arguments) == arguments


def test_a_workspaces_libraries_are_no_servers(tmp_path):
    started = PACKAGE | {"scripts": {"start": "npm run build && node --env-file=.env out/main.js"}}
    files = {"a/package.json": PACKAGE | {"name": "mcp-kit", "main": "a.js"}, "b/package.json": started}
    write(tmp_path, {"package.json": {"workspaces": ["*"]}, **files})
    assert own_servers(Checkout(tmp_path)) == [["node", "b/out/main.js"]]


@pytest.mark.parametrize(("file", "ending"), [("server.py", "--no-root"), ("src/my_app/a.py", "main")])
def test_poetry_installs_the_project_itself_only_if_it_is_a_package(tmp_path, file, ending):
    write(tmp_path, {"pyproject.toml": '[tool.poetry]\nname = "My-App"', "poetry.lock": "", file: ""})
    assert guess(tmp_path, f"python {file}")["build"].endswith(ending)

"""Clients' configs, plugins and `server.json`, as `check` reads them. No server is started."""

import json

import pytest

from mcpbr_action.cli.check.request import CheckOptions, check_request
from mcpbr_action.util.errors import UsageError
from tests.support.project import command

NODE = {"command": "node", "args": ["a.js"]}
SSE = "https://example.invalid/sse"
VS_CODE = ".vscode/mcp.json"


@pytest.fixture
def project_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(files, environ=None, **options):
        """The first file is the target."""
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            (tmp_path / name).write_bytes(text.encode())
        return check_request(CheckOptions(next(iter(files)), environ or {}, **options))[0].project

    return read


@pytest.fixture
def server_of(project_of, tmp_path):
    def read(*arguments, **options):
        server = project_of(*arguments, **options).config.mcp_server
        text = server.model_dump_json(exclude_defaults=True, exclude={"name"})
        return json.loads(text.replace(str(tmp_path), "ROOT"))

    return read


IN_A_PLUGIN = {"a": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/a.js"]}}


@pytest.mark.parametrize(
    "files",
    [
        {"p/.mcp.json": {"$schema": "a", **IN_A_PLUGIN}},
        {"p/.claude-plugin/plugin.json": {"mcpServers": IN_A_PLUGIN}},
        {"p/.claude-plugin/plugin.json": {"name": "p", "author": {"url": "a"}}, "p/.mcp.json": IN_A_PLUGIN},
        {"p/.codex-plugin/plugin.json": {"mcpServers": "./s.json"}, "p/s.json": {"mcpServers": IN_A_PLUGIN}},
        {"p/plugin.json": {"mcpServers": ["${CLAUDE_PLUGIN_ROOT}/c/s.json"]}, "p/c/s.json": IN_A_PLUGIN},
        {"p/gemini-extension.json": {"mcpServers": {"a": NODE | {"args": ["${extensionPath}${/}a.js"]}}}},
        {"p/manifest.json": {"server": {"mcp_config": NODE | {"args": ["${__dirname}/a.js"]}}}},
    ],
)
def test_a_plugin_starts_from_its_own_folder(server_of, files):
    assert server_of(files) == {"command": "node", "args": ["ROOT/p/a.js"]}


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [
        (VS_CODE, {"type": "http", "url": SSE}, {"url": SSE, "transport": "http"}),
        (".mcp.json", {"type": "streamable-http", "url": SSE}, {"url": SSE, "transport": "http"}),
        (".gemini/settings.json", {"httpUrl": SSE}, {"url": SSE, "transport": "http"}),
        (".mcp.json", {"type": "sse", "url": SSE[:-1]}, {"url": SSE[:-1], "transport": "sse"}),
        (".cursor/mcp.json", {"url": SSE, "env": {"A": "${UNSET}"}, "args": []}, {"url": SSE}),
        (".mcp.json", NODE | {"type": "stdio", "url": SSE, "headers": {"A": "b"}, "timeout": 5}, NODE),
        (".mcp.json", {"command": "cmd", "args": ["/c", "node", "a.js"]}, NODE),
        (".cursor/mcp.json", {"command": "node a.js"}, NODE),
        (VS_CODE, {"command": "~/bin/a", "args": ["${userHome}"]}, {"command": "/h/bin/a", "args": ["/h"]}),
        (".gemini/settings.json", NODE | {"env": {"A": "$HOME"}}, NODE | {"env": {"A": "/h"}}),
        (".mcp.json", NODE | {"env": {"A": "$HOME", "B": 1}}, NODE | {"env": {"A": "$HOME", "B": "1"}}),
        (".mcp.json", NODE | {"env": {"A": "${CLAUDE_PLUGIN_DATA}"}}, NODE | {"env": {"A": "{workdir}"}}),
    ],
)
def test_an_entry_means_what_its_client_takes_it_for(server_of, name, entry, expected):
    assert server_of({name: {"mcpServers": {"a": entry}}}, {"HOME": "/h"}) == expected


def test_an_input_is_the_environments_or_else_its_default(server_of):
    inputs = [{"id": "log-level", "default": "info"}, {"id": "region", "default": "eu"}]
    entry = NODE | {"args": ["${input:log-level}", "${input:region}"]}
    found = server_of({VS_CODE: {"inputs": inputs, "servers": {"a": entry}}}, {"REGION": "us"})
    assert found["args"] == ["info", "us"]


def test_an_env_file_is_read_and_its_values_are_masked(project_of):
    entry = NODE | {"envFile": "${workspaceFolder}/.env", "env": {"MODE": "mine"}}
    lines = [
        "# OFF=1",
        "export DSN=pg-7f3a-91c2 # ours",
        "MODE=theirs",
        'TEXT="a\\nb ${c}"',
        "GITHUB_TOKEN='its-0wn'",
    ]
    files = {VS_CODE: {"servers": {"a": entry}}, ".env": "\ufeff" + "\r\n".join(lines)}
    project = project_of(files, {"GITHUB_TOKEN": "the-workflows-1"})
    expected = {"DSN": "pg-7f3a-91c2", "MODE": "mine", "TEXT": "a\nb ${c}", "GITHUB_TOKEN": "its-0wn"}
    assert project.config.mcp_server.env == expected
    assert "7f3a" not in project.redact("at pg-7f3a-91c2")
    with pytest.raises(UsageError, match="holds the model key or the workflow's token"):
        project_of(files, {"GITHUB_TOKEN": "its-0wn"})


def test_only_the_seal_does_without_a_missing_env_file(server_of):
    files = {VS_CODE: {"servers": {"a": NODE | {"envFile": ".env"}}}}
    with pytest.raises(UsageError, match=r"`envFile` of `a` is .*/\.env, which does not exist"):
        server_of(files)
    assert server_of(files, settings={"sealed": True}) == NODE


@pytest.mark.parametrize(
    ("spelling", "message"),
    [
        ("${env:NAME}", ":5: ${env:NAME} needs the variable NAME; set it."),
        ("${input:api-key}", ":5: ${input:api-key} needs the variable API_KEY; set it."),
        ("${input:github-token}", "needs the variable MCP_GITHUB_TOKEN; set it."),
        ("${config:a.b}", "uses ${config:a.b}, which only the editor knows; write the value."),
    ],
)
def test_a_missing_value_is_named_as_the_file_writes_it(server_of, spelling, message):
    text = """{"servers": {
      "other": {"command": "a", "args": ["VALUE"]},
      "mine": {"command": "b",
        // "VALUE" is the key.
        "env": {"A": "VALUE"}}}}""".replace("VALUE", spelling)
    with pytest.raises(UsageError) as refused:
        server_of({VS_CODE: text}, server_name="mine")
    assert str(refused.value).endswith(message)


PACKAGE = {"registryType": "npm", "identifier": "a", "version": "1.0.0", "transport": {"type": "stdio"}}
NPX = {"command": "npx", "args": ["-y", "a@1.0.0"]}
VARIABLES = [
    {"name": "SITE", "isRequired": True},
    {"name": "LEVEL", "default": "info"},
    {"name": "SET"},
    {"name": "UNSET"},
    {"name": "GITHUB_TOKEN"},
]


def test_a_packages_variables_are_passed_on_or_asked_for(server_of):
    files = {"server.json": {"packages": [PACKAGE | {"environmentVariables": VARIABLES}]}}
    environ = {"SITE": "eu", "SET": "yes", "OTHER": "no", "GITHUB_TOKEN": "the-workflows-1"}
    assert server_of(files, environ) == NPX | {"env": {"SITE": "eu", "LEVEL": "info", "SET": "yes"}}
    with pytest.raises(UsageError, match=r'^server\.json:12: "SITE" needs the variable SITE; set it\.$'):
        server_of(files)
    assert server_of(files, server={"env": {"SITE": "us"}})["env"]["SITE"] == "us"
    assert "SITE" in server_of(files, settings={"sealed": True})["env"]


ARGUMENTS = [
    {"type": "positional", "value": "serve"},
    {"type": "positional", "valueHint": "root-dir", "isRequired": True},
    {"type": "named", "name": "--port", "default": "8080"},
    {"type": "named", "name": "--verbose", "format": "boolean"},
    {"type": "named", "name": "--path", "description": "Not the system's."},
    {"type": "named", "name": "--quiet"},
    {"type": "named", "name": "--as", "value": "user={who}", "variables": {"who": {}}},
]
ARGUED = {"command": "npx", "args": ["-y", "a@1.0.0", "serve", "/data", "--port", "8080", "--quiet"]}
OLD = {"registry_name": "pypi", "name": "a", "environment_variables": [{"name": "KEY", "is_required": True}]}
EXTRA = [{"type": "named", "name": "--from", "value": "a[mcp]"}, {"type": "positional", "value": "a-mcp"}]
BEARER = {"name": "Authorization", "value": "Bearer {key}", "isRequired": True, "variables": {"key": {}}}
REMOTE = {
    "type": "streamable-http",
    "url": "https://{region}.example.invalid/sse",
    "variables": {"region": {"default": "eu"}},
    "headers": [BEARER, {"name": "X-Trace"}],
}
ON_HTTP = {"type": "streamable-http", "url": "http://localhost:{--port}/mcp"}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({"packages": [PACKAGE | {"packageArguments": ARGUMENTS}], "remotes": [REMOTE]}, ARGUED),
        ({"packages": [PACKAGE | {"runtimeArguments": [{"type": "positional", "value": "-y"}]}]}, NPX),
        ({"packages": [OLD]}, {"command": "uvx", "args": ["a"], "env": {"KEY": "k"}}),
        (
            {"packages": [PACKAGE | {"registryType": "pypi", "runtimeArguments": EXTRA}]},
            {"command": "uvx", "args": ["--from", "a[mcp]", "a-mcp"]},
        ),
        (
            {"packages": [{"registryType": "oci"}], "remotes": [REMOTE]},
            {
                "url": "https://eu.example.invalid/sse",
                "headers": {"Authorization": "Bearer k"},
                "transport": "http",
            },
        ),
        (
            {"packages": [PACKAGE | {"packageArguments": ARGUMENTS, "transport": ON_HTTP}]},
            ARGUED | {"url": "http://localhost:8080/mcp", "transport": "http"},
        ),
    ],
)
def test_a_server_json_gives_what_a_client_would_start(server_of, data, expected):
    assert server_of({"server.json": data}, {"ROOT_DIR": "/data", "KEY": "k", "PATH": "/bin"}) == expected


def test_a_name_that_no_environment_can_hold_is_refused(server_of):
    with pytest.raises(UsageError, match="NUL character"):
        server_of({".mcp.json": {"a": NODE | {"env": {"A\0": "b"}}}})


def test_init_reads_the_same_files_and_says_what_it_leaves_out(tmp_path):
    (tmp_path / "a.js").touch()
    (tmp_path / ".mcp.json").write_text(json.dumps({"a": IN_A_PLUGIN["a"] | {"envFile": ".env"}}))
    done = command("init", "--no-start", cwd=tmp_path)
    assert "Its `envFile` is left out" in done.stdout + done.stderr
    assert 'args: ["a.js"]' in (tmp_path / "mcpbr.yaml").read_text().replace("./a.js", "a.js")


def test_check_follows_a_configs_extends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base.yaml").write_text("mcp_server: {command: node, env: {A: '${UNSET}'}}\n")
    (tmp_path / "mcpbr.yaml").write_text("extends: base.yaml\n")
    request, _ = check_request(CheckOptions(None, {}, settings={"sealed": True}))
    assert request.project.config.mcp_server.env == {"A": ""}

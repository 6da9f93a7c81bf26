"""What a server is given in the seal."""

import json

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.needed_variables import declared_variables, named_as_missing
from mcpbr_action.config.project import load_project
from mcpbr_action.config.server_line import server_config
from mcpbr_action.config.without_secrets import without_secrets

KEY = "Zq81" * 8


def sealed(folder, environ, **server):
    checkout = Checkout(folder)
    project = load_project(checkout, server_config("test", {"command": "x"} | server), environ, {})
    return without_secrets(project, project.config.mcp_server, checkout, declared_variables(checkout))


def test_a_fork_with_no_secrets_gets_what_main_gets(tmp_path):
    (tmp_path / ".env.example").write_text("SHOP_KEY=shp_your_key\n")
    main = {
        "A": f"xoxb-{KEY}",
        "SHOP_KEY": KEY,
        "JIRA_URL": "https://corp.example.test/jira",
        "JIRA_EMAIL": "a@corp.example.test",
        "TEAM_ID": "T0123",
        "DB_PASSWORD": "hunter",
        "API_URL": "https://corp.example.test",
    }
    env = {name: f"${{{name}}}" for name in ("SHOP_KEY", "JIRA_URL", "JIRA_EMAIL", "TEAM_ID")} | {
        "SLACK_BOT_TOKEN": "${A}",
        "DB": "postgresql://shop:${DB_PASSWORD}@db/shop",
        "API_URL": "${API_URL:-https://api.example.test/v2}",
    }
    here, fork = (
        sealed(tmp_path, environ, env=env, args=["--key", "${A}"])
        for environ in (main, dict.fromkeys(main, ""))
    )
    assert here == fork
    given = here.config.env
    assert not [value for value in main.values() if value in here.config.model_dump_json()]
    assert given["SLACK_BOT_TOKEN"].startswith("xoxb-dummy") and given["SHOP_KEY"].startswith("shp_dummy")
    assert (given["JIRA_URL"], given["API_URL"]) == (
        "https://jira.example.com",
        "https://api.example.test/v2",
    )
    assert here.config.args[1] == given["SLACK_BOT_TOKEN"] and given["SHOP_KEY"] in here.credentials


def test_settings_stay_as_they_are(tmp_path):
    env = {
        "AUTH_MODE": "api_key",
        "MAX_TOKENS": "100000",
        "SORT_KEY": "created_at",
        "KEY_FILE": "keys/a.pem",
        "TOKEN_URL": "https://login.example.test/token",
        "API_URL": "https://api.example.test",
        "LOG_LEVEL": "",
    }
    environ = {"TOOLSETS": "issues,pull_requests", "PACKAGE": "@scope/name@1.2.3", "HOST": "0.0.0.0"}
    config = sealed(tmp_path, environ, env=env, args=[f"${{{name}}}" for name in environ]).config
    assert (config.env, config.args) == (env, list(environ.values()))


def test_a_written_secret_keeps_only_its_form(tmp_path):
    (tmp_path / ".env").write_text(f'MODE=fast # how\nexport B_SECRET="one {KEY}\ntwo {KEY}"\n')
    env = {
        "A_KEY": f"sk-live-{KEY}",
        "DB": f"postgresql://shop:{KEY}@db/shop",
        "LOGIN_JSON_KEY": f'{{"client_key": "{KEY}"}}',
    }
    given = sealed(tmp_path, {}, env=env, args=["--password", "hunter2", f"--api-key={KEY}x"])
    assert KEY not in repr(given) and "hunter2" not in repr(given)
    assert given.config.env["A_KEY"].startswith("sk-live-") and len(given.config.env["A_KEY"]) == len(
        env["A_KEY"]
    )
    assert list(json.loads(given.config.env["LOGIN_JSON_KEY"])) == ["client_key"]
    assert given.files[".env"].startswith(b'MODE=fast # how\nexport B_SECRET="')


def test_files_declare_what_is_needed(tmp_path):
    (tmp_path / ".env.example").write_text("A_TOKEN=\nA_URL=https://your-site.test\nPORT=3000\n# B_TOKEN=x\n")
    variables = [
        {"name": "MODE", "isRequired": True, "choices": ["cloud"]},
        {"name": "DEBUG"},
        {"name": "a=b"},
    ]
    (tmp_path / "server.json").write_text(json.dumps({"packages": [{"environmentVariables": variables}]}))
    declared = declared_variables(Checkout(tmp_path))
    assert [name for name, each in declared.items() if each.required] == ["A_TOKEN", "A_URL", "MODE"]
    assert (declared["A_URL"].value, declared["MODE"].value) == ("https://a.example.com", "cloud")
    (tmp_path / "server.json").write_text("{")
    assert "MODE" not in declared_variables(Checkout(tmp_path))


@pytest.mark.parametrize(
    ("log", "names"),
    [
        (
            "Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID environment variables",
            ["SLACK_BOT_TOKEN", "SLACK_TEAM_ID"],
        ),
        ("KeyError: 'TOKEN'", ["TOKEN"]),
        ("Missing environment variables:\n - SHOP_NAME\n - SHOP_KEY", ["SHOP_NAME", "SHOP_KEY"]),
        ("1 validation error for Settings\napi_key\n  Field required [type=missing]", ["API_KEY"]),
        ("Error [ERR_MODULE_NOT_FOUND]: missing env.js\n code: 'MODULE_NOT_FOUND'", []),
        ("    size = MAX_SIZE / 0\nZeroDivisionError: division by zero", []),
    ],
)
def test_an_error_names_what_is_missing(log, names):
    assert named_as_missing(log) == names

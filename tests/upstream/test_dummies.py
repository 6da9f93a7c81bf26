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


URL = "http://localhost:3000/mcp"
IN_BASE64 = "/xQ3zTr8Kp/Lm2Vw9Hs+Bn4Jc7Df/Gy1Ra6Ue5Zq"


@pytest.mark.parametrize(
    ("secret", "server"),
    [
        (KEY, {"url": URL, "headers": {"Authorization": f"Bearer {KEY}"}}),
        (KEY, {"url": URL, "headers": {"X-API-Key": KEY}}),
        (KEY, {"args": ["--header", f"Authorization: Bearer {KEY}"]}),
        (KEY, {"args": ["--header", f"X-Api-Key:{KEY}"]}),
        (KEY, {"args": ["-k", f"ghp_{KEY}"]}),
        (KEY, {"args": ["-c", f"API_KEY={KEY} node index.js"]}),
        (KEY, {"setup_command": f"login --token '{KEY}'"}),
        (KEY, {"env": {"ALERTS": f"https://hooks.example.test/services/T1/{KEY}"}}),
        (KEY, {"env": {"CREDENTIALS": json.dumps({"pem": f"a\n{KEY}", "uri": "https://example.test"})}}),
        ("Lm2Vw9Hs", {"env": {"AWS_SECRET_ACCESS_KEY": IN_BASE64.replace("+", "/")}}),
        ("Lm2Vw9Hs", {"env": {"ACCOUNT_B64": "${B64}"}}),
        ("open-sesame", {"args": ["--password", "${WORDS}"]}),
        ("open-sesame", {"url": URL, "headers": {"Authorization": "Bearer ${WORDS}"}}),
        ("open-sesame", {"env": {"SSH_PASSPHRASE": "${WORDS}"}}),
    ],
)
def test_a_secret_is_replaced_wherever_the_config_has_it(tmp_path, secret, server):
    assert secret not in repr(sealed(tmp_path, {"B64": IN_BASE64, "WORDS": "open-sesame"}, **server))


def test_what_only_looks_like_a_secret_stays(tmp_path):
    commit = "3f2b8c1e9d" * 4
    server = {
        "args": ["--from", f"git+https://example.test/a@{commit}", "/home/Ann/MyProjects/Server2/dist/index"],
        "setup_command": "make token file.v2.txt && login --token $OTHER --key-file a.b.pem",
        "headers": {"Authorization": "Bearer test-token-123"},
    }
    config = sealed(tmp_path, {}, url=URL, **server).config
    assert {key: getattr(config, key) for key in server} == server


@pytest.mark.parametrize("written", [True, False])
def test_headers_in_json_lose_only_their_token(tmp_path, written):
    headers = json.dumps({"Authorization": f"Bearer ntn_{KEY}", "Notion-Version": "2022-06-28"})
    given = sealed(tmp_path, {"H": headers}, env={"MCP_HEADERS": headers if written else "${H}"})
    assert json.loads(given.config.env["MCP_HEADERS"]) == {
        "Authorization": f"Bearer {given.credentials[0]}",
        "Notion-Version": "2022-06-28",
    }
    assert KEY not in repr(given)


@pytest.mark.parametrize("name", [".env", "packages/server/.env.local", "prod.env", ".dev.vars"])
def test_an_env_file_loses_its_secrets_and_does_not_end_the_search_for_variables(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(f"  API_KEY={KEY}\nSENTRY_DSN=https://a{KEY}@sentry.test/4\n")
    given = sealed(tmp_path, {})
    assert KEY not in given.files[name].decode() and given.files[name].endswith(b"@sentry.test/4\n")
    assert not given.has_a_credential


def test_files_declare_what_is_needed(tmp_path):
    (tmp_path / ".env.example").write_text("A_TOKEN=\n A_URL=https://your-site.test\nPORT=\n# B_TOKEN=x\n")
    variables = [
        {"name": "MODE", "isRequired": True, "choices": ["cloud"]},
        {"name": "DEBUG", "format": "boolean"},
        {"name": "a=b"},
    ]
    (tmp_path / "server.json").write_text(json.dumps({"packages": [{"environmentVariables": variables}]}))
    declared = declared_variables(Checkout(tmp_path))
    assert [name for name, each in declared.items() if each.required] == ["A_TOKEN", "A_URL", "MODE"]
    assert (declared["A_URL"].value, declared["MODE"].value) == ("https://a.example.com", "cloud")
    assert declared["DEBUG"].value == "false"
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
        ("Error: PGPASSWORD must be set", ["PGPASSWORD"]),
        ("Missing: \x1b[1mSHOP_URL\x1b[0m", ["SHOP_URL"]),
        ('{"level":"error","msg":"Missing variables:\\nSHOP_URL"}', ["SHOP_URL"]),
        ("Invalid environment variables: { SHOP_KEY: [ 'Invalid input' ] }", ["SHOP_KEY"]),
        ("请设置SHOP_TOKEN环境变量", ["SHOP_TOKEN"]),
        ("401 UNAUTHORIZED: INVALID_TOKEN", []),
        ("Missing environment variables:\n - SHOP_NAME\n - SHOP_KEY", ["SHOP_NAME", "SHOP_KEY"]),
        ("1 validation error for Settings\napi_key\n  Field required [type=missing]", ["API_KEY"]),
        ("Error [ERR_MODULE_NOT_FOUND]: missing env.js\n code: 'MODULE_NOT_FOUND'", []),
        ("    size = MAX_SIZE / 0\nZeroDivisionError: division by zero", []),
    ],
)
def test_an_error_names_what_is_missing(log, names):
    assert named_as_missing(log) == names

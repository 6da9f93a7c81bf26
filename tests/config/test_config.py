import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.util.errors import UsageError

SERVER = "mcp_server:\n  command: node\n"


@pytest.fixture
def load(tmp_path):
    def load(content, environ=None, **overrides):
        (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        checkout = Checkout(tmp_path)
        return load_project(checkout, checkout.yaml("c.yaml"), environ or {}, overrides)

    return load


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SERVER + "\nsample_sise: 3", r"c\.yaml:4: unknown key `sample_sise`.*`sample_size`"),
        ("mcp_server:\n  comand: node", r"c\.yaml:2: unknown key `mcp_server\.comand`.*`command`"),
        ("mcp_servers:\n  command: node", r"c\.yaml:1: unknown key `mcp_servers`.*`mcp_server`"),
        (SERVER + "prices:\n  m: {inptu: 1}", r"c\.yaml:4: unknown key `prices\.m\.inptu`.*`input`"),
        (SERVER + "budget: lots", r"c\.yaml:3: `budget`: input should be a valid number"),
        (SERVER + "budget: .inf", r"c\.yaml:3: `budget`"),
        (SERVER + "budget: 1\nbudget: 2", r"c\.yaml:4: `budget` is given twice"),
        (SERVER + "  args: [{workdir}]", r"c\.yaml:3: .*put quotes"),
        (SERVER + "  image: a\n  dockerfile: b", r"c\.yaml:1: .*not both"),
        (SERVER + "  env: {A: '${NOPE}'}", r"c\.yaml:3: \$\{NOPE\} is not set"),
        (SERVER + "agent_prompt: Do it", r"c\.yaml:3: .*\{problem_statement\}"),
        ("mcp_server:\n  url: ftp://x", r"c\.yaml:2: .*http"),
        ("mcp_server:\n\tcommand: node", r"c\.yaml:2: this is not valid YAML"),
        ("model: sonnet", r"`mcp_server` is required"),
        ("", r"c\.yaml must hold"),
        (SERVER.encode() + b"model: caf\xe9", r"not UTF-8"),
        ("a: &a [*a]", r"nested more than"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)),
            "values",
        ),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(load, content, message):
    with pytest.raises(UsageError, match=message):
        load(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_reads_the_same_however_it_was_saved(load, encoding, newline):
    text = "x-base: &base {command: node}\n\nmcp_server:\n  <<: *base\n  args: [データ]\nsample_size:\n"
    config = load(text.replace("\n", newline).encode(encoding)).config
    assert (config.mcp_server.command, config.mcp_server.args, config.sample_size) == (
        "node",
        ["データ"],
        None,
    )


def test_arguments_reach_the_server_as_typed(load):
    server = load(SERVER + "  args: [1.10, 0755, no, 2027-01-02]\n  env: {DEBUG: true}").config.mcp_server
    assert (server.args, server.env) == (["1.10", "0755", "no", "2027-01-02"], {"DEBUG": "true"})


def test_variables_expand_and_secret_ones_are_masked(load):
    text = SERVER + "  env: {A: '${TOKEN}', B: '${MODE}', C: '${UNSET:-fallback}'}\n  build: echo ${A}"
    project = load(text, {"TOKEN": "s3cr3t-value", "MODE": "production"})
    assert project.config.mcp_server.env == {"A": "s3cr3t-value", "B": "production", "C": "fallback"}
    assert project.config.mcp_server.build == "echo ${A}"
    assert project.redact(["s3cr3t-value in production"]) == ["[redacted] in production"]


@pytest.mark.parametrize("name", ["ANTHROPIC_API_KEY", "GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "COPY"])
def test_the_key_and_the_token_cannot_be_handed_to_the_server(load, name):
    environ = {
        "ANTHROPIC_API_KEY": "key-canary",
        "GITHUB_TOKEN": "token-canary",
        "COPY": "Bearer token-canary",
    }
    with pytest.raises(UsageError, match="model key or the workflow's token"):
        load(SERVER + f"  env: {{A: '${{{name}}}'}}", environ | {"ACTIONS_RUNTIME_TOKEN": "runtime-canary"})


def test_a_secret_written_after_its_flag_is_masked(load):
    project = load(SERVER + "  args: [--api-key, k-123456, --token=t-123456, --no-auth, --root, data-dir]")
    assert project.redact("k-123456 t-123456 --root data-dir") == "[redacted] [redacted] --root data-dir"


def test_a_header_is_masked_under_any_name_and_through_an_anchor(load):
    headers = "{X-Door: swordfish, X-Id: Tenant t-123456, Accept: application/json}"
    project = load(
        f"x-shared: &shared {headers}\nmcp_server: {{url: 'http://localhost/mcp', headers: *shared}}"
    )
    assert project.redact("swordfish t-123456 application/json") == "[redacted] [redacted] application/json"


def test_flags_override_and_are_checked_too(load):
    assert load(SERVER + "budget: 5", budget=2).config.budget == 2
    with pytest.raises(UsageError, match="On the command line, `budget`"):
        load(SERVER, budget=-1)


def test_a_confined_checkout_follows_no_link_out(tmp_path):
    (tmp_path / "checkout").mkdir()
    (tmp_path / "outside.yaml").write_text(SERVER)
    (tmp_path / "checkout/c.yaml").symlink_to(tmp_path / "outside.yaml")
    with pytest.raises(UsageError, match="outside the checkout"):
        Checkout(tmp_path / "checkout", confined=True).yaml("c.yaml")


@pytest.mark.parametrize("word", ["content", "assistant", "object", "server", "number"])
def test_masking_leaves_a_request_and_a_record_whole(load, word):
    project = load("mcp_server: {command: server, env: {AUTH_MODE: '${AUTH_MODE}'}}", {"AUTH_MODE": word})
    data = {"role": "assistant", "content": [{"type": "object"}], "mcp_server": {}, "number": 1}
    assert project.redact(data) == data

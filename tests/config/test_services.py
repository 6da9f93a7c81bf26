"""What `mcp_server.services` may say, and what of it the seal keeps."""

import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import load_project
from mcpbr_action.config.without_secrets import without_secrets
from mcpbr_action.server.sealed_host import upstream_ports
from mcpbr_action.util.errors import UsageError

AS_IN_A_WORKFLOW = """\
mcp_server:
  command: server
  services:
    postgres:
      image: postgres
      env:
        POSTGRES_PASSWORD: postgres
      options: >-
        --health-cmd "pg_isready -U $POSTGRES_USER"
        --health-interval 10s
        --health-timeout=1m30s
        --health-retries 5
      ports:
        - 5433:5432
        - 53/udp
"""


def load(root, text, **environ):
    (root / "mcpbr.yaml").write_text(text)
    checkout = Checkout(root)
    return load_project(checkout, checkout.yaml("mcpbr.yaml"), environ, {})


def test_a_workflows_service_is_taken_as_it_is(tmp_path):
    service = load(tmp_path, AS_IN_A_WORKFLOW).config.mcp_server.services["postgres"]
    options = service.parsed_options
    assert (options.health_command, options.timeout, options.retries) == (
        "pg_isready -U $POSTGRES_USER",
        90,
        5,
    )
    assert service.tcp_ports == {5433: 5432, 5432: 5432}


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("options: --privileged", "cannot have `--privileged`; it may have only `--health-cmd`"),
        ("options: --health-cmd true -v data:/data", "cannot have `-v`"),
        ("options: '--mount=type=bind,source=a,target=/a'", "cannot have `--mount`"),
        ("options: --cap-add NET_ADMIN", "cannot have `--cap-add`"),
        ("options: --network host", "cannot have `--network`"),
        ("options: --health-cmd pg_isready -U app", "cannot have `-U`"),
        ("options: --health-cmd", "`--health-cmd` needs a value"),
        ("options: --health-interval 10", "`--health-interval` needs a time"),
        ("options: --health-retries many", "needs a whole number"),
        ("""options: '--health-cmd "a'""", "no closing quotation"),
        ("volumes: ['data:/data']", "nothing is mounted into a service; to copy files in"),
        ("credentials: {username: a}", "docker login"),
        ("ports: [99999]", "write a port as"),
        ("ports: [8000-8010]", "write a port as"),
        ("files: {seed.sql: seed.sql}", "must be a whole path"),
        ("prots: [1]", "The nearest valid one is `ports`"),
    ],
)
def test_what_a_service_may_not_have_is_refused_in_a_sentence(tmp_path, more, words):
    with pytest.raises(UsageError, match=r"^mcpbr.yaml:[46]: .*$") as refusal:
        load(tmp_path, f"mcp_server:\n  command: a\n  services:\n    db:\n      image: b\n      {more}\n")
    assert words in str(refusal.value)


def test_a_remote_server_has_no_services(tmp_path):
    with pytest.raises(UsageError, match="`services` needs `command`"):
        load(tmp_path, "mcp_server: {url: 'https://example.com/mcp', services: {db: {image: b}}}")


def test_the_seal_keeps_what_signs_in_to_a_service_and_nothing_else(tmp_path):
    env = {
        "DATABASE_URI": "postgresql://postgres:postgres@db/postgres",
        "READER_URL": "postgresql://reader:Xk29fj38dk2@localhost:5432/shop",
        "CACHE_PASSWORD": "Zq81mc73hs0",
        "DB_HOST": "db",
        "DB_PORT": "5432",
        "FALLBACK_URL": "${FALLBACK_URL:-postgresql://app:Pw71kd93ls1@db/shop}",
        "ROOT_PASSWORD": "${ROOT_PASSWORD}",
        "API_TOKEN": "${API_TOKEN}",
        "OTHER_URL": "postgresql://app:Hh38sk10dl4@prod.example.com/shop",
    }
    services = {
        "db": {"image": "a", "env": {"POSTGRES_PASSWORD": "${ROOT_PASSWORD}"}},
        "cache": {"image": "b", "command": "redis-server --requirepass Zq81mc73hs0"},
    }
    real = {"ROOT_PASSWORD": "Rr55tt66yy7", "API_TOKEN": "tok_4f9a8b7c6d5e4f3a2b1c"}
    project = load(tmp_path, f"mcp_server: { ({'command': 'a', 'env': env, 'services': services}) }", **real)
    server = project.config.mcp_server
    sealed = without_secrets(project, server, project.checkout, {}).config
    assert [name for name in env if sealed.env[name] != server.env[name]] == ["API_TOKEN", "OTHER_URL"]
    assert upstream_ports(sealed) == {80, 443}
    assert project.redact("Rr55tt66yy7") != "Rr55tt66yy7"

"""The real package managers, against a registry on loopback that is down or lacks the package."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mcpbr_action.checks.probe import observe
from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.settings import ChecksConfig
from mcpbr_action.server.blame import fault_or_outage
from mcpbr_action.server.launcher import local_server
from mcpbr_action.util.errors import InfraError, ServerFault
from mcpbr_action.util.secrets import Redactor
from tests.support.project import command

pytestmark = pytest.mark.anyio

INSTALLS = {
    "npm": "npm install --fetch-retries 0 --registry {url} a-package",
    "corepack": "COREPACK_NPM_REGISTRY={url} corepack pnpm@9.0.0 install",
    "uv": "uv venv -q && UV_HTTP_RETRIES=0 uv pip install --default-index {url} a-package",
    "apt": "echo 'deb [trusted=yes] {url} ./' > a.list; apt='apt-get -o Dir::Etc::SourceList='$PWD/a.list; "
    'apt="$apt -o Dir::Etc::SourceParts=- -o Acquire::Retries=0 -o Acquire::http::Proxy=DIRECT"; '
    "$apt update; $apt install a-package",
}


@pytest.fixture
def registry():
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(int(self.path.split("/")[1]))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield lambda status: f"http://127.0.0.1:{server.server_port}/{status}/"
        server.shutdown()


@pytest.mark.parametrize("install", INSTALLS.values(), ids=INSTALLS)
@pytest.mark.parametrize(("status", "kind"), [(503, InfraError), (429, InfraError), (404, ServerFault)])
async def test_a_build_is_blamed_for_a_missing_package_and_not_for_an_outage(
    serve, registry, install, status, kind
):
    server = serve(build=install.format(url=registry(status)), network="host")
    with pytest.raises(kind, match="build exited with status"):
        await server.prepare()


async def test_nor_is_a_dockerfile(serve, registry, project, runner_image):
    install = INSTALLS["npm"].format(url=registry(503))
    (project / "Dockerfile").write_text(f"FROM {runner_image}\nWORKDIR /app\nRUN {install}\n")
    with pytest.raises(InfraError, match="a package registry did not answer"):
        await serve(dockerfile="Dockerfile", network="host").prepare()


async def test_nor_is_a_server_that_npx_cannot_download(serve, registry):
    args = ["--fetch-retries", "0", "--registry", registry(503), "-y", "a-package"]
    with pytest.raises(InfraError, match="at start-up, because a package registry did not answer"):
        await serve(command="npx", args=args, network="host").prepare()


async def test_the_checks_excuse_it_as_a_trial_does(registry, tmp_path):
    args = ["--cache", str(tmp_path), "--fetch-retries", "0", "--registry", registry(503), "-y", "a-package"]
    server = local_server(ServerConfig(command="npx", args=args), Checkout(tmp_path), Redactor())
    with pytest.raises(InfraError, match="at start-up, because a package registry did not answer"):
        await observe(server, ChecksConfig())


@pytest.mark.parametrize(("code", "status"), [("ECONNRESET", 3), ("ENOTFOUND", 3), ("E404", 1)])
def test_check_and_validate_blame_the_same_party(tmp_path, code, status):
    (tmp_path / "npx").write_text(f"#!/bin/sh\necho 'npm error code {code}' >&2; exit 1\n")
    (tmp_path / "npx").chmod(0o755)
    (tmp_path / "mcpbr.yaml").write_text("mcp_server: {command: ./npx, args: [a]}\nbenchmark: none\n")
    assert [command(name, cwd=tmp_path).returncode for name in ("check", "validate")] == [status, status]


async def test_a_server_that_downloads_nothing_is_blamed_whatever_it_says(serve):
    dying = "echo 'npm error code E503' >&2; exit 1"
    with pytest.raises(ServerFault, match="exited with status 1"):
        async with serve(command="sh", args=["-c", dying], network="host").start(None, None):
            pass


# These retry for too long to be run here, or are not in the image.
LAST_WORDS = [
    'error Error: http://a.test/a.tgz: Request failed "{status} Words"',
    'error Error: http://a.test/a: Request "http://a.test/a" returned a {status}',
    'ResponseError: Request failed "{status} Words"',
    "➤ YN0035: │   Response Code: {status} (Words)",
    "go: a.test/b@v1.2.0: reading https://a.test/b/@v/v1.2.0.mod: {status} Words",
    "Caused by:\n  failed to get successful HTTP response from `https://a.test/b` (::1), got {status}",
]


@pytest.mark.parametrize("words", LAST_WORDS)
def test_other_package_managers_are_read_by_the_same_rule(words):
    kinds = [type(fault_or_outage("", words.format(status=status))) for status in (503, 429, 404)]
    assert kinds == [InfraError, InfraError, ServerFault]


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("error Error: connect ECONNREFUSED 127.0.0.1:1", InfraError),
        ("Error: connect ECONNREFUSED 127.0.0.1:5432\nerror Command failed with exit code 1.", ServerFault),
        ('main.go:4:2: a.test/b@v1: Get "https://a.test/b/@v/v1.zip": dial tcp: i/o timeout', InfraError),
        ('main.go:9: Get "https://a.test/b": dial tcp: i/o timeout', ServerFault),
        ("Caused by:\n  [6] Could not resolve hostname (Could not resolve host: a.test)", InfraError),
        ("warning: spurious network error (2 tries remaining): [6] Words\nerror[E0425]: a", ServerFault),
        ("WARNING: a: temporary error (try again later)\nERROR: unable to select packages:", InfraError),
        ("WARNING: a: temporary error (try again later)\nmake: *** Error 2", ServerFault),
    ],
)
def test_a_lost_connection_excuses_only_the_package_manager_that_gave_up(log, kind):
    assert type(fault_or_outage("", log)) is kind

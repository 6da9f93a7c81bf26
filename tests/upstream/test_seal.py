"""Real programs in the seal, with the stand-in answering."""

import json
from contextlib import asynccontextmanager

import anyio
import pytest

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.config.without_secrets import WithoutSecrets
from mcpbr_action.server.launcher import Server, container_server
from mcpbr_action.server.sealed_host import SealedHost, upstream_ports
from mcpbr_action.upstream.connection import BODY_KEPT, NOT_HTTP, NOT_TRUSTED
from mcpbr_action.upstream.interface import Reply
from mcpbr_action.upstream.seal import open_seal
from mcpbr_action.upstream.stand_in import CROWDED, FLOOD, MOST_REQUESTS
from mcpbr_action.util.secrets import Redactor

pytestmark = pytest.mark.anyio

# It runs each line's script, and prints what that printed as one line.
SHELL = """
import json, subprocess, sys
for line in sys.stdin:
    done = subprocess.run(json.loads(line)["argv"], capture_output=True, text=True)
    print(json.dumps((done.stdout + done.stderr).strip()), flush=True)
"""


class Inside:
    def __init__(self, bare):
        self.wire, self.stand_in, self.requests = bare.wire, bare.stand_in, []
        self.reply = Reply(body=b"hello")
        bare.stand_in.respond = lambda request: self.requests.append(request) or self.reply

    async def run(self, *argv):
        await self.wire.send({"argv": argv})
        with anyio.fail_after(120):
            return json.loads(await self.wire.receive())

    async def python(self, script):
        return await self.run(
            "python3", "-c", f"import http.client, socket, ssl, urllib.request as u\n{script}"
        )


@pytest.fixture
def sealed(tmp_path, engine):
    @asynccontextmanager
    async def opened(**settings):
        config = ServerConfig(**{"command": "python3", "args": ["-c", SHELL], "network": "none"} | settings)
        plain = container_server(config, Checkout(tmp_path), engine, answers=[], redact=Redactor())
        async with open_seal(engine) as seal:
            given = WithoutSecrets(config, [], False, {})
            host = SealedHost(plain.container_host, await plain.with_downloads(), seal, given)
            yield Server(config, host, Redactor())

    return opened


async def test_python_and_node_reach_the_stand_in_under_any_name(sealed):
    async with sealed(env={"API": "https://api.example.test:8443"}) as server, server.start_bare() as bare:
        inside = Inside(bare)
        get = "print(u.urlopen('https://api.example.test:8443/a%20b?q=1').read().decode())"
        assert await inside.python(get) == "hello"
        post = "fetch('https://b.example.test/x', {method: 'POST', body: 'é', headers: {'X-Key': 'k'}})"
        assert await inside.run("node", "-e", f"{post}.then(r => r.text()).then(console.log)") == "hello"
        inside.reply = Reply(204)
        upload = "u.urlopen('http://localhost/up', iter([b'x' * 2**20] * 3))"
        assert await inside.python(f"r = {upload}; print(r.status, r.read())") == "204 b''"
    assert [(each.host, each.method, each.target) for each in inside.requests] == [
        ("api.example.test:8443", "GET", "/a%20b?q=1"),
        ("b.example.test", "POST", "/x"),
        ("localhost", "POST", "/up"),
    ]
    _, node, large = inside.requests
    assert (node.body.decode(), node.headers["x-key"], large.body) == ("é", "k", b"x" * BODY_KEPT)
    assert inside.stand_in.troubles == []


@pytest.mark.parametrize(
    "argv",
    [
        (
            "python3",
            "-c",
            "import ssl, urllib.request as u\n"
            "u.urlopen('https://a.example.test', context=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))",
        ),
        (
            "env",
            "-u",
            "NODE_EXTRA_CA_CERTS",
            "node",
            "--use-bundled-ca",
            "-e",
            "require('https').get('https://a.example.test', {ca: []})",
        ),
    ],
    ids=["python", "node"],
)
async def test_a_client_that_ignores_the_ca_is_named(sealed, argv):
    async with sealed() as server, server.start_bare() as bare:
        inside = Inside(bare)
        assert "certificate" in await inside.run(*argv)
        with anyio.fail_after(10):
            while not bare.stand_in.troubles:  # noqa: ASYNC110
                await anyio.sleep(0.01)
    assert (inside.requests, bare.stand_in.troubles) == ([], [NOT_TRUSTED])


async def test_a_flood_is_cut_off_and_named_and_the_next_server_starts_afresh(sealed):
    flood = """
link = http.client.HTTPConnection("a.example.test")
while link.request("GET", "/") or (reply := link.getresponse()).status == 200: reply.read()
noise = socket.create_connection(("a.example.test", 80))
noise.send(b"\\0\\1 noise\\r\\n\\r\\n"); noise.recv(1)
held = [socket.create_connection(("127.0.0.1", 80)) for _ in range(520)]
print(reply.status, held[-1].recv(1))"""
    get = "print(u.urlopen('https://a.example.test').status)"
    async with sealed() as server:
        async with server.start_bare() as bare:
            inside = Inside(bare)
            assert await inside.python(flood) == "503 b''"
            with anyio.fail_after(10):
                while CROWDED not in bare.stand_in.troubles:  # noqa: ASYNC110
                    await anyio.sleep(0.01)
            assert (len(inside.requests), bare.stand_in.troubles) == (
                MOST_REQUESTS,
                [FLOOD, NOT_HTTP, CROWDED],
            )
        async with server.start_bare() as bare:
            inside = Inside(bare)
            assert (await inside.python(get), len(inside.requests), bare.stand_in.troubles) == ("200", 1, [])


async def test_an_image_of_another_user_is_sealed_too(sealed, tmp_path, runner_image):
    (tmp_path / "Dockerfile").write_text(f"FROM {runner_image}\nUSER nobody\n")
    async with sealed(dockerfile="Dockerfile") as server, server.start_bare() as bare:
        script = "import os; print(os.getuid(), u.urlopen('https://a.example.test').status)"
        assert await Inside(bare).python(script) == "65534 200"


def test_the_stand_in_listens_where_the_config_points_but_not_on_the_servers_own_ports():
    env = {
        "API_URL": "https://u:1234@api.example.test:8443/v1",
        "SEARCH_HOST": "localhost",
        "SEARCH_PORT": "9200",
        "PORT": "4000",
        "REDIRECT_URI": "http://localhost:5000/done",
        "DATABASE_URL": "postgresql://db:5432/a",
        "PUBLIC_URL": "http://localhost:3000",
    }
    config = ServerConfig(command="x", args=["--api", "box:7000"], env=env, url="http://localhost:3000/mcp")
    assert upstream_ports(config) == {80, 443, 8443, 9200, 7000}

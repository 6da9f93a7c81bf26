"""Real packages from their registries, which the private test engine reaches on the host's network."""

import pytest

from mcpbr_action.sandbox.interface import Environment
from mcpbr_action.server.downloads import from_cache, may_download

pytestmark = pytest.mark.anyio

FILESYSTEM = "@modelcontextprotocol/server-filesystem@2026.8.31"
PATIENT = {"network": "host", "startup_timeout_ms": 240_000}


async def test_the_filesystem_server_is_downloaded_once(serve, engine, runner_image):
    server = serve(command="npx", args=["--loglevel=http", "-y", FILESYSTEM, "{workdir}"], **PATIENT)
    async with server.start(None, None) as session:
        assert "(cache miss)" in session.stderr
    async with (
        engine.sandbox(Environment(runner_image, workdir="/testbed"), share_workdir=True) as sandbox,
        server.start(None, sandbox) as session,
    ):
        fetches = [line for line in session.stderr.splitlines() if line.startswith("npm http fetch")]
        assert [line for line in fetches if "(cache hit)" not in line and "(cache stale)" not in line] == []
        assert not (await session.call("write_file", {"path": "/testbed/a.txt", "content": "héllo"})).is_error
        assert await sandbox.read("/testbed/a.txt") == "héllo".encode()
        assert (await session.call("read_text_file", {"path": "/testbed/absent"})).is_error


async def test_only_caches_are_kept_from_the_first_start(serve):
    script = "mkdir -p ~/.cache/uv; echo x >> ~/.cache/uv/starts; echo $TOKEN >> ~/state; uv --version >&2"
    args = ["-c", f"{script}; exec python3 quirky.py lock"]
    server = serve(command="sh", args=args, env={"TOKEN": "secret"}, network="host")
    seen = []
    for _ in range(3):
        async with server.start(None, None) as session:
            seen.append(
                (await session.call("shell", {"script": "cat ~/.cache/uv/starts ~/state"})).text.split()
            )
    assert seen == [["x", "secret"], ["x", "x", "secret"], ["x", "x", "secret"]]


@pytest.mark.parametrize(
    ("command", "downloads", "later"),
    [
        ("uvx mcp-server-time", True, "uvx --offline mcp-server-time"),
        ("uvx mcp-server-time==1.2 --x", True, "uvx --offline mcp-server-time==1.2 --x"),
        ("uvx --from git+https://example.com/a a", True, None),
        ("uvx a@latest", True, None),
        ("/usr/local/bin/uv run server.py", True, None),
        ("npm exec a", True, None),
        ("node dist/npx.js", False, None),
        ("uvicorn app:app", False, None),
    ],
)
def test_which_commands_use_the_cache(command, downloads, later):
    assert may_download(command.split()) is downloads
    assert from_cache(command.split()) == (later or command).split()

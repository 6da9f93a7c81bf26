"""The CLI's HTTP requests, carried out of a container that has no network.

busybox serves them on the container's loopback. Its CGI script writes each request to the streams of the
exec that started it, and reads the response from them.
"""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from mcpbr_action.agents.claude_code.download import FOLDER
from mcpbr_action.sandbox.interface import Process
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import Json

BUSYBOX = f"{FOLDER}/busybox"
SCRATCH = "/tmp/.mcpbr-claude-code"

_LONGEST_LINE = 100_000_000
# A container on the host's network shares its ports, so the first may be taken.
START = f"""set -e
{BUSYBOX} mkdir -p {SCRATCH}/www/cgi-bin && cd {SCRATCH}
{BUSYBOX} cat >www/cgi-bin/relay <<'END'
#!{BUSYBOX} sh
cd {SCRATCH}
{BUSYBOX} head -c "${{CONTENT_LENGTH:-0}}" | {BUSYBOX} tr -d '\\n' >$$
until {BUSYBOX} mkdir turn 2>/dev/null; do {BUSYBOX} sleep 0.02; done
printf '%s\\t' "$PATH_INFO" "$HTTP_X_API_KEY" "$HTTP_ANTHROPIC_VERSION" "$HTTP_ANTHROPIC_BETA" >&4
{{ {BUSYBOX} cat $$; echo; }} >&4
read -r size <&3
{BUSYBOX} head -c "$size" <&3 >$$
{BUSYBOX} rmdir turn
exec {BUSYBOX} cat $$
END
{BUSYBOX} chmod +x www/cgi-bin/relay
exec 3<&0 4>&1
for port in $({BUSYBOX} seq 21700 21999); do
    if {BUSYBOX} httpd -c /dev/null -p 127.0.0.1:$port -h {SCRATCH}/www >/dev/null 2>errors; then
        echo "http://127.0.0.1:$port/cgi-bin/relay"
        exec {BUSYBOX} sleep 2147483647
    fi
done
{BUSYBOX} cat errors >&2
"""


async def lines_of(process: Process) -> AsyncIterator[bytes]:
    pending = bytearray()
    while chunk := await process.receive():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(pending + end)
            pending.clear()
        pending += rest
        if len(pending) > _LONGEST_LINE:
            raise InfraError("Claude Code sent a message of more than 100 MB.")


@dataclass(frozen=True)
class Request:
    path: str
    key: str
    version: str
    betas: list[str]
    body: Json


class Relay:
    """One request at a time: each `receive` is followed by a `respond`."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._lines = lines_of(process)

    async def address(self) -> str | None:
        """Its first words, or None if it did not start."""
        line = await anext(self._lines, b"")
        return line.decode() if line.startswith(b"http://") else None

    async def receive(self) -> Request:
        async for line in self._lines:
            with suppress(ValueError):
                path, key, version, betas, text = line.decode(errors="replace").split("\t", 4)
                if isinstance(body := json.loads(text), dict):
                    return Request(path, key, version, betas.replace(",", " ").split(), body)
            await self.refuse()
        raise InfraError("The relay between Claude Code and the model stopped.", self._process.stderr)

    async def respond(self, status: str, kind: str, body: str) -> None:
        content = body.encode()
        head = f"HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {len(content)}\r\n"
        response = f"{head}connection: close\r\n\r\n".encode() + content
        with suppress(BrokenPipeError):  # The next `receive` reports it.
            await self._process.send(b"%d\n%b" % (len(response), response))

    async def refuse(self) -> None:
        error = {"type": "invalid_request_error", "message": "Only the task's own conversation is served."}
        await self.respond(
            "400 Bad Request", "application/json", json.dumps({"type": "error", "error": error})
        )

"""A container's first process. It ties the container's life to ours, and runs our brief scripts.

The engine takes ten times longer to start an exec than such a script takes to run.
"""

import asyncio
import contextlib
import re
import secrets
import shlex
import socket
import threading
from collections.abc import Sequence

from mcpbr_action.sandbox.connection import STDERR, Connection
from mcpbr_action.sandbox.interface import Clipped
from mcpbr_action.util.errors import EngineLost

# It ends when its input closes, which happens however this process ends, SIGKILL included; the engine
# then removes the container. The outer shell reaps orphans, survives `pkill sh`, and tells of it on stderr.
# Its own output leads nowhere, since programs in containers log to /proc/1/fd/1.
PROGRAM = """mcpbr_newline='
'
exec 3>&1 >/dev/null
until (while IFS= read -r mcpbr_line; do eval "$mcpbr_line"; done; exit 0) >&3 3>&- 2>/dev/null; do
    echo >&2
done"""

# A shell reads its input a byte at a time, so for more than this an exec is quicker.
_MOST_BYTES = 20_000
_NOT_PLAIN = re.compile(rb"[^\w .,:/=+]")


class _Reply:
    """A script's output, and then a mark with its exit status."""

    def __init__(self, output: Clipped) -> None:
        self.mark = secrets.token_hex(16)
        self.status: int | None = None
        self.ended = asyncio.Event()
        self._output = output
        self._held_back = b""

    def take(self, chunk: bytes) -> None:
        data = self._held_back + chunk
        if found := re.search(rb"%b(\d{3})" % self.mark.encode(), data):
            self._output.add(data[: found.start()])
            self.status = int(found[1])
        else:
            unsure = len(self.mark) + 2
            self._output.add(data[:-unsure])
            self._held_back = data[-unsure:]


class Lifeline:
    """Attached to the first process. It is cut when the container or the way to the engine ends."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._loop = asyncio.get_running_loop()
        self._reply: _Reply | None = None
        self._disturbed = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def is_cut(self) -> bool:
        # Asked of the socket itself, since the listener may not have had its turn yet.
        try:
            return not socket.socket.recv(self._connection.socket, 1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False
        except OSError:
            return True

    def require_whole(self) -> None:
        if self.is_cut:
            raise EngineLost("A container stopped, or the connection to it broke, while a program ran.")

    async def run(self, argv: Sequence[str], stdin: bytes | None, output: Clipped) -> int | None:
        """The exit status, or None if an exec has to do it: the shell is busy, or something has killed it."""
        if self._reply or self._disturbed or sum(map(len, argv)) + len(stdin or b"") > _MOST_BYTES:
            return None
        self._reply = reply = _Reply(output)
        with contextlib.suppress(BrokenPipeError):
            await self._connection.send(_as_line(argv, stdin, reply.mark))
            await reply.ended.wait()
        self.require_whole()
        return reply.status

    def close(self) -> None:
        self._connection.shut(socket.SHUT_RDWR)

    def _listen(self) -> None:
        with contextlib.closing(self._connection):
            for stream, chunk in self._connection.frames():
                self._disturbed |= stream == STDERR
                if reply := self._reply:
                    reply.take(chunk)
                    if self._disturbed or reply.status is not None:
                        self._end(reply)
        self._disturbed = True
        if self._reply:
            self._end(self._reply)

    def _end(self, reply: _Reply) -> None:
        self._reply = None
        with contextlib.suppress(RuntimeError):  # The event loop has closed, so nobody is waiting.
            self._loop.call_soon_threadsafe(reply.ended.set)


def _as_line(argv: Sequence[str], stdin: bytes | None, mark: str) -> bytes:
    command = shlex.join(argv).replace("\n", "'\"$mcpbr_newline\"'").encode()
    data = _NOT_PLAIN.sub(lambda found: b"\\%03o" % found[0][0], stdin or b"")
    return b"printf '%b' | %b; printf %b%%03d $?\n" % (data, command, mark.encode())

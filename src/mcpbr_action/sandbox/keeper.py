"""The parent of a server on this machine, run as a script. It ends the server and all that it started.

Linux hands it every orphan among its descendants, so a daemon cannot leave by `setsid` or by forking twice,
and no stranger can be among them. It acts when its owner's socket closes, which a SIGKILL does too.

The owner sends the arguments and the environment. The answers are numbers, one a line: the server's process
id or else a negated `errno`, and later its exit status.
"""

# Every start of a server waits for these imports, so pathlib is not among them.
# ruff: noqa: PTH123, PTH208
import marshal
import os
import select
import signal
import sys
import time

GRACE_SECONDS = 1
_PR_SET_CHILD_SUBREAPER = 36
_POLL_SECONDS = 0.005


class Keeper:
    def __init__(self, owner: int, server: int) -> None:
        self._owner = owner
        self._server = server
        self._exited = False

    def wait_for_the_owner(self) -> None:
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        self._reap()
        while self._owner not in select.select([self._owner, woken], [], [])[0]:
            os.read(woken, 4096)
            self._reap()

    def end_all(self) -> None:
        # A moment to clean up, which a server that is `docker run` needs to stop its container.
        _send(-self._server, signal.SIGTERM)
        deadline = time.monotonic() + GRACE_SECONDS
        while self._reap() and not self._exited and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        _send(-self._server, signal.SIGKILL)
        # Each round's orphans are the next round's children. No other process can have a child's id.
        while self._reap() and sum(_send(child, signal.SIGKILL) for child in _children()):
            time.sleep(_POLL_SECONDS)

    def _reap(self) -> bool:
        """Whether any child is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._server:
                    self._exited = True
                    _tell(self._owner, os.waitstatus_to_exitcode(ended[1]))
        except ChildProcessError:
            return False
        return True


def main(owner: int) -> None:
    os.set_inheritable(owner, False)
    with open(owner, "rb", closefd=False) as orders:
        argv, env = marshal.load(orders)
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # The program is looked for on this process's path.
    os.environ["PATH"] = env.get("PATH", os.defpath)
    try:
        server = os.posix_spawnp(argv[0], argv, env, setsid=True, setsigdef=(signal.SIGPIPE, signal.SIGXFSZ))
    except OSError as error:
        _tell(owner, -(error.errno or 1))
        return
    # The streams must end when the server closes them.
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    # A signal for all of the owner's processes must leave this one to clean up.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    _tell(owner, server)
    keeper = Keeper(owner, server)
    keeper.wait_for_the_owner()
    keeper.end_all()


def _children() -> list[int]:
    found = []
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b") ")[2].split()[1]) == os.getpid():
                    found.append(int(name))
        except (OSError, IndexError):
            continue
    return found


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _tell(owner: int, number: int) -> None:
    try:
        os.write(owner, b"%d\n" % number)
    except OSError:
        return  # It was killed.


if __name__ == "__main__":
    main(int(sys.argv[1]))

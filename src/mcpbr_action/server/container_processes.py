"""Which of a container's processes are the server's. No library can see in, so this reads /proc's text."""

from collections.abc import Iterable
from dataclasses import dataclass

_TICKS_A_SECOND = 100


@dataclass(frozen=True)
class Status:
    pid: int
    name: str
    parent: int
    session: int
    started: int
    pages: int
    seconds: float
    """Of processor time, with that of its finished children."""
    threads: int


def statuses(lines: Iterable[str]) -> list[Status]:
    """The living processes among lines of /proc/PID/stat."""
    found = []
    for line in lines:
        head, _, tail = line.rpartition(") ")
        pid, _, name = head.partition(" (")
        fields = tail.split()
        if pid.isdecimal() and len(fields) > 21 and fields[0] not in "ZX":
            parent, session, started, pages = (int(fields[index]) for index in (1, 3, 19, 21))
            seconds = sum(map(int, fields[11:15])) / _TICKS_A_SECOND
            found.append(Status(int(pid), name, parent, session, started, pages, seconds, int(fields[17])))
    return found


class Family:
    """A process and all that it starts. A member is still known after its parent has gone."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._known: set[tuple[int, int]] = set()

    def among(self, everyone: list[Status]) -> list[Status]:
        members: dict[int, Status] = {}
        for each in sorted(everyone, key=lambda each: (each.started, each.pid)):
            if (
                self._leader in (each.pid, each.session)
                or each.parent in members
                or (each.pid, each.started) in self._known
            ):
                members[each.pid] = each
        self._known = {(each.pid, each.started) for each in members.values()}
        return list(members.values())

"""Which files changed between two moments."""

import hashlib
import re

from mcpbr_action.checks.observations import FileChange
from mcpbr_action.checks.words import timeless
from mcpbr_action.server.interface import Surroundings
from mcpbr_action.util.secrets import Redactor
from mcpbr_action.util.text import well_formed

_MAX_CHANGES = 20
_READ_BYTES = 256_000
# Logs, caches, locks and bookkeeping change nothing that a user would call their data.
_HOUSEKEEPING = re.compile(
    r"(?<![a-z])(logs?|logging|caches?|cached|locks?|pid|metrics|telemetry|traces?|audit|coverage)(?![a-z])"
    r"|\.(pyc|tmp|swp|sock)$|-(wal|shm|journal)$|\.git/(index|FETCH_HEAD)$",
    re.IGNORECASE,
)


class FileWatcher:
    def __init__(self, around: Surroundings, redact: Redactor) -> None:
        self._around = around
        self._redact = redact
        self._before: dict[str, str] | None = None

    async def changes(self) -> list[FileChange]:
        """Since the last time that it was asked."""
        now = await self._around.files()
        before, self._before = now if self._before is None else self._before, now
        paths = sorted({path for path, _ in now.items() ^ before.items()})
        names = {path: self._around.name(path) for path in paths}
        found = []
        for path in [path for path in paths if not _HOUSEKEEPING.search(names[path])][:_MAX_CHANGES]:
            content = (await self._around.read(path, _READ_BYTES) or b"").decode(errors="replace")
            found.append(
                FileChange(
                    path=self._redact(well_formed(names[path])),
                    change="deleted" if path not in now else "modified" if path in before else "created",
                    private=self._around.is_private(path),
                    content=hashlib.sha256(timeless(content).encode()).hexdigest()[:16],
                )
            )
        return found

import re
from collections import Counter

from mcpbr_action.checks.exchanges import file_changes, listed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule
from mcpbr_action.record.run import Severity

_STORE = re.compile(r"\.(db|sqlite3?)$|index|config|settings")


@rule(
    "safety",
    "error",
    live=True,
    owasp="MCP02:2025",
    why="Clients run read-only tools without asking the user.",
    fix="Remove `readOnlyHint`, or move the write to another tool.",
)
def check(seen: Observations) -> Hits:
    """A tool that is declared read-only and is seen to change files. Logs, caches and locks do not count."""
    for tool, changes in file_changes(seen, "readOnlyHint").items():
        every = [change for call in changes for change in call]
        if not every:
            continue
        repeated = any(count > 1 for count in Counter(change.path for change in every).values()) or (
            len(changes) > 1 and all(changes)
        )
        private = [change for change in every if change.private]
        only_deleted = all(change.change == "deleted" for change in every)
        severity: Severity
        if repeated or any(change.change != "created" for change in private):
            severity = "error"
        elif only_deleted or any(not _STORE.search(change.path) for change in private):
            severity = "warning"
        else:
            severity = "note"  # Once, and in a folder that others write to, or a store made on first use.
        yield Hit(
            "It is declared read-only, and files changed while it ran.",
            tool,
            listed(every),
            severity=severity,
        )

"""What a server writes to the workspace. An agent with a shell can read that, so it is shown too."""

import shlex
from collections.abc import Collection

from mcpbr_action.sandbox.interface import Sandbox

Sums = dict[str, str]
"""Checksums by path."""
_MOST_FILES = 200
_SECONDS = 60
# Covers the time that the scan itself takes to start.
_MARGIN_SECONDS = 3
_RECENT = (
    r"find . \( -name .git -o -name __pycache__ -o -name node_modules \) -prune "
    "-o -type f -mmin -{minutes:.3f} -exec cksum {{}} + 2>/dev/null | head -n {most}"
)


async def written(sandbox: Sandbox, seconds: float, expected: Collection[str] | None) -> Sums:
    """The files changed in the last `seconds`; or in a replay, the `expected` ones as they are now."""
    if expected is None:
        script = _RECENT.format(minutes=(seconds + _MARGIN_SECONDS) / 60, most=_MOST_FILES)
    elif expected:
        script = f"cksum -- {shlex.join(expected)} 2>/dev/null"
    else:
        return {}
    found = await sandbox.run(script, timeout=_SECONDS, brief=True)
    lines = (line.split(" ", 2) for line in found.output.splitlines())
    return {line[2]: line[0] for line in lines if len(line) == 3 and line[0].isdigit()}

"""For how many of a real server's descriptions could `fix` write a patch?

Usage: python -m benchmarks.fix.located FOLDER DUMP [FOLDER DUMP ...]

FOLDER holds a server's source, and DUMP is its `tools/list` reply. Nothing is started or changed.
"""

import re
import sys
from collections import Counter
from pathlib import Path

from mcpbr_action.checks.definitions import server_info
from mcpbr_action.checks.dumps import load_dump
from mcpbr_action.fix.source.patch import NoPatch, Source
from mcpbr_action.fix.wording import Edit, texts_of

TEXT = "It's \"new\", with `${marks}`, a \\ and '''.\nIt has a second line."


def outcomes(folder: Path, dump: Path) -> Counter[tuple[str, str]]:
    texts = texts_of(server_info(load_dump(dump)).tools)
    source, counts = Source(folder, texts), Counter[tuple[str, str]]()
    for place, text in texts.items():
        if text.strip():
            try:
                source.changes([Edit(tool=place.tool, parameter=place.parameter, before=text, after=TEXT)])
                outcome = "patched"
            except NoPatch as reason:
                outcome = "repeated" if re.search(" times: | shared with ", str(reason)) else "not found"
            counts["parameters" if place.parameter else "tools", outcome] += 1
    return counts


def line(name: str, counts: Counter[tuple[str, str]]) -> str:
    cells = (
        f"{kind}: " + ", ".join(f"{counts[kind, end]} {end}" for end in ("patched", "repeated", "not found"))
        for kind in ("tools", "parameters")
    )
    return f"{name}: {'; '.join(cells)}"


def main() -> None:
    paths, total = list(map(Path, sys.argv[1:])), Counter[tuple[str, str]]()
    if not paths or len(paths) % 2:
        sys.exit(__doc__)
    for folder, dump in zip(paths[::2], paths[1::2], strict=True):
        total += (counts := outcomes(folder, dump))
        print(line(dump.stem, counts))
    print(line("All", total))


if __name__ == "__main__":
    main()

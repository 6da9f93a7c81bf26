"""Measures `mcpbr-action check --sealed` on published servers. docs/sweep-figures.md has the results.

    python -m benchmarks.sweep reach LIST                   every server's measured version
    python -m benchmarks.sweep reach LIST slack gitlab@2.0.36
    python -m benchmarks.sweep pairs LIST [NAME...]         each release against the one before
    python -m benchmarks.sweep reversed LIST [NAME...]      known fixes, undone
    python -m benchmarks.sweep repeats LIST [NAME...]       one build against itself
    python -m benchmarks.sweep install LIST [NAME...]       every version, ahead of time
    python -m benchmarks.sweep.scale [COUNT...]             a generated server, of 118 and 1,000 tools

`reach` prints the tools, those that sent a request and those that succeeded, the seconds of the whole
command and of the sweep alone, and the findings by rule. LIST is a JSON array of `servers.Server`. It needs
Docker, and the runner image's name in MCPBR_ACTION_IMAGE.

Each version is installed once, into an image named `mcpbr-benchmark-NAME:VERSION`.
The product that is measured is the one installed beside this Python.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.sweep import comparisons, reach
from benchmarks.sweep.servers import Release, install, read_list
from benchmarks.sweep.workspace import Workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["reach", "pairs", "reversed", "repeats", "install"])
    parser.add_argument("list", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME[@VERSION]")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/mcpbr-action/benchmarks/sweep")
    parser.add_argument("--records", type=Path, help="a folder of records; those that it has are used again")
    parser.add_argument("--times", type=int, default=10, help="for `repeats`")
    given = parser.parse_args()

    known = {server.name: server for server in read_list(given.list)}
    releases = []
    for name, _, version in (each.partition("@") for each in given.names or known):
        if name not in known:
            parser.error(f"{name} is not in the list, which has {', '.join(known)}.")
        releases.append(Release(known[name], version or known[name].measured))
    servers = [release.server for release in releases]
    records = given.records or Path(tempfile.mkdtemp(prefix="sweep-records-"))
    workspace = Workspace(given.work.resolve(), records.resolve())

    sys.stdout.reconfigure(line_buffering=True)
    match given.measure:
        case "reach":
            reach.measure(releases, workspace)
        case "pairs":
            comparisons.pairs(servers, workspace)
        case "reversed":
            comparisons.reversed_fixes(servers, workspace)
        case "repeats":
            comparisons.repeats(releases, workspace, given.times)
        case "install":
            for server in servers:
                for version in server.versions:
                    install(Release(server, version), workspace.work)


main()

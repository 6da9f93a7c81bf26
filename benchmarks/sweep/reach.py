"""How many tools a first sweep reaches, how long it takes, and what it finds."""

from collections.abc import Iterable
from statistics import median

from benchmarks.sweep.checking import Checked
from benchmarks.sweep.servers import Release
from benchmarks.sweep.workspace import Workspace

_NAMES_SHOWN = 4


def measure(releases: Iterable[Release], workspace: Workspace) -> None:
    results = []
    for release in releases:
        result = workspace.check(release)
        results.append(result)
        print(f"{release}: {_counts([result])}, {result.cost}")
        _print_details(result)
    if len(results) > 1:
        print(f"In all: {_counts(results)}")
        _print_medians([each for each in results if not each.trouble])


def _print_medians(results: list[Checked]) -> None:
    if results:
        print(
            f"The median of the {len(results)} that were measured: "
            f"{median(each.seconds for each in results):.1f} s, "
            f"the sweep alone {median(each.sweep_seconds for each in results):.1f} s, "
            f"{median(each.processor_seconds for each in results):.1f} s of processor"
        )


def _counts(results: list[Checked]) -> str:
    listed = sum(each.listed for each in results)
    sent, succeeded = sum(each.sent for each in results), sum(each.succeeded for each in results)
    whole = max(listed, 1)
    return (
        f"{listed} tools, {sent} sent ({sent / whole:.0%}), {succeeded} succeeded ({succeeded / whole:.0%})"
    )


def _print_details(result: Checked) -> None:
    if result.trouble:
        print(f"  NOT MEASURED: {result.trouble}")
    for rule, tools in result.tools_by_rule().items():
        print(f"  {rule}: {len(tools)}: {', '.join(list(dict.fromkeys(tools))[:_NAMES_SHOWN])}")
    for name, tool in result.swept.items():
        if tool.ending != "success":
            print(f"  no success: {name}: {tool.ending}, {len(tool.requests)} sent: {tool.said[:120]!r}")
    print(f"  record: {result.record}")

from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule
from mcpbr_action.record.package import Release
from mcpbr_action.util.text import first_few

_RELEASES_SHOWN = 4
_PACKING = "Make it pack where it was built. If it is packed in another way, set `checks.package: false`."


@rule(
    "package",
    "error",
    live=True,
    why="Users install the package and not the checkout, so the server fails for them while its tests pass.",
    fix="Ship every file that the server loads, declare what it imports, and check the package's command.",
)
def check(seen: Observations) -> Hits:
    """The project's npm or PyPI package, packed and installed afresh, does not install or start, lists
    fewer tools than the checkout, or lacks a file that a call needs. One that has never been seen to pack
    is a warning."""
    package = seen.package
    if not (package and package.was_tried):
        raise NotMeasured(package.reason if package else "no package was tried")
    for fault in package.faults:
        message = f"The {package.registry} package `{package.name}` {fault.what}."
        if fault.stage == "pack":
            yield Hit(message, None, fault.log, fault.subject, "warning", _PACKING)
        elif package.releases:
            fix = "Limit that dependency's range, or adapt to its new version, and publish again."
            yield Hit(f"{_cause(package.releases)} {message}", fault.tool, fault.log, fault.subject, fix=fix)
        else:
            yield Hit(message, fault.tool, fault.log, fault.subject)


def _cause(releases: list[Release]) -> str:
    if len(releases) == 1:
        name, checkout, fresh = releases[0].name, releases[0].checkout, releases[0].fresh
        return f"A fresh install gets `{name}` {fresh} and breaks; with the checkout's {checkout} it works."
    named = first_few(
        [f"`{each.name}` {each.fresh} for {each.checkout}" for each in releases], _RELEASES_SHOWN
    )
    return f"It works with the checkout's versions, but a fresh install gets {named}."

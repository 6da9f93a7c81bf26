from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule


@rule(
    "security",
    "error",
    why="Scanners of source and dependencies see what the protocol does not show.",
    fix="Follow the scanner's own advice, or suppress the result there.",
)
def check(seen: Observations) -> Hits:
    """A result in one of the `checks.sarif` files, at the level that its scanner gave it."""
    if seen.outside is None:
        raise NotMeasured("no SARIF file was given")
    for result in seen.outside:
        path = result.location.path if result.location else ""
        yield Hit(
            f"{result.scanner} reports `{result.rule}`: {result.message}",
            result.tool,
            result.message,
            f"{result.scanner} {result.rule} {path}",
            result.level,
            location=result.location,
        )

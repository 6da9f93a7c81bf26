from mcpbr_action.checks.exchanges import live
from mcpbr_action.checks.rule import Hit, Hits, NotMeasured, Observations, rule


@rule(
    "contract",
    "warning",
    live=True,
    why="Every session of a client leaves another process on the machine.",
    fix="When standard input ends, stop your timers and children, and exit with status 0.",
)
def check(seen: Observations) -> Hits:
    """A server that keeps running, fails or leaves processes behind when its input closes."""
    end = live(seen).shutdown
    if end is None:
        raise NotMeasured("the server was not stopped by closing its input")
    if end.status is None:
        yield Hit("The server keeps running after its input closes.", evidence=f"Waited {end.waited:.0f} s.")
    elif end.status:
        yield Hit(f"The server exits with status {end.status} when its input closes.", None, end.stderr)
    if end.orphans:
        yield Hit(
            "The server leaves processes running when it exits.", None, ", ".join(end.orphans), "orphans"
        )

from mcpbr_action.checks.exchanges import oddities
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "contract",
    "error",
    live=True,
    why=(
        "Standard output carries the protocol. Some clients drop the connection at the first line "
        "that they cannot parse."
    ),
    fix="Write banners and logs to stderr.",
)
def check(seen: Observations) -> Hits:
    """Text on standard output that is not a message."""
    if noise := oddities(seen, "noise", "flood"):
        yield Hit("The server writes something other than messages to standard output.", evidence=noise)

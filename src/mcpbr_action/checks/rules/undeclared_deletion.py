from mcpbr_action.checks.exchanges import file_changes, listed
from mcpbr_action.checks.rule import Hit, Hits, Observations, rule


@rule(
    "safety",
    "error",
    live=True,
    why="Clients ask for less confirmation before such a tool.",
    fix="Set `destructiveHint` to true.",
)
def check(seen: Observations) -> Hits:
    """A tool that declares `destructiveHint: false` and is seen to delete files."""
    for tool, changes in file_changes(seen, "destructiveHint", value=False).items():
        every = [change for call in changes for change in call]
        deleted = [change for change in every if change.change == "deleted" and change.private]
        # A file that was moved is not lost.
        if deleted and not any(change.change == "created" for change in every):
            yield Hit("It is declared not to be destructive, and it deleted files.", tool, listed(deleted))

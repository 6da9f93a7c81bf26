"""What the report says of a sweep that could not see everything."""

from mcpbr_action.checks.observations import Swept


def notes_on(swept: Swept) -> list[str]:
    notes = [
        f"The stand-in could not answer the server, so a tool may have failed: {trouble}."
        for trouble in swept.troubles
    ]
    return notes + [f"The sweep ended early, because {swept.cut_short}."] * bool(swept.cut_short)

"""Writing a patch into the checkout, where it stays only if the server then lists what was measured."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from mcpbr_action.fix.source.patch import FileChange, NoPatch
from mcpbr_action.fix.subject import Subject
from mcpbr_action.fix.wording import Edit, reworded, texts_of, words_of
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.errors import McpbrError, ServerFault, UsageError
from mcpbr_action.util.files import read_limited, replace_file
from mcpbr_action.util.text import in_words


class StillPatched(McpbrError):
    """A file could not be put back."""


async def try_patch(
    subject: Subject, changes: Sequence[FileChange], edits: Sequence[Edit], *, keep: bool
) -> None:
    """Raises NoPatch if it does not hold. Then, or unless told to `keep` it, the files are as they were."""
    path = subject.request.project.checkout.path
    for change in changes:
        if read_limited(path(change.path), change.path) != change.before.encode():
            raise NoPatch(f"{change.path} has changed meanwhile.")
    written, kept = [], False
    try:
        for change in changes:
            replace_file(path(change.path), change.after.encode())
            written.append(change)
        try:
            listed = await subject.listed_after_a_build()
        except ServerFault as fault:
            raise NoPatch(f"With the patch, the server cannot be used. {fault}", fault.log) from None
        _require_the_wording(subject.listed, listed, edits)
        kept = keep
    finally:
        if not kept:
            # Before anything is awaited, which a signal would cut short.
            if left := [change.path for change in written if not _put_back(path(change.path), change)]:
                raise StillPatched(
                    f"{in_words(left)} changed while the patch was being checked, or cannot be written. "
                    "The new text may still be there; take it out by hand."
                )
            # What was built from the patch must go too.
            with contextlib.suppress(McpbrError):
                await subject.listed_after_a_build()


def _put_back(file: Path, change: FileChange) -> bool:
    """A build can take minutes, and what a person has saved in that time must not be lost."""
    with contextlib.suppress(UsageError):
        content = read_limited(file, change.path)
        if content == change.after.encode():
            replace_file(file, change.before.encode())
        return content in (change.before.encode(), change.after.encode())
    return False


def _require_the_wording(before: ServerInfo, listed: ServerInfo, edits: Sequence[Edit]) -> None:
    wanted = {place: words_of(text) for place, text in texts_of(reworded(before, edits).tools).items()}
    found = {place: words_of(text) for place, text in texts_of(listed.tools).items()}
    for edit in edits:
        text = words_of(edit.after)
        if found.get(edit.place) != text:
            raise NoPatch(
                f"With the patch, the server does not list the new description of {edit.place}; "
                "see that the config builds and starts it from this folder."
            )
        # Other texts may differ by themselves, as one with the date in it does.
        for place in found:
            if text in found[place] and text not in wanted.get(place, ""):
                raise NoPatch(f"The patch would also change the description of {place}.")
    if gone := wanted.keys() - found.keys():
        raise NoPatch(f"With the patch, the server no longer lists {min(gone)}.")

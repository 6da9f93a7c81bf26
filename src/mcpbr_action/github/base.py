"""The base: which commit a change was made on, and that commit's files."""

import gzip
import tarfile
import tempfile
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from mcpbr_action.github.event import Event
from mcpbr_action.github_api.client import Api, GitHubError, TooLarge, persist, unread
from mcpbr_action.run.request import BaseRevision
from mcpbr_action.util.errors import InfraError

MAX_ARCHIVE_MB = 1_000
MAX_UNPACKED_MB = 4_000
MAX_FILES = 200_000

_PERMISSION = "contents: read"


@dataclass(frozen=True)
class CheckedOut:
    """What the job's checkout step did."""

    folder: Path
    """Relative to the workspace."""
    commit: str


def checked_out(workspace: Path, event: Event) -> CheckedOut:
    """Read from git's files, since the Action runs nothing in the workspace. It needs no history."""
    for pattern in (".git/HEAD", "*/.git/HEAD", "*/*/.git/HEAD"):
        for head in sorted(workspace.glob(pattern)):
            if (commit := _commit_in(head)) in (event.sha, event.commit):
                return CheckedOut(head.parents[1].relative_to(workspace), commit)
    return CheckedOut(Path(), event.sha)


def _commit_in(head: Path) -> str:
    try:
        text = head.read_text(errors="replace").strip()
        return (head.parent / text[5:]).read_text().strip() if text.startswith("ref: ") else text
    except (OSError, ValueError):
        return ""


def with_exact_base(api: Api, event: Event, checkout: CheckedOut, target: str) -> tuple[Event, list[str]]:
    """`event` with the commit that differs from the checkout by the change alone, and notes for the reader.

    `target` is the branch that runs are compared with.
    """
    if event.pull_request is None and not (event.on_branch and event.ref != target == event.default_branch):
        pushed_to_target = event.on_branch and event.ref == target and event.before
        return replace(event, base_commit=event.before, base_branch=target) if pushed_to_target else event, []
    branch = event.base_branch or target
    try:
        if event.pull_request is not None and checkout.commit != event.commit:
            commit = _first_parent(api, event)
        else:
            # It lacks whatever the other branch gained after the two parted.
            commit = _merge_base(api, event.base_commit or branch, event.commit)
    except GitHubError as error:
        if error.status not in (401, 403, 404):
            raise unread("find the base", error) from None
        return event, [f"{_explained('find the exact base', error)}"]
    return replace(event, base_commit=commit, base_branch=branch), []


def _first_parent(api: Api, event: Event) -> str | None:
    """The event's own `base.sha` can be hours older than what GitHub merged the pull request into."""
    parents = [parent.sha for parent in persist(lambda: api.repository.get_git_commit(event.sha)).parents]
    # Once a pull request has been squashed or rebased, the event's commit is no longer a test merge.
    return parents[0] if parents[1:] == [event.commit] else event.base_commit


def _merge_base(api: Api, one: str, other: str) -> str:
    return persist(
        lambda: api.repository.compare(one, other, comparison_commits_per_page=1).merge_base_commit.sha
    )


def revision(api: Api, commit: str, name: str | None, checkout: CheckedOut) -> BaseRevision:
    """Nothing is fetched until the run has a question for it."""

    def unpack(folder: Path) -> None:
        with tempfile.TemporaryFile() as archive:
            try:
                address = f"{api.repository.url}/tarball/{commit}"
                persist(lambda: api.download(address, archive, MAX_ARCHIVE_MB))
                archive.seek(0)
                _extract(archive, folder / checkout.folder)
            except GitHubError as error:
                raise InfraError(_explained(f"fetch the files of {commit[:7]}", error)) from None
            except TooLarge as reason:
                raise InfraError(f"The archive of {commit[:7]} {reason}.") from None
            except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
                raise InfraError(f"The archive of {commit[:7]} cannot be unpacked.", str(error)) from None

    return BaseRevision(commit, name, unpack)


def _explained(what: str, error: GitHubError) -> str:
    # Here it is the commit that is missing, as after a forced push.
    if error.status == 404:
        return f"Could not {what}: {error}."
    return str(unread(what, error, _PERMISSION))


def _extract(archive: IO[bytes], folder: Path) -> None:
    count = size = 0

    def admit(member: tarfile.TarInfo, destination: str) -> tarfile.TarInfo | None:
        nonlocal count, size
        count, size = count + 1, size + member.size
        if count > MAX_FILES or size > MAX_UNPACKED_MB * 1e6:
            raise TooLarge(f"unpacks to more than {MAX_UNPACKED_MB:,} MB or {MAX_FILES:,} files")
        # GitHub puts everything in one folder, named after the commit.
        if not (name := member.name.partition("/")[2]):
            return None
        try:
            return tarfile.data_filter(member.replace(name=name), destination)
        except (tarfile.AbsoluteLinkError, tarfile.LinkOutsideDestinationError):
            # A repository may hold such a link, and it leads nowhere in the server's container either.
            return None

    folder.mkdir(parents=True, exist_ok=True)
    # tarfile's own decompression takes an archive that was cut between two files for a whole one.
    with gzip.open(archive) as plain, tarfile.open(fileobj=plain, mode="r|") as files:
        files.extractall(folder, filter=admit)

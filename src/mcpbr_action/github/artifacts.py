"""Artifacts: their names, and fetching a stored run folder, whose size, names and content are not trusted."""

import itertools
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import IO

import requests
from github.Artifact import Artifact
from github.WorkflowRun import WorkflowRun

from mcpbr_action.github import workflow_commands
from mcpbr_action.github.event import Event, workflow_file
from mcpbr_action.github_api.client import Api, GitHubError, TooLarge, check_size, persist, unread
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import RESULTS, RunFolder, read_run
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.secrets import Redactor

# The workflow's token has 1,000 requests an hour for the whole repository.
MAX_ARTIFACTS = 5_000
MAX_ARCHIVE_MB = 1_000
MAX_UNPACKED_MB = 4_000
MAX_FILES = 200_000
MAX_RESULTS_MB = 50


class Unusable(Exception):
    """This artifact will not do, though an older one may. The message completes "it ..."."""


def named(api: Api, name: str) -> list[Artifact]:
    return persist(lambda: list(itertools.islice(api.repository.get_artifacts(name), MAX_ARTIFACTS)))


def trusted_run(api: Api, event: Event, run_id: int, events: Collection[str]) -> WorkflowRun | None:
    """The workflow run, if it is of this workflow and one of `events` set it off."""
    try:
        run = persist(lambda: api.repository.get_workflow_run(run_id).complete())
    except GitHubError as error:
        if error.status == 404:
            return None
        raise
    workflow = workflow_file(run.path) if workflow_file(event.workflow) else run.name
    return run if run.event in events and workflow == event.workflow else None


def artifacts_of(api: Api, run_id: int) -> dict[str, Artifact]:
    """What the jobs of one workflow run have stored. Where several attempts used one name, the newest."""
    stored = persist(lambda: list(api.repository.get_workflow_run(run_id).get_artifacts()))
    return {artifact.name: artifact for artifact in sorted(stored, key=lambda artifact: artifact.created_at)}


def download(api: Api, artifact: Artifact, folder: Path, *, results_only: bool = False) -> Run:
    """Unpack `artifact` into `folder`, and read its results."""
    unpack(api, artifact, folder, results_only=results_only)
    try:
        return read_run(folder / RESULTS)
    except UsageError:
        raise Unusable("holds no results that this version can read") from None


def unpack(api: Api, artifact: Artifact, folder: Path, *, results_only: bool = False) -> None:
    if artifact.expired:
        raise Unusable("has expired")
    with tempfile.TemporaryFile() as archive:
        try:
            persist(lambda: _fetch(api, artifact, archive))
        except TooLarge as reason:
            raise Unusable(str(reason)) from None
        except GitHubError as error:
            if error.status in (404, 410):
                raise Unusable("has expired") from None
            # The token could list it, so even a 403 is an outage and not a missing permission.
            raise GitHubError(str(error)) from None
        try:
            _extract(archive, folder, results_only)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError):
            raise Unusable("is not a readable archive") from None


def _fetch(api: Api, artifact: Artifact, archive: IO[bytes]) -> None:
    check_size(artifact.size_in_bytes, MAX_ARCHIVE_MB)
    api.download(artifact.archive_download_url, archive, MAX_ARCHIVE_MB)
    if archive.tell() < artifact.size_in_bytes and not zipfile.is_zipfile(archive):
        raise requests.ConnectionError("The download was cut short.")


def _extract(archive: IO[bytes], folder: Path, results_only: bool) -> None:
    with zipfile.ZipFile(archive) as contents:
        members = contents.infolist()
        if results_only:
            members = [member for member in members if member.filename == RESULTS]
            if sum(member.file_size for member in members) > MAX_RESULTS_MB * 1e6:
                raise Unusable(f"holds more than {MAX_RESULTS_MB} MB of results")
        # zipfile bounds what it inflates at a time for these methods alone, and GitHub uses no other.
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise zipfile.BadZipFile
        # zipfile never yields more than a member declares, and it makes no links.
        if len(members) > MAX_FILES or sum(member.file_size for member in members) > MAX_UNPACKED_MB * 1e6:
            raise Unusable(f"unpacks to more than {MAX_UNPACKED_MB:,} MB or {MAX_FILES:,} files")
        paths = [PurePosixPath(member.filename) for member in members]
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise Unusable("names files outside its folder")
        contents.extractall(folder, members)


def artifact_name(leg: str, shard: tuple[int, int] | None = None) -> str:
    """No `id` can make a shard's name into one that references are found by."""
    kind = f"mcpbr-shard-{shard[0]}-of-{shard[1]}" if shard else "mcpbr-results"
    return f"{kind}-{leg}" if leg else kind


def attempt_name(leg: str, attempt: int) -> str:
    """For a re-run that must not replace what an earlier attempt stored."""
    return artifact_name(leg).replace("results", f"attempt-{attempt}", 1)


def earlier_attempt(api: Api, run_id: int, name: str) -> Artifact | None:
    try:
        return artifacts_of(api, run_id).get(name)
    except GitHubError as error:
        raise unread("fetch the earlier attempt", error) from None


def restore(api: Api, artifact: Artifact, folder: Path) -> bool:
    """Make `folder` the run folder that an earlier job stored, and say whether that could be read."""
    with tempfile.TemporaryDirectory(prefix="mcpbr-attempt-") as scratch:
        try:
            # A job that was killed has trials but no results.
            unpack(api, artifact, Path(scratch))
        except Unusable as reason:
            workflow_commands.annotate(
                "warning", "Starting again", f"The earlier attempt's artifact {reason}."
            )
            return False
        except GitHubError as error:
            # Going ahead would pay for its trials again, and then replace them.
            raise unread("fetch the earlier attempt", error) from None
        restored = RunFolder(folder, Redactor())
        with locked(folder):
            restored.claim(replace=True)
            shutil.copytree(scratch, folder, dirs_exist_ok=True)
    return True


def fetch_shards(api: Api, run_id: int, leg: str, scratch: Path) -> list[Path]:
    """The folders of the shards that have results. The merge names those that are missing."""
    folders = []
    try:
        for name, artifact in artifacts_of(api, run_id).items():
            found = re.match(r"mcpbr-shard-(\d+)-of-(\d+)", name)
            if not found or name != artifact_name(leg, (int(found[1]), int(found[2]))):
                continue
            try:
                download(api, artifact, scratch / name)
                folders.append(scratch / name)
            except Unusable as reason:
                workflow_commands.annotate(
                    "warning", "A shard was left out", f"The artifact {name} {reason}."
                )
    except GitHubError as error:
        raise unread("fetch the shards", error) from None
    return folders

"""Artifacts: their names, and fetching a stored run folder, whose size, names and content are not trusted."""

import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO

import requests
from github import GithubException
from github.Artifact import Artifact

from mcpbr_action.github import workflow_commands
from mcpbr_action.github.client import TIMEOUT, Api, GitHubError, persist, unread
from mcpbr_action.record.folder_lock import locked
from mcpbr_action.record.run import Run
from mcpbr_action.record.store import RESULTS, RunFolder, read_run
from mcpbr_action.util.errors import InfraError, UsageError
from mcpbr_action.util.secrets import Redactor

MAX_ARCHIVE_MB = 1_000
MAX_UNPACKED_MB = 4_000
MAX_FILES = 200_000
MAX_RESULTS_MB = 50


class Unusable(Exception):
    """This artifact will not do, though an older one may. The message completes "it ..."."""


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
    _check_archive_size(artifact.size_in_bytes)
    with tempfile.TemporaryFile() as archive:
        try:
            persist(lambda: _fetch(api, artifact, archive))
        except GitHubError as error:
            if error.status in (404, 410):
                raise Unusable("has expired") from None
            # The token could list it, so even a 403 is an outage and not a missing permission.
            raise GitHubError(str(error)) from None
        try:
            _extract(archive, folder, results_only)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError):
            raise Unusable("is not a readable archive") from None


def _check_archive_size(size: int) -> None:
    if size > MAX_ARCHIVE_MB * 1_000_000:
        raise Unusable(f"is larger than {MAX_ARCHIVE_MB:,} MB")


def _fetch(api: Api, artifact: Artifact, archive: IO[bytes]) -> None:
    status, headers, _ = api.github.requester.requestJson("GET", artifact.archive_download_url)
    if status != 302:
        raise GithubException(status, headers=headers)
    archive.seek(0)
    archive.truncate()
    # The address is signed and belongs to another service, which must not see the token.
    with requests.get(headers["location"], stream=True, timeout=TIMEOUT) as response:
        if not response.ok:
            raise GithubException(response.status_code)
        for chunk in response.iter_content(1 << 20):
            archive.write(chunk)
            _check_archive_size(archive.tell())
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


def restore_attempt(api: Api, run_id: int, name: str, folder: Path) -> bool:
    """Put what an earlier attempt stored as `name` into `folder`, and say whether there was anything."""
    with tempfile.TemporaryDirectory(prefix="mcpbr-attempt-") as scratch:
        try:
            if not (artifact := artifacts_of(api, run_id).get(name)):
                return False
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
    if not folders:
        raise InfraError(
            "No shard stored any results; see the shards' logs, "
            "and check that this job `needs` them and has the same `id`."
        )
    return folders

"""This workflow run's own artifacts: their names, a job's earlier attempt, and the shards."""

import re
import shutil
import tempfile
from pathlib import Path

from mcpbr_action.github import workflow_commands
from mcpbr_action.github.artifacts import Unusable, artifacts_of, download, unpack
from mcpbr_action.github.client import Api, GitHubError, unread
from mcpbr_action.record.store import RunFolder
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.secrets import Redactor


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
        RunFolder(folder, Redactor()).claim(replace=True)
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

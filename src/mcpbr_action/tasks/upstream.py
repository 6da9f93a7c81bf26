"""Gives each task what answers its server's requests, which is part of its experiment."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.record.store import file_name
from mcpbr_action.tasks.task import Task
from mcpbr_action.upstream.recordings.folder import Folder
from mcpbr_action.upstream.script import Script
from mcpbr_action.util.json_data import digest

_KEY = ["mcp_server", "upstream"]


def with_upstream(
    project: Project, tasks: Sequence[Task], known: Sequence[str]
) -> tuple[list[Task], list[Path]]:
    """`known` has the id of every task, selected or not. The paths are to be kept from the server."""
    folder = None
    if project.config.mcp_server.recordings:
        if not (path := recordings_folder(project)).is_dir():
            raise project.document.error(
                _KEY,
                f"there is no folder {project.checkout.display(path)}; make it with `mcpbr-action record`, "
                "or write `live` or `stand-in`.",
            )
        folder = Folder(project.checkout, path, set(map(file_name, known)))
    return [_with_script(task, folder) for task in tasks], [folder.path] if folder else []


def recordings_folder(project: Project) -> Path:
    if not (name := project.config.mcp_server.recordings):
        raise project.document.error(
            _KEY, "set `mcp_server.upstream` to the folder for the recordings, such as `recordings`."
        )
    path = project.checkout.path(name)
    if path.is_file() or project.checkout.path(".").is_relative_to(path):
        raise project.document.error(_KEY, "the recordings need a folder of their own, such as `recordings`.")
    return path


def _with_script(task: Task, folder: Folder | None) -> Task:
    script = Script(
        task.upstream.by_hand if task.upstream else (),
        folder.takes(file_name(task.recorded_as)) if folder else None,
        task.told,
    )
    by_hand = [reply.model_dump(exclude_defaults=True) for reply in script.by_hand]
    recorded = "stand-in" if script.takes is None else [take.fingerprint for take in script.takes]
    return replace(task, upstream=script, fingerprint=digest(task.fingerprint, by_hand, recorded))

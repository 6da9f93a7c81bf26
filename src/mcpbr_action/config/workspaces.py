"""A project's manifests, and the workspaces that they make. A file that cannot be read says nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from mcpbr_action.config.documents import parse_yaml
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_json, read_limited, read_text
from mcpbr_action.util.json_data import Json, as_object, mapping_at

Manifest = Literal["package.json", "pyproject.toml", "Cargo.toml"]

_MANIFESTS: tuple[Manifest, ...] = ("package.json", "pyproject.toml", "Cargo.toml")
_NOT_THE_PROJECTS = re.compile(r"\..*|node_modules|venv|vendor|target|dist|__\w+__")
_MOST_FOLDERS = 20_000


def settings_in(file: Path) -> Json:
    with suppress(UsageError, OSError, ValueError, RecursionError):
        if not _is_plain(file):
            return {}
        if file.suffix == ".json":
            return as_object(read_json(file, file.name))
        if file.suffix == ".toml":
            import tomllib

            return tomllib.loads(read_text(file, file.name))
        return parse_yaml(file.name, read_limited(file, file.name)).data
    return {}


def text_in(file: Path) -> str:
    with suppress(UsageError, OSError):
        return read_text(file, file.name, 50_000_000, errors="replace") if _is_plain(file) else ""
    return ""


def _is_plain(file: Path) -> bool:
    # A pull request's link could lead to the runner's own files.
    return file.is_file() and not file.is_symlink()


def texts_at(data: Json, key: str) -> list[str]:
    found = data.get(key)
    return [item for item in found if isinstance(item, str)] if isinstance(found, list) else []


def upwards(folder: Path, top: Path) -> list[Path]:
    """`folder` and those above it, as far as `top`."""
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)]


def folders_with(name: str, top: Path) -> Iterator[Path]:
    """Where a file of that name is, leaving out what was installed or built."""
    for _, (folder, folders, files) in zip(range(_MOST_FOLDERS), os.walk(top), strict=False):
        folders[:] = sorted(each for each in folders if not _NOT_THE_PROJECTS.fullmatch(each))
        if name in files:
            yield Path(folder)


def repository_of(folder: Path) -> Path:
    """The top of its git repository, or the folder itself if it is in none."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), folder)


def outermost_workspace(folder: Path) -> Path:
    """The workspace, in any language, that `folder` is a package of, or else `folder`."""
    top = repository_of(folder)
    found = (workspace_of(folder, name, top) for name in _MANIFESTS if os.path.lexists(folder / name))
    return min(found, key=lambda each: len(each.parts), default=folder)


def workspace_of(package: Path, manifest: Manifest, top: Path) -> Path:
    """The nearest folder that lists `package` as a member, or else `package`."""
    above = upwards(package, top)[1:]
    return next((each for each in above if _lists(_patterns(each, manifest), each, package)), package)


def members(workspace: Path, manifest: Manifest) -> list[Path]:
    patterns = _patterns(workspace, manifest)
    found = folders_with(manifest, workspace) if patterns else ()
    return [each for each in found if each != workspace and _lists(patterns, workspace, each)]


def _patterns(folder: Path, manifest: Manifest) -> list[str]:
    """One that starts with `!` excludes."""
    data = settings_in(folder / manifest)
    if manifest == "package.json":
        return (
            texts_at(settings_in(folder / "pnpm-workspace.yaml"), "packages")
            or texts_at(data, "workspaces")
            or texts_at(mapping_at(data, "workspaces"), "packages")
        )
    holder = data if manifest == "Cargo.toml" else mapping_at(mapping_at(data, "tool"), "uv")
    section = mapping_at(holder, "workspace")
    return [*texts_at(section, "members"), *(f"!{each}" for each in texts_at(section, "exclude"))]


def _lists(patterns: list[str], workspace: Path, package: Path) -> bool:
    parts = package.relative_to(workspace).parts
    matching = [each for each in patterns if _matches(Path(each.removeprefix("!")).parts, parts)]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def _matches(pattern: tuple[str, ...], parts: tuple[str, ...]) -> bool:
    reached = {0}
    for step in pattern:
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}
        if not reached:
            return False
    return len(parts) in reached

"""The base's files, and the project that they make with the change's experiment."""

import contextlib
import filecmp
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.extends import extended
from mcpbr_action.config.project import Project, load_project
from mcpbr_action.config.server import ServerConfig
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import map_text

_NPM_MANIFESTS = ("package.json", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")


def own_project(project: Project, root: Path, environ: Mapping[str, str]) -> Project | None:
    """The base's version of the config, if it has one and the change's server comes from that file."""
    checkout, name = Checkout(root, project.checkout.confined), project.document.name
    written = None
    with contextlib.suppress(UsageError):
        written = extended(project.checkout, project.checkout.yaml(name)).data.get("mcp_server")
    if Path(name).is_absolute() or not (root / name).is_file():
        return None
    if written is None or written != project.document.data.get("mcp_server"):
        return None
    flags = {key: getattr(project.config, key) for key in project.document.overridden}
    return load_project(checkout, checkout.yaml(name), environ, flags)


def server_in(root: Path, server: ServerConfig, checkout: Checkout) -> ServerConfig:
    """`server` with its paths into the checkout turned to `root`. A virtualenv stays the checkout's."""
    real = checkout.path(".")
    environments = [f"{marker.parent.name}/" for marker in real.glob("*/pyvenv.cfg")]
    kept = "".join(f"(?!/{re.escape(name)})" for name in environments)
    inside = re.compile(rf"(?<![\w./-]){re.escape(str(real))}(?![\w.-]){kept}")
    moved = map_text(
        server.model_dump(exclude_unset=True), lambda text: inside.sub(lambda _: str(root), text)
    )
    if (server.command or "").removeprefix("./").startswith(tuple(environments)):
        moved["command"] = str(real / (server.command or ""))
    return ServerConfig.model_validate(moved)


def furnish(root: Path, server: ServerConfig, checkout: Checkout) -> None:
    """Give the base what git does not hold, as far as that cannot carry the change into it."""
    real = checkout.path(".")
    for file in real.glob(".env*"):
        if file.is_file() and not file.is_symlink() and _is_free(root / file.name):
            shutil.copy(file, root)
    if (real / ".git").exists():
        # So that its copy in a container is made a repository too.
        (root / ".git").mkdir(exist_ok=True)
    packages = real / "node_modules"
    if (
        not server.build
        and packages.is_dir()
        and not packages.is_symlink()
        and _is_free(root / packages.name)
    ):
        manifests = [name for name in _NPM_MANIFESTS if (real / name).exists()]
        if filecmp.cmpfiles(real, root, manifests, shallow=False)[0] == manifests:
            shutil.copytree(packages, root / packages.name, symlinks=True)


def moved_to(root: Path, path: Path, checkout: Checkout) -> Path:
    real = checkout.path(".")
    return root / (real / path).relative_to(real) if (real / path).is_relative_to(real) else path


def with_server(project: Project, root: Path, server: ServerConfig, own: Project | None) -> Project:
    """It is probed as the change's server is, with no model and none of the change's files."""
    judged_by = own.config.checks if own else project.config.checks
    checks = project.config.checks.model_copy(
        update={
            "model": None,
            "snapshot": None,
            "sarif": [],
            "waivers": judged_by.waivers if own else [],
            "fail_under": judged_by.fail_under,
        }
    )
    checkout = Checkout(root, project.checkout.confined)
    written = own or project
    return replace(
        project.with_settings(mcp_server=server, checks=checks),
        checkout=checkout,
        server_templates=written.server_templates,
        server_variables=written.server_variables,
    )


def _is_free(path: Path) -> bool:
    return not (path.exists() or path.is_symlink())

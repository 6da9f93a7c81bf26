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
from mcpbr_action.config.toolchain import node
from mcpbr_action.config.toolchain.python import makes_a_virtualenv
from mcpbr_action.config.workspaces import members, upwards, workspace_of
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.text import map_text

# What a build of the change leaves among the packages.
_BUILD_CACHES = shutil.ignore_patterns(".cache", ".tmp", "*.tsbuildinfo")


def own_project(project: Project, checkout: Checkout, environ: Mapping[str, str]) -> Project | None:
    """The base's version of the config, if it has one and the change's server comes from that file."""
    name = project.document.name
    written = None
    with contextlib.suppress(UsageError):
        written = extended(project.checkout, project.checkout.yaml(name)).data.get("mcp_server")
    if Path(name).is_absolute() or not (checkout.root / name).is_file():
        return None
    if written is None or written != project.document.data.get("mcp_server"):
        return None
    flags = {key: getattr(project.config, key) for key in project.document.overridden}
    return load_project(checkout, checkout.yaml(name), environ, flags)


def server_in(top: Path, server: ServerConfig, checkout: Checkout) -> ServerConfig:
    """`server` with its paths into the checkout turned to a copy's `top`.

    A virtualenv stays the checkout's, unless the build makes one.
    """
    real = checkout.path(".")
    markers = () if makes_a_virtualenv(server.build or "") else real.glob("*/pyvenv.cfg")
    environments = [f"{marker.parent.name}/" for marker in markers]
    kept = "".join(f"(?!/{re.escape(f'{checkout.subfolder / name}/')})" for name in environments)
    inside = re.compile(rf"(?<![\w./-]){re.escape(str(checkout.top))}(?![\w.-]){kept}")
    moved = map_text(server.model_dump(exclude_unset=True), lambda text: inside.sub(lambda _: str(top), text))
    if (server.command or "").removeprefix("./").startswith(tuple(environments)):
        moved["command"] = str(real / (server.command or ""))
    return ServerConfig.model_validate(moved)


def furnish(base: Checkout, server: ServerConfig, checkout: Checkout) -> None:
    """Give the base what git does not hold, as far as that cannot carry the change into it."""
    real, root = checkout.path("."), base.path(".")
    for folder, copy in zip(upwards(real, checkout.top), upwards(root, base.top), strict=False):
        for file in folder.glob(".env*"):
            if file.is_file() and not file.is_symlink() and _is_free(copy / file.name):
                shutil.copy(file, copy)
    if checkout.is_in_git:
        # So that its copy in a container is made a repository too.
        (base.top / ".git").mkdir(exist_ok=True)
    packages, node_workspace = real / "node_modules", workspace_of(real, node.MANIFEST, checkout.top)
    if (
        not server.has_a_build
        # A workspace has packages in many folders, and links between them.
        and not members(real, node.MANIFEST)
        and node_workspace == real
        and packages.is_dir()
        and not packages.is_symlink()
        and _is_free(root / packages.name)
    ):
        manifests = [name for name in (node.MANIFEST, *node.LOCK_FILES) if (real / name).exists()]
        if filecmp.cmpfiles(real, root, manifests, shallow=False)[0] == manifests:
            shutil.copytree(packages, root / packages.name, symlinks=True, ignore=_BUILD_CACHES)


def moved_to(top: Path, path: Path, checkout: Checkout) -> Path:
    whole = checkout.path(".") / path
    return top / whole.relative_to(checkout.top) if whole.is_relative_to(checkout.top) else path


def with_server(project: Project, checkout: Checkout, server: ServerConfig, own: Project | None) -> Project:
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
    written = own or project
    return replace(
        project.with_settings(mcp_server=server, checks=checks),
        checkout=checkout,
        server_templates=written.server_templates,
        server_variables=written.server_variables,
    )


def _is_free(path: Path) -> bool:
    return not (path.exists() or path.is_symlink())

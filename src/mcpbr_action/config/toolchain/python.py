"""Projects of uv, Poetry and pip. Each installs into the project's own `.venv`, and nowhere else."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from mcpbr_action.config.toolchain.files import Files, OwnServer, has
from mcpbr_action.config.workspaces import members, settings_in, text_in, texts_at, workspace_of
from mcpbr_action.util.json_data import Json, mapping_at, text_at

MANIFEST: Final = "pyproject.toml"

_PROJECT_FILES = (MANIFEST, "requirements.txt", "setup.py")
_IN_A_VIRTUALENV = re.compile(r"(?:.*/)?\.?venv/bin/([^/]+)")
_MAKES_A_VIRTUALENV = re.compile(r"venv|\buv (sync|run)\b|\bpoetry install\b")
_BY_WHATEVER_IS_ON_PATH = re.compile(
    r"(?<![\w/.-])(pip[\d.]*|python[\d.]* +(-m *pip|setup\.py)|poetry)( +-\S+)* +(install|develop|sync)\b"
)
_PLACED_BY_THE_BUILD = re.compile(r"activate\b|--target\b|/python[\d.]* -m pip|VIRTUAL_ENV=")
_INTERPRETER = re.compile(r"python(3(\.\d+)?)?")
_RUNNERS = ("fastmcp", "mcp", "uvicorn")
_SDK = re.compile(r"^\s*(fast)?mcp(?![\w.-])", re.IGNORECASE | re.MULTILINE)
_SERVER_FILES = ("server.py", "mcp_server.py", "main.py", "src/server.py", "src/main.py", "app.py")
# Each start gets a fresh container, and would compile all that it imports again.
_SYNC, _POETRY = "uv sync --inexact --compile-bytecode", "poetry install --compile --only main"
_VIRTUALENV = "(test -d .venv || python3 -m venv .venv)"
# uv downloads other Pythons from GitHub, which a runner behind a mirror cannot reach.
_PINNED_IF_TO_BE_HAD = "(test -d .venv || uv venv || uv venv --python python3)"
# One that uv made has no pip.
_WITH_PIP = f"{_VIRTUALENV} && .venv/bin/python -m ensurepip --default-pip"
_ANY_PIP = 'export PIP_PYTHON="$VIRTUAL_ENV/bin/python" PIP_REQUIRE_VIRTUALENV=1'


def settings(files: Files, argv: Sequence[str]) -> Json:
    if tuple(argv[:2]) == ("uv", "run"):
        # It installs by itself, but a first start has less time for that than a build.
        plain = files.state == "clean" and argv[2:] and not argv[2].startswith("-")
        return {"build": _SYNC} if plain and has(files.root, MANIFEST) else {}
    by_poetry = tuple(argv[:2]) == ("poetry", "run") and len(argv) > 2
    program, *words = argv[2:] if by_poetry else argv
    in_a_virtualenv = _IN_A_VIRTUALENV.fullmatch(program)
    # On this machine the user's own environment counts, unless the command names one that is not there.
    if not files.in_container and not (
        in_a_virtualenv and files.inside(program) and not has(files.root, program)
    ):
        return {}
    name = in_a_virtualenv[1] if in_a_virtualenv else program
    if (package := _package(files, name, words, is_python=bool(in_a_virtualenv) or by_poetry)) is None:
        return {}
    workspace = workspace_of(package, MANIFEST, files.top)
    if not (steps := _installing(package, workspace)):
        return {}
    command = workspace / ".venv/bin" / ("python" if _INTERPRETER.fullmatch(name) else name)
    return {"build": files.script(workspace, steps)} | (
        {} if by_poetry else {"command": files.named(command)}
    )


def servers(files: Files) -> Iterator[OwnServer]:
    for folder in (files.root, *members(files.root, MANIFEST)):
        data = settings_in(folder / MANIFEST)
        extras = [line for name in _extras(data) for line in texts_at(optional_of(data), name)]
        needs = [*dependencies_of(data), *extras, text_in(folder / "requirements.txt")]
        if not any(map(_SDK.search, needs)):
            continue
        own, scripts = text_at(mapping_at(data, "project"), "name"), _scripts(data)
        if scripts:
            argv = [min(scripts, key=lambda name: ("mcp" not in name, name != own, len(name)))]
        elif file := next((name for name in _SERVER_FILES if has(folder, name)), None):
            argv = ["python", files.named(folder / file)]
        elif mains := sorted([*folder.glob("src/*/__main__.py"), *folder.glob("*/__main__.py")]):
            argv = ["python", "-m", mains[0].parent.name]
        else:
            continue
        name = Path(argv[-1]).name
        yield OwnServer(argv, folder, [name, name.replace("-", "_")])


def makes_a_virtualenv(build: str) -> bool:
    return bool(_MAKES_A_VIRTUALENV.search(build)) or _installs_anywhere(build)


def kept_in_the_project(build: str, root: Path, path: str) -> tuple[str, dict[str, str]]:
    """A user's `build` for this machine, and the variables with which its `pip install` goes to `.venv`."""
    if not _installs_anywhere(build):
        return build, {}
    folder = root / ".venv"
    return f"{_WITH_PIP} >/dev/null || exit\n{_ANY_PIP}\n{build}", {
        "PATH": f"{folder}/bin:{path}",
        "VIRTUAL_ENV": str(folder),
    }


def _installs_anywhere(build: str) -> bool:
    return bool(_BY_WHATEVER_IS_ON_PATH.search(build)) and not _PLACED_BY_THE_BUILD.search(build)


def _package(files: Files, program: str, words: Sequence[str], *, is_python: bool) -> Path | None:
    """The folder whose dependencies the command needs."""
    if "/" not in program:
        for folder in (files.root, *members(files.root, MANIFEST)):
            if program in _scripts(settings_in(folder / MANIFEST)):
                return folder
    if not (is_python or _INTERPRETER.fullmatch(program) or program in _RUNNERS):
        return None
    script = next((word for word in words if word.endswith(".py")), None)
    if script is None:
        return files.nearest(files.root, *_PROJECT_FILES)
    path = files.inside(script)
    return path and files.nearest(path.parent, *_PROJECT_FILES)


def _installing(package: Path, workspace: Path) -> list[str]:
    """None of them removes a package from a `.venv` that is there already."""
    data = settings_in(package / MANIFEST)
    tools, extras = mapping_at(data, "tool"), _extras(data)
    listed, is_a_project = has(package, "requirements.txt"), "project" in data
    by_poetry = has(package, "poetry.lock") or "dependencies" in mapping_at(tools, "poetry")
    # pip cannot install an application that has no build system.
    by_uv = "uv" in tools or (dependencies_of(data) and "build-system" not in data and not listed)
    if package != workspace or (is_a_project and (has(package, "uv.lock") or (by_uv and not by_poetry))):
        member = ["--package", text_at(mapping_at(data, "project"), "name")] if package != workspace else []
        sync = shlex.join([*_SYNC.split(), "--no-dev", *member, *(f"--extra={x}" for x in extras)])
        return (
            [_PINNED_IF_TO_BE_HAD, f"{sync} --python .venv"] if has(workspace, ".python-version") else [sync]
        )
    if by_poetry:
        # Poetry would otherwise prefer an environment that it keeps elsewhere.
        install = [*_POETRY.split(), *(f"--extras={name}" for name in extras)]
        install += [] if _poetry_finds_a_package(package, data) else ["--no-root"]
        return [_VIRTUALENV, f'VIRTUAL_ENV="$PWD/.venv" {shlex.join(install)}']
    wanted = ["-r", "requirements.txt"] if listed else []
    if (is_a_project and "build-system" in data) or has(package, "setup.py"):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    return [_WITH_PIP, f".venv/bin/python -m pip install {shlex.join(wanted)}"] if wanted else []


def _poetry_finds_a_package(folder: Path, data: Json) -> bool:
    """Poetry 2 fails on a project of loose scripts, which earlier versions let pass."""
    poetry = mapping_at(mapping_at(data, "tool"), "poetry")
    name = text_at(mapping_at(data, "project"), "name") or text_at(poetry, "name")
    module = re.sub(r"[-_.]+", "_", name).lower()
    places = (folder, folder / "src")
    return (
        bool(_scripts(data)) or "packages" in poetry or any(has(at, module, f"{module}.py") for at in places)
    )


def dependencies_of(data: Json) -> list[str]:
    poetry = mapping_at(mapping_at(data, "tool"), "poetry")
    return [*texts_at(mapping_at(data, "project"), "dependencies"), *mapping_at(poetry, "dependencies")]


def optional_of(data: Json) -> Json:
    return mapping_at(mapping_at(data, "project"), "optional-dependencies")


def _extras(data: Json) -> list[str]:
    """A library whose server is optional keeps the SDK in an extra."""
    if any(map(_SDK.search, dependencies_of(data))):
        return []
    extras = optional_of(data)
    holding = [name for name in extras if any(map(_SDK.search, texts_at(extras, name)))]
    return sorted(holding, key=lambda name: len(texts_at(extras, name)))[:1]


def _scripts(data: Json) -> list[str]:
    poetry = mapping_at(mapping_at(data, "tool"), "poetry")
    return [*mapping_at(mapping_at(data, "project"), "scripts"), *mapping_at(poetry, "scripts")]

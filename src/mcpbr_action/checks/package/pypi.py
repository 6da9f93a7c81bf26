"""A package for PyPI."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from shlex import join, quote

from mcpbr_action.checks.package.published import (
    FOLDER,
    PACKED,
    Versions,
    in_the_container,
    with_on_path,
    writing,
)
from mcpbr_action.config.toolchain import python
from mcpbr_action.config.toolchain.files import Files
from mcpbr_action.config.workspaces import members, settings_in, texts_at, workspace_of
from mcpbr_action.record.package import Release
from mcpbr_action.util.json_data import Json, mapping_at, objects_at, text_at

_VIRTUALENV = f"{FOLDER}/venv"
_NAME = re.compile(r"\s*([\w.-]*)")
_FROZEN = re.compile(r"^([\w.-]+)==(\S+)$", re.MULTILINE)
_EXTRAS = re.compile(r"--extras?[= ]([\w.-]+)|\.\[([\w., -]+)\]")
_TAKE_A_VALUE = (
    "--directory",
    "--project",
    "--package",
    "--extra",
    "--group",
    "--python",
    "-p",
    "--env-file",
)


@dataclass(frozen=True)
class PypiPackage:
    """A `Published`."""

    files: Files
    folder: Path
    command: list[str]
    at: int
    """The last word of the server's command line that it takes the place of."""
    extras: list[str]
    registry: str = "PyPI"
    installer: str = "uv"
    last_step: str = ""

    @property
    def name(self) -> str:
        return _name(self.folder)

    @property
    def obstacle(self) -> str:
        for folder in self._with_siblings:
            if _is_private(_manifest(folder)):
                return f"it depends on `{_name(folder)}`, which is private"
            sources = {
                _normal(name): source
                for each in (self._workspace, folder)
                for name, source in mapping_at(_tool(_manifest(each), "uv"), "sources").items()
            }
            for name in self._needs(folder):
                if name in sources and not mapping_at(sources, name).get("workspace"):
                    return f"it takes `{name}` from a source of its own"
        return "it has sources of its own" if "source" in _tool(_manifest(self.folder), "poetry") else ""

    @property
    def packing(self) -> str:
        """The wheel is made from the source archive, unless it can only be made directly."""
        steps = [self._choosing_python]
        for number, folder in enumerate(self._with_siblings):
            build = f"uv build -q --out-dir {PACKED}/{number}"
            steps.append(f"cd {in_the_container(self.files, folder)}; {build} || {build} --wheel")
        return "\n".join(steps)

    def installing(self, held_back: Sequence[Release]) -> str:
        """Away from the project's overrides, which users do not get."""
        extras = quote(f"[{','.join(self.extras)}]") if self.extras else ""
        siblings = " ".join(f"{PACKED}/{number}/*.whl" for number in range(1, len(self._with_siblings)))
        return "\n".join(
            [
                self._choosing_python,
                f"rm -rf {_VIRTUALENV}; uv venv -q {_VIRTUALENV}",
                f"cd {FOLDER}",
                writing("held-back.txt", "".join(f"{each.name}=={each.checkout}\n" for each in held_back)),
                f"uv pip install -q --python {_VIRTUALENV} --constraint held-back.txt "
                f'{join(self._indexes())} "$(echo {PACKED}/0/*.whl)"{extras} {siblings}',
            ]
        )

    @property
    def listings(self) -> tuple[str, str]:
        checkout = f"cd {in_the_container(self.files, self._workspace)} && uv pip freeze"
        return checkout, f"uv pip freeze --python {_VIRTUALENV}"

    def versions(self, checkout: bytes, fresh: bytes) -> tuple[Versions, Versions]:
        """`uv run` installs what is locked only when it starts."""
        entries = objects_at(settings_in(self._workspace / "uv.lock"), "package")
        locked = {text_at(each, "name"): text_at(each, "version") for each in entries}
        installed, own = _frozen(fresh), self._needs(self.folder)
        return locked | _frozen(checkout), dict(
            sorted(installed.items(), key=lambda each: each[0] not in own)
        )

    def argv(self, of_the_checkout: Sequence[str]) -> list[str]:
        program, *words = self.command
        words = [f"{_VIRTUALENV}/bin/{program}", *words, *of_the_checkout[self.at + 1 :]]
        return with_on_path(f"{_VIRTUALENV}/bin", words)

    @property
    def _choosing_python(self) -> str:
        """The checkout's. Otherwise uv would download the one that `.python-version` names."""
        return (
            f"cd {in_the_container(self.files, self._workspace)}; "
            '[ ! -x .venv/bin/python ] || export UV_PYTHON="$PWD/.venv/bin/python"'
        )

    def _indexes(self) -> Iterator[str]:
        for folder in dict.fromkeys((self.folder, self._workspace)):
            for index in objects_at(
                settings_in(folder / "uv.toml") or _tool(_manifest(folder), "uv"), "index"
            ):
                if not index.get("explicit"):
                    yield f"--{'default-index' if index.get('default') else 'index'}={text_at(index, 'url')}"

    def _needs(self, folder: Path) -> list[str]:
        data = _manifest(folder)
        optional = [line for name in self.extras for line in texts_at(python.optional_of(data), name)]
        return [_normal(line) for line in (*python.dependencies_of(data), *optional)]

    @cached_property
    def _workspace(self) -> Path:
        return workspace_of(self.folder, python.MANIFEST, self.files.top)

    @cached_property
    def _with_siblings(self) -> list[Path]:
        others = {_normal(_name(each)): each for each in _projects(self._workspace)}
        needed = [self.folder]
        for folder in needed:
            needed += [
                others[name] for name in self._needs(folder) if others.get(name) not in (None, *needed)
            ]
        return list(dict.fromkeys(needed))


def pypi_package(files: Files, argv: Sequence[str], build: str) -> PypiPackage | None:
    """The public package that has the server as a command, or as a module beside its commands."""
    at, root = _program(files, argv)
    if root is None or at >= len(argv):
        return None
    program, words = PurePosixPath(argv[at]).name, argv[at + 1 :]
    module = words[1] if program.startswith("python") and len(words) > 1 and words[0] == "-m" else ""
    for folder in _projects(root):
        data = _manifest(folder)
        scripts = mapping_at(mapping_at(data, "project"), "scripts") | mapping_at(
            _tool(data, "poetry"), "scripts"
        )
        if _is_private(data) or "build-system" not in data or not _name(folder):
            continue
        extras = _extras(data, f"{build} {' '.join(argv[:at])}")
        if program in scripts:
            return PypiPackage(files, folder, [program], at, extras)
        if module and _top(module) in (_top(text_at(scripts, name)) for name in scripts):
            # Otherwise Python would import it from the folder that it starts in.
            return PypiPackage(files, folder, ["python", "-I", "-m", module], at + 2, extras)
    return None


def _program(files: Files, argv: Sequence[str]) -> tuple[int, Path | None]:
    """Which word is the program behind `uv run` and its like, and the folder that they look in."""
    if argv[0] == "uvx":
        return (3, files.inside(argv[2])) if list(argv[1:2]) == ["--from"] and argv[2:] else (0, None)
    if argv[0] not in ("uv", "poetry"):
        return 0, files.root
    at, root = 1, files.inside(".")
    while at < len(argv) and (argv[at] == "run" or argv[at].startswith("-")):
        if argv[at].startswith("--with"):
            return at, None
        if argv[at] in ("--directory", "--project") and argv[at + 1 :]:
            root = files.inside(argv[at + 1])
        at += 2 if argv[at] in _TAKE_A_VALUE else 1
    return at, root


def _extras(data: Json, commands: str) -> list[str]:
    """Those that the checkout was installed with, since its tools may need them."""
    known = python.optional_of(data)
    named = {name.strip() for found in _EXTRAS.findall(commands) for name in "".join(found).split(",")}
    return [name for name in known if name in named or "--all-extras" in commands]


def _projects(folder: Path) -> list[Path]:
    return [folder, *members(folder, python.MANIFEST)]


def _is_private(data: Json) -> bool:
    """PyPI refuses a package with such a classifier."""
    classifiers = [
        *texts_at(mapping_at(data, "project"), "classifiers"),
        *texts_at(_tool(data, "poetry"), "classifiers"),
    ]
    unpackaged = False in (_tool(data, "uv").get("package"), _tool(data, "poetry").get("package-mode"))
    return unpackaged or any(each.startswith("Private ::") for each in classifiers)


def _manifest(folder: Path) -> Json:
    return settings_in(folder / python.MANIFEST)


def _tool(data: Json, name: str) -> Json:
    return mapping_at(mapping_at(data, "tool"), name)


def _name(folder: Path) -> str:
    data = _manifest(folder)
    return text_at(mapping_at(data, "project"), "name") or text_at(_tool(data, "poetry"), "name")


def _normal(requirement: str) -> str:
    found = _NAME.match(requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else ""


def _top(module: str) -> str:
    return re.split(r"[.:]", module)[0]


def _frozen(printed: bytes) -> Versions:
    return {_normal(name): version for name, version in _FROZEN.findall(printed.decode(errors="replace"))}

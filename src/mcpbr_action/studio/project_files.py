"""The project's configs and packs. A server is a config file, so `run -c` can use whatever is made here."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document, parse_yaml
from mcpbr_action.config.project import Project, load_project
from mcpbr_action.config.server_line import server_section, typed_server
from mcpbr_action.record.base import Record
from mcpbr_action.tasks.scenarios import loader
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import read_limited, read_text, replace_file
from mcpbr_action.util.json_data import digest

_YAML = (".yaml", ".yml")


class File(Record):
    path: str
    text: str
    version: str
    """Changes with the file, so that a save cannot undo an edit made elsewhere."""
    scenarios: list[str] = []
    problem: str = ""


# Each page and each save loads every pack, and parsing is nearly all of that.
_parsed = lru_cache(maxsize=500)(parse_yaml)


@dataclass(frozen=True)
class _Edited(Checkout):
    """The checkout as it would be with the `draft` saved. It parses a file again only once that changes."""

    draft: Document | None = None

    def yaml(self, name: str | Path) -> Document:
        path = self.path(name)
        if self.draft and path == self.path(self.draft.name):
            return self.draft
        return _parsed(self.display(path), read_limited(path, str(name)))


@dataclass(frozen=True)
class ProjectFiles:
    checkout: Checkout
    environ: Mapping[str, str]
    named_configs: Sequence[str] = ()

    def holds(self, name: str | Path) -> bool:
        return self.checkout.path(name).is_relative_to(self.checkout.path("."))

    def configs(self) -> list[str]:
        found = sorted(self.checkout.root.glob("mcpbr*.y*ml"), key=lambda path: (len(path.stem), path))
        return self._editable([*self.named_configs, *found])

    def require_config(self, config: str) -> None:
        if config not in self.configs():
            raise UsageError(f"`{config}` is not one of this project's configs.")

    def project(self, config: str) -> Project:
        self.require_config(config)
        return load_project(_Edited(self.checkout.root), self.checkout.yaml(config), self.environ, {})

    def add_server(self, name: str, target: str) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,32}", name):
            raise UsageError("A server's name has up to 32 letters, digits, `-` and `_`.")
        config = f"mcpbr.{name}.yaml"
        if (self.checkout.root / config).is_symlink() or self.checkout.path(config).exists():
            raise UsageError(f"{config} exists already; choose another name.")
        server = server_section({"name": name, **typed_server(target)})
        content = f"{server}scenarios: [scenarios/{name}.yaml]\n".encode()
        load_project(self.checkout, parse_yaml(config, content), self.environ, {})
        replace_file(self.checkout.path(config), content)
        return config

    def files(self, config: str) -> list[File]:
        """The config's packs, then the config."""
        self.require_config(config)
        try:
            project = self.project(config)
        except UsageError as problem:
            return [self._read(config).model_copy(update={"problem": str(problem)})]
        packs = [self._read(name) for name in self._packs(project)]
        for pack in packs:
            try:
                pack.scenarios = _scenario_ids(project, [pack.path]) if pack.version else []
            except UsageError as problem:
                pack.problem = str(problem)
        return [*packs, self._read(config)]

    def save(self, config: str, name: str, text: str, version: str) -> None:
        """Raises UsageError, and then has changed nothing."""
        files = self.files(config)
        current = next((file for file in files if file.path == name), None)
        if current is None:
            raise UsageError(f"{name} is neither {config} nor one of its packs within the project.")
        if current.problem and not current.version:
            raise UsageError(current.problem)
        if current.version != version:
            raise UsageError(f"{name} has changed since it was opened; copy your text and reload.")
        content, path = text.encode(errors="replace"), self.checkout.path(name)
        draft = parse_yaml(name, content)
        if name == config:
            load_project(self.checkout, draft, self.environ, {})
        else:
            project = replace(self.project(config), checkout=_Edited(self.checkout.root, draft=draft))
            others = [file.path for file in files if file.scenarios and file is not current]
            _check_pack(project, others, path)
        replace_file(path, content)

    def _packs(self, project: Project) -> list[str]:
        names: list[str | Path] = []
        for pattern in project.config.scenarios:
            try:
                names += loader.pack_files(project.with_settings(scenarios=[pattern]))
            except UsageError:
                # Nothing matches yet, so offer a file that would.
                name = pattern.replace("**/", "").replace("*", "starter")
                names.append(name if name.endswith(_YAML) else f"{name}/starter.yaml")
        return self._editable(names)

    def _editable(self, names: Sequence[str | Path]) -> list[str]:
        paths = [self.checkout.path(name) for name in names if self.holds(name)]
        return list(dict.fromkeys(self.checkout.display(path) for path in paths if path.suffix in _YAML))

    def _read(self, name: str) -> File:
        path = self.checkout.path(name)
        if not path.is_file():
            return File(path=name, text="", version="")
        try:
            text = read_text(path, name, errors="replace")
        except UsageError as problem:
            return File(path=name, text="", version="", problem=str(problem))
        return File(path=name, text=text, version=digest(text))


def _scenario_ids(project: Project, packs: list[str]) -> list[str]:
    return [entry.load().id for entry in loader.catalog(project.with_settings(scenarios=packs)).entries]


def _check_pack(project: Project, others: list[str], path: Path) -> None:
    """Load it as a run would, beside the packs whose ids it must not take."""
    new = not path.exists()
    if new:
        replace_file(path, b"")
    try:
        _scenario_ids(project, [*others, str(path)])
    finally:
        if new:
            path.unlink()

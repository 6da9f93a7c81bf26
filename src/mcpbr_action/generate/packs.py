"""The packs that a project has, and the new one that goes beside them."""

import contextlib
import itertools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.config.yaml_text import yaml_text
from mcpbr_action.replay.second_answers import is_cut_off
from mcpbr_action.tasks.scenarios.calls import Call
from mcpbr_action.tasks.scenarios.loader import pack_files
from mcpbr_action.tasks.scenarios.pack import Expectation, Fixture, Pack, Scenario
from mcpbr_action.tasks.scenarios.verifier import matches
from mcpbr_action.upstream.by_hand import is_in_a_body
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line

_STEM = "generated"
_LONGEST_ID = 60


@dataclass
class Packs:
    project: Project
    by_file: dict[Path, Pack]
    target: Path
    """Where the new pack is to go."""
    _given: set[str] = field(default_factory=set)

    def new_id(self, wish: str) -> str:
        """One that no pack has, and that has not been handed out."""
        taken = {scenario.id for scenario in self.scenarios} | {call.id for call in self.calls}
        plain = "-".join(re.findall(r"[a-z0-9]+", wish.lower()))[:_LONGEST_ID].rstrip("-") or "scenario"
        name = next(each for each in _numbered(plain) if each not in taken and each not in self._given)
        self._given.add(name)
        return name

    @property
    def scenarios(self) -> list[Scenario]:
        return [scenario for pack in self.by_file.values() for scenario in pack.scenarios]

    @property
    def calls(self) -> list[Call]:
        return [call for pack in self.by_file.values() for call in pack.calls]

    @property
    def checks(self) -> list[Expectation]:
        return [check for scenario in self.scenarios for check in scenario.rubric]

    def in_scenarios(self, tools: Collection[str]) -> set[str]:
        """The tools without which some scenario fails. `read_*` is met by any reader, so it names none."""
        required = filter(None, (check.must_call for check in self.checks))
        fitting = ([tool for tool in tools if matches(pattern, tool)] for pattern in required)
        return {each[0] for each in fitting if len(each) == 1}

    def fixture(self, like: str | None) -> Json:
        """What trials start from: that of the file `like`, or else of the first pack that may be borrowed."""
        if like is None:
            fixtures = itertools.starmap(fixture_of, self.by_file.items())
            return next(filter(self._may_be_borrowed, fixtures), {})
        document = self.project.checkout.yaml(like)
        data = document.with_json_at(is_in_a_body)
        given = {key: value for key, value in data.items() if key in Fixture.model_fields}
        if not (found := fixture_of(self.project.checkout.path(like), document.validate(Fixture, given))):
            raise UsageError(f"{like} has no `files`, `setup`, `env` or the like at its top level.")
        return found

    def _may_be_borrowed(self, fixture: Json) -> bool:
        """Commands that are given variables may hold a real token, and write to a live service."""
        may_write = "env" in fixture and ("setup" in fixture or "teardown" in fixture)
        is_safe = not may_write or is_cut_off(self.project.config.mcp_server)
        return is_safe and bool(fixture.keys() - {"serial", "image"})

    def save(self, heading: Sequence[str], pack: Json) -> list[str]:
        """Returns what to tell the user."""
        path = write_new(self.target, heading, pack)
        said = [f"Wrote {self.project.checkout.display(path)}. Read it before you commit it."]
        return (
            said
            if path in _configured(self.project)
            else [*said, "To run it, add it to the config's `scenarios`."]
        )


def read_packs(project: Project, output: str | None) -> Packs:
    """Those in the config, and any that were generated earlier and are not in it yet."""
    checkout, files = project.checkout, _configured(project)
    folder = files[0].parent if files else checkout.path("scenarios")
    if output is None:
        target = next(name for name in _names(folder / f"{_STEM}.yaml") if not os.path.lexists(name))
    elif os.path.lexists(checkout.root / output):
        raise UsageError(f"{output} exists already, and `generate` changes no file; name a new one.")
    elif (target := checkout.path(output)).suffix not in (".yaml", ".yml"):
        raise UsageError(f"{output} cannot be a pack; give --output a name that ends in .yaml.")
    nearest = next(each for each in target.parents if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise UsageError(f"Cannot write {checkout.display(target)}; name another file with --output.")
    earlier = [path for path in sorted(folder.glob("*.yaml")) if re.fullmatch(rf"{_STEM}(-\d+)?", path.stem)]
    return Packs(project, {path: _read(project, path) for path in [*files, *earlier]}, target)


def fixture_of(file: Path, fixture: Fixture) -> Json:
    """Its `files_from` is a whole path, until `pack_text` knows where the pack goes."""
    data = fixture.model_dump(mode="json", include=set(Fixture.model_fields), exclude_defaults=True)
    return data | {"files_from": file.parent / fixture.files_from} if fixture.files_from else data


def unused_folder(wish: Path) -> Path:
    """That one if it is empty, and else a new one within it."""
    if not (wish.is_dir() and any(wish.iterdir())):
        return wish
    return next(path for path in _names(wish / "generate") if not os.path.lexists(path))


def write_new(wish: Path, heading: Sequence[str], pack: Json) -> Path:
    """Never over a file, even one that has appeared in the meantime: the name then gets a number."""
    return next(path for path in _names(wish) if _create(path, pack_text(path, heading, pack)))


def pack_text(path: Path, heading: Sequence[str], pack: Json) -> bytes:
    """`heading` becomes comments."""

    def placed(part: Json) -> Json:
        folder = part.get("files_from")
        return (
            part | {"files_from": Path(os.path.relpath(folder, path.parent)).as_posix()} if folder else part
        )

    data = placed(pack) | ({"scenarios": list(map(placed, pack["scenarios"]))} if "scenarios" in pack else {})
    comments = "".join(f"# {one_line(line, 300)}\n" for line in heading)
    return (comments + yaml_text(data)).encode()


def _configured(project: Project) -> list[Path]:
    """A pattern that matches nothing yet is no mistake here: the new pack may be its first."""
    files: list[Path] = []
    for pattern in project.config.scenarios:
        with contextlib.suppress(UsageError):
            files += pack_files(project.with_settings(scenarios=[pattern]))
    return files


def _read(project: Project, path: Path) -> Pack:
    document = project.checkout.yaml(path)
    return document.validate(Pack, document.with_json_at(is_in_a_body))


def _numbered(name: str) -> Iterable[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def _names(first: Path) -> Iterator[Path]:
    return map(first.with_stem, _numbered(first.stem))


def _create(path: Path, content: bytes) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError), path.open("xb") as file:
            file.write(content)
            return True
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None
    return False

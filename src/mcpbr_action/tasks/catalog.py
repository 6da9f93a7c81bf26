"""What a benchmark's module provides."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mcpbr_action.config.project import Project
from mcpbr_action.record.base import Location
from mcpbr_action.record.run import Run
from mcpbr_action.sandbox.interface import LocalImage
from mcpbr_action.tasks.task import Task
from mcpbr_action.util.errors import UsageError


@dataclass(frozen=True)
class Entry:
    id: str
    load: Callable[[], Task]
    """Called for selected tasks only, so that a task which is not run cannot stop the run."""
    group: str = ""
    """A sample is spread evenly over the groups."""
    categories: Sequence[str] = ()
    """What `filter_category` may call it, beside its group."""
    where: str = ""
    """Its place in the data set, for messages."""


@dataclass(frozen=True)
class Catalog:
    entries: Sequence[Entry]
    answers: Sequence[Path] = ()
    """This and the fields below go into the `Suite`, which explains them."""
    notes: Callable[[Run], Sequence[str]] = lambda run: ()
    exports: Callable[[Run, Path], Mapping[str, bytes]] = lambda run, folder: {}


@dataclass(frozen=True)
class Benchmark:
    name: str
    description: str
    dataset: str
    """Used when the config names none."""
    catalog: Callable[[Project, str], Catalog]
    """It is given a local path, or a hub id with its commit."""
    only_local: bool = False


def ready_image(project: Project, name: str) -> str:
    """One of a benchmark's published images."""
    return name if project.config.use_prebuilt_images else LocalImage(name)


def _dataset_key(project: Project) -> str:
    """The key of the config that chose the data set."""
    return "dataset" if "dataset" in project.document.data else "benchmark"


def dataset_error(project: Project, message: str) -> UsageError:
    return project.document.error([_dataset_key(project)], message)


def locate(project: Project, file: Path | None, line: int = 1) -> Location:
    """A task's own file if GitHub can annotate it, else the line of the config that brought it in."""
    if file and file.is_relative_to(project.checkout.path(".")):
        return Location(path=project.checkout.display(file), line=line)
    return project.location(_dataset_key(project))

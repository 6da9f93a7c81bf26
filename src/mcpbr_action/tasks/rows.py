"""The rows of a data set, from a local file or folder or from the Hugging Face hub."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.project import Project
from mcpbr_action.tasks import hub, task_files
from mcpbr_action.tasks.catalog import dataset_error
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import json_error
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import one_line
from mcpbr_action.util.validation import explain

MAX_DATA_BYTES = 1_000_000_000
SUFFIXES = (".jsonl", ".json", ".parquet")

Columns = TypeVar("Columns", bound=BaseModel)


@dataclass(frozen=True)
class Row:
    values: Json
    where: str
    """For messages."""
    file: Path | None = None
    line: int = 1

    def parsed(self, columns: type[Columns]) -> Columns:
        try:
            return columns.model_validate(self.values)
        except ValidationError as invalid:
            raise UsageError(f"{self.where}: {explain(invalid.errors()[0], columns)}") from None


def may_be_json_text(complaint: str) -> BeforeValidator:
    """For a nested column, which tables and older files hold as JSON text."""

    def decoded(value: object) -> object:
        try:
            return json.loads(value) if isinstance(value, str) else value
        except ValueError:
            raise ValueError(complaint) from None

    return BeforeValidator(decoded)


def is_on_hub(project: Project, dataset: str) -> bool:
    """Otherwise it is a local path that exists."""
    if project.checkout.path(dataset).exists():
        return False
    if hub.ID.fullmatch(dataset) and not dataset.lower().endswith(SUFFIXES):
        return True
    raise dataset_error(project, f"{dataset} is not a file, a folder or a hub id (`owner/name`).")


def read_rows(project: Project, dataset: str, split: str) -> tuple[list[Row], list[Path]]:
    """The rows, and the local paths that hold them."""
    checkout = project.checkout
    if is_on_hub(project, dataset):
        return _hub_rows(project, dataset, split), []
    path = checkout.path(dataset)
    files = _split_files(project, path, split) if path.is_dir() else [path]
    rows = [row for file in files for row in read_file(checkout, file)]
    return rows, files if path == checkout.path(".") else list(dict.fromkeys([path, *files]))


def _hub_rows(project: Project, copy: str, split: str) -> list[Row]:
    name = copy.partition("@")[0]
    try:
        files = [hub.download_file(copy, file) for file in hub.file_names(copy) if _is_of(split, file)]
    except UsageError as problem:
        raise dataset_error(project, str(problem)) from None
    if not files:
        raise dataset_error(
            project, f"{name} has no `{split}` split in JSONL, JSON or parquet; download the one you want."
        )
    cache = Checkout(hub.cache_folder(copy))
    return [Row(row.values, f"{name}/{row.where}") for file in files for row in read_file(cache, file)]


def _is_of(split: str, file: str) -> bool:
    return file.lower().endswith(SUFFIXES) and split in re.split(r"[/._-]", file)


def _split_files(project: Project, folder: Path, split: str) -> list[Path]:
    """The files named for `split`, as in a clone of a hub repository; with none of those, all."""
    files = {
        name: path
        for name, path in task_files.walk(project.checkout, folder)
        if name.lower().endswith(SUFFIXES)
    }
    named = [path for name, path in files.items() if _is_of(split, name)]
    return named or list(files.values())


def read_file(checkout: Checkout, file: Path) -> Iterator[Row]:
    name = checkout.display(file)
    if file.suffix.lower() not in SUFFIXES or not file.is_file():
        raise UsageError(f"{name} must be a .jsonl, .json or .parquet file.")
    if file.suffix.lower() == ".parquet":
        return (Row(values, f"{name}, row {n}", file) for n, values in enumerate(_parquet(name, file), 1))
    return _json_rows(name, file, task_files.required_text(checkout, file, MAX_DATA_BYTES))


def _json_rows(name: str, file: Path, text: str) -> Iterator[Row]:
    """Takes one value after another, which covers JSON lines, one object and a list of objects."""
    decoder, visible = json.JSONDecoder(), re.compile(r"\S")
    end, counted, line = 0, 0, 1
    while found := visible.search(text, end):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        try:
            value, end = decoder.raw_decode(text, counted)
        except (ValueError, RecursionError) as error:
            raise json_error(name, error) from None
        listed = isinstance(value, list)
        for number, values in enumerate(value if listed else [value], 1):
            where = f"{name}, row {number}" if listed else f"{name}:{line}"
            if not isinstance(values, dict):
                raise UsageError(f"{where}: a row must be a JSON object.")
            yield Row(values, where, file, line)


def _parquet(name: str, file: Path) -> list[Json]:
    import pyarrow  # type: ignore[import-untyped]
    import pyarrow.parquet  # type: ignore[import-untyped]

    try:
        return list(pyarrow.parquet.ParquetFile(file).read().to_pylist())
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{name} cannot be read as parquet: {one_line(str(error))}") from None

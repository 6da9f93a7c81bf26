"""The folder of recordings, and which of its files answer for a task."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.upstream.recordings.har import read_har
from mcpbr_action.upstream.recordings.take import Take

SUFFIX = ".har"


class Folder:
    """A task has the file that is named after it, and those of other tools that are named after no task."""

    def __init__(self, checkout: Checkout, path: Path, names: Collection[str]) -> None:
        self.path = path
        self._checkout = checkout
        self._names = names
        self._own: dict[str, list[Take]] = {}
        self._files = [
            file for file in sorted(path.iterdir()) if file.suffix.lower() == SUFFIX and file.name[0] != "."
        ]

    def takes(self, name: str) -> list[Take]:
        """Raises UsageError for a damaged file."""
        if name not in self._own:
            self._own[name] = [take for file in self._files if file.stem == name for take in self._read(file)]
        return [*self._own[name], *self._shared]

    @cached_property
    def _shared(self) -> list[Take]:
        others = (file for file in self._files if file.stem not in self._names)
        return [take for file in others for take in self._read(file) if not take.ours]

    def _read(self, file: Path) -> list[Take]:
        # A link must not lead out of a checkout that is not trusted.
        return read_har(self._checkout.path(file), self._checkout.display(file))

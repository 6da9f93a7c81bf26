"""A config's `extends`: the files that it builds on, merged in as mcpbr merges them."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mcpbr_action.config.checkout import Checkout
from mcpbr_action.config.documents import Document

MOST_FILES = 50


def extended(checkout: Checkout, document: Document) -> Document:
    """`document` with the keys of the files that it extends, and no `extends`."""
    if "extends" not in document.data:
        return document
    layers: list[Document] = []
    _add_layers(checkout, document, (), layers)
    data: dict[str, Any] = {}
    for layer in layers:
        data = _merged(data, layer.data)
    del data["extends"]
    return replace(document, data=data, layers=tuple(layers))


def _add_layers(
    checkout: Checkout, document: Document, above: tuple[str, ...], layers: list[Document]
) -> None:
    """Each file comes after those that it overrides."""
    given = document.data.get("extends") or []
    above = (*above, document.name)
    for index, name in enumerate(given if isinstance(given, list) else [given]):
        place = ("extends", index)
        if not isinstance(name, str):
            raise document.error(place, "`extends` must be a path, or a list of paths.")
        if "://" in name:
            raise document.error(place, "`extends` does not fetch an address; commit a copy of that file.")
        path = checkout.path(Path(document.name).parent / name)
        shown = checkout.display(path)
        if not path.is_file():
            raise document.error(place, f"`extends` names {shown}, and there is no such file.")
        if shown in above:
            raise document.error(place, f"`extends` leads back to {shown}; remove one of the two.")
        if len(layers) + len(above) >= MOST_FILES:
            raise document.error(place, f"`extends` brings in more than {MOST_FILES} files.")
        _add_layers(checkout, checkout.yaml(shown), above, layers)
    layers.append(document)


def _merged(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    """Sections are merged key by key. A list or any other value is replaced."""
    both = {
        key: _merged(below[key], value)
        for key, value in above.items()
        if isinstance(value, dict) and isinstance(below.get(key), dict)
    }
    return below | above | both

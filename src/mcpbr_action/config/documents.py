"""Files that users write, turned into models, with every complaint tied to a file and a line."""

import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.files import MAX_BYTES, syntax_error, too_large
from mcpbr_action.util.validation import KeyPath, explain

# It is slow to load, and settings from the command line need none of it.
if TYPE_CHECKING:
    import yaml

MAX_DEPTH = 50
MAX_VALUES = 200_000

_JSON_SCALAR = re.compile(r"true|false|-?(?:0|[1-9]\d{0,99})(?:\.\d+)?(?:e[+-]?\d+)?", re.ASCII)


Model = TypeVar("Model", bound=BaseModel)


@cache
def _text_loader() -> "type[yaml.SafeLoader]":
    """Leaves scalars as typed, so that `1.10`, `0755` and `no` reach a command line unchanged."""
    import yaml

    resolvers = {
        first: [(tag, pattern) for tag, pattern in found if tag.endswith((":null", ":merge"))]
        for first, found in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }
    return type("TextLoader", (yaml.SafeLoader,), {"yaml_implicit_resolvers": resolvers})


class Unquoted(str):
    """A value that was written without quotes, where only its use can tell whether it is text."""


def json_scalar(text: str) -> bool | int | float | None:
    """The number or the boolean that it spells, if any."""
    value = json.loads(text.lower()) if _JSON_SCALAR.fullmatch(text.lower()) else None
    return value if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Document:
    name: str
    data: dict[str, Any]
    root: "yaml.Node | None" = None
    """None for settings that were not parsed from a file. All of them are then at `first_line`."""
    first_line: int = 1
    overridden: Collection[str] = ()
    """The top-level keys whose values came from flags."""
    layers: "tuple[Document, ...]" = ()
    """With `extends`, each file as it is written, after those that it overrides."""
    unset: Mapping[str, str] = field(default_factory=dict)
    """For settings from a file in another notation: by variable, what to say if it is not set."""

    def source(self, path: KeyPath) -> "Document":
        """The file that has the deepest part of `path`."""
        return max(reversed(self.layers), key=lambda layer: _depth(layer.data, path), default=self)

    def line(self, path: KeyPath) -> int:
        """The line of the deepest part of `path` that the file has."""
        return self._find(self.root, path)[1] + 1 if self.root else self.first_line

    def unquoted(self, path: KeyPath) -> str | None:
        """The value at `path` as it was written, if it is a scalar without quotes."""
        import yaml

        root = self.source(path).root
        node = self._find(root, path)[0] if root else None
        return str(node.value) if isinstance(node, yaml.ScalarNode) and node.style is None else None

    def with_json_at(self, is_json: Callable[[KeyPath], bool]) -> dict[str, Any]:
        """`data`, in which an unquoted `5` or `false` at such a path is no longer text."""

        def typed(value: Any, path: KeyPath) -> Any:
            if isinstance(value, dict):
                return {key: typed(item, [*path, key]) for key, item in value.items()}
            if isinstance(value, list):
                return [typed(item, [*path, at]) for at, item in enumerate(value)]
            scalar = json_scalar(value) if isinstance(value, str) and is_json(path) else None
            return scalar if scalar is not None and self.unquoted(path) else value

        return dict(typed(self.data, []))

    @staticmethod
    def _find(node: "yaml.Node", path: KeyPath) -> "tuple[yaml.Node, int]":
        import yaml

        line = node.start_mark.line
        for part in path:
            if isinstance(node, yaml.MappingNode):
                for key, value in reversed(node.value):
                    if key.value == part:
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
        return node, line

    def error(self, path: KeyPath, message: str) -> UsageError:
        if path and path[0] in self.overridden:
            return UsageError(f"On the command line, {message}")
        source = self.source(path)
        return UsageError(f"{source.name}:{source.line(path)}: {message}")

    def validate(self, model: type[Model], data: Mapping[str, Any]) -> Model:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A mistyped key also makes the right one go missing, and the typo is the cause.
            problem = min(invalid.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self.error(problem["loc"], explain(problem, model)) from None


def _depth(value: Any, path: KeyPath) -> int:
    """How many keys of `path` lead into `value`."""
    return (
        1 + _depth(value[path[0]], path[1:]) if path and isinstance(value, dict) and path[0] in value else 0
    )


def parse_yaml(name: str, content: bytes) -> Document:
    import yaml

    if len(content) > MAX_BYTES:
        raise too_large(name, MAX_BYTES)
    try:
        loader = _text_loader()(content)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise UsageError(f"{name} must hold `key: value` lines, but it has none.")
        for count, _ in enumerate(_checked_nodes(name, root, 0)):
            if count > MAX_VALUES:
                raise UsageError(
                    f"{name} holds more than {MAX_VALUES:,} values once its aliases are expanded."
                )
        # `x-` keys exist to hold anchors.
        entries = loader.construct_document(root).items()
        return Document(name, {key: value for key, value in entries if not str(key).startswith("x-")}, root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise syntax_error(name, "YAML", content.decode(errors="replace"), line, str(error.problem)) from None
    except yaml.reader.ReaderError as error:
        cause = "holds a control character" if error.encoding == "unicode" else "is not UTF-8 text"
        raise UsageError(f"{name} {cause}, at position {error.position}; save it as plain UTF-8.") from None
    except (ValueError, OverflowError, LookupError, AttributeError):
        # PyYAML lets these through.
        raise UsageError(f"{name} holds an impossible escape, number, date or `!!` tag.") from None
    except RecursionError:
        raise UsageError(f"{name} is nested more than {MAX_DEPTH} levels deep.") from None


def yaml_value(value: Any) -> str:
    """On one line. JSON would not do: it leaves characters bare that YAML refuses or reads as line breaks."""
    import yaml

    return yaml.safe_dump(
        value, default_style='"', default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    ).strip()


def _checked_nodes(name: str, node: "yaml.Node", depth: int) -> "Iterator[yaml.Node]":
    import yaml

    if depth > MAX_DEPTH:
        raise RecursionError
    yield node
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _checked_nodes(name, item, depth + 1)
    elif isinstance(node, yaml.MappingNode):
        seen: set[str] = set()
        for key, value in node.value:
            where = f"{name}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise UsageError(f"{where}: a key must be plain text; quote values that start with `{{`.")
            if key.value in seen:
                raise UsageError(f"{where}: `{key.value}` is given twice.")
            seen.add(key.value)
            yield from _checked_nodes(name, value, depth + 1)

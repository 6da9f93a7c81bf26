"""Files that users write, turned into models, with every complaint tied to a file and a line."""

import difflib
import math
import re
import types
import typing
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from mcpbr_action.core.errors import UsageError

MAX_BYTES = 2_000_000
MAX_DEPTH = 50
MAX_VALUES = 200_000
LONGEST_SECONDS = 30 * 24 * 3600
# The languages that forbid it, how to spot it, and the remedy.
_HABITS = [
    ("YAML TOML JSON", r"^\ufeff?```", "remove the Markdown fence around it"),
    ("YAML TOML", "\N{NO-BREAK SPACE}", "replace its no-break space with a plain one"),
    ("YAML", r"^ *\t", "indent with spaces, not tabs"),
    ("JSON", r"^\s*(//|/\*|#)", "remove the comment"),
]


def _compiles(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"this is not a regular expression: {error}.") from None
    return pattern


Pattern = Annotated[str, Field(min_length=1), AfterValidator(_compiles)]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_SECONDS)]
Milliseconds = Annotated[int, Field(gt=0, le=1000 * LONGEST_SECONDS)]
KeyPath = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    """A section of a user's file. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as typed, so that `1.10`, `0755` and `no` reach a command line unchanged."""


_TextLoader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


@dataclass(frozen=True)
class Document:
    name: str
    data: dict[str, Any]
    root: yaml.Node
    overridden: Collection[str] = ()
    """The top-level keys whose values came from flags."""

    def line(self, path: KeyPath) -> int:
        """The line of the deepest part of `path` that the file has."""
        node, line = self.root, self.root.start_mark.line
        for part in path:
            if isinstance(node, yaml.MappingNode):
                for key, value in reversed(node.value):
                    if key.value == part:
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
        return line + 1

    def error(self, path: KeyPath, message: str) -> UsageError:
        if path and path[0] in self.overridden:
            return UsageError(f"On the command line, {message}")
        return UsageError(f"{self.name}:{self.line(path)}: {message}")

    def validate(self, model: type[Model], data: Mapping[str, Any]) -> Model:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A mistyped key also makes the right one go missing, and the typo is the cause.
            problem = min(invalid.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise self.error(problem["loc"], explain(problem, model)) from None


def read_limited(path: Path, name: str, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so what is read counts too.
            size = path.stat().st_size
            if size <= limit and len(content := file.read(size or limit + 1)) <= limit:
                return content
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    raise _too_large(name, limit)


def _too_large(name: str, limit: int) -> UsageError:
    return UsageError(f"{name} is larger than the limit of {limit // 1_000_000:,} MB.")


def parse_yaml(name: str, content: bytes) -> Document:
    if len(content) > MAX_BYTES:
        raise _too_large(name, MAX_BYTES)
    try:
        loader = _TextLoader(content)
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
    return yaml.safe_dump(
        value, default_style='"', default_flow_style=True, allow_unicode=True, sort_keys=False, width=math.inf
    ).strip()


def syntax_error(name: str, language: str, text: str, line: int, problem: str) -> UsageError:
    """A parser's complaint, or the habit behind it where that is a common one."""
    if not text.strip():
        return UsageError(f"{name} is empty.")
    lines = text.split("\n", line)[:line]
    # The parser may trip a line late.
    for number in range(max(len(lines) - 1, 1), len(lines) + 1):
        for languages, habit, remedy in _HABITS:
            if language in languages and re.search(habit, lines[number - 1]):
                return UsageError(f"{name}:{number}: this is not valid {language}; {remedy}.")
    return UsageError(f"{name}:{line}: this is not valid {language}: {problem}.")


def _checked_nodes(name: str, node: yaml.Node, depth: int) -> Iterator[yaml.Node]:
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


def explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    """One of pydantic's complaints, in the words of the user's file."""
    key = ".".join(str(part) for part in problem["loc"])
    match problem["type"]:
        case "extra_forbidden":
            valid = _keys_at(model, problem["loc"][:-1])
            return f"unknown key `{key}`. {suggest(str(problem['loc'][-1]), valid)}"
        case "missing":
            return f"`{key}` is required."
        case "value_error":
            return f"{f'`{key}`: ' if key else ''}{problem['ctx']['error']}"
        case "model_type" | "dict_type":
            return f"`{key}` must hold `key: value` lines."
        case "string_type" if isinstance(problem["input"], dict):
            return f"`{key}` must be text; put quotes around a value that starts with `{{` or contains `: `."
    return f"`{key}`: {problem['msg'][0].lower()}{problem['msg'][1:]}."


def suggest(given: str, valid: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(given, valid, n=1, cutoff=0)
    return f"The nearest valid one is `{nearest[0]}`." if nearest else ""


def _keys_at(model: type[BaseModel], path: KeyPath) -> list[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = _model_in(field.annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    plain_class = isinstance(annotation, type) and not isinstance(annotation, types.GenericAlias)
    if plain_class and issubclass(annotation, BaseModel):
        return typing.cast(type[BaseModel], annotation)
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)

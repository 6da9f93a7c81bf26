"""Arguments for a tool, made from its schema: good ones, unusual ones, and ones that are wrong in one way."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any

from mcpbr_action.checks.observations import Purpose
from mcpbr_action.checks.tool_effects import action_in
from mcpbr_action.checks.words import PAGE_SIZE
from mcpbr_action.server.interface import SAMPLES
from mcpbr_action.util.json_data import Json, as_object, is_number, mapping_at
from mcpbr_action.util.json_schema import forms_of, required_of, resolve
from mcpbr_action.util.text import map_text

_MAX_VALUES = 300
_MAX_DEPTH = 12
_MAX_EDGES = 6
_MAX_LENGTH = 2_000
_LARGEST_PAGE = 100_000
# Names under .invalid never resolve, so a tool that does follow an address reaches nobody.
_BY_FORMAT = {
    "date-time": "2024-01-15T12:00:00Z",
    "date": "2024-01-15",
    "time": "12:00:00Z",
    "duration": "PT1S",
    "email": "someone@example.invalid",
    "uri": "https://example.invalid/",
    "url": "https://example.invalid/",
    "hostname": "example.invalid",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": "123e4567-e89b-42d3-a456-426614174000",
}
_BY_NAME = {
    r"time_?zone|^tz$": "UTC",
    r"url|(^|_)uris?($|_)": _BY_FORMAT["url"],
    r"email": _BY_FORMAT["email"],
    r"uuid": _BY_FORMAT["uuid"],
    r"timestamp|datetime": _BY_FORMAT["date-time"],
    r"(^|_)date": _BY_FORMAT["date"],
    r"(^|_)time$": "12:00",
    r"revision|^ref$|^commit|^target$": "HEAD",
    r"glob": "*",
    r"(^|_)ids?$": "1",
}
_PATH = re.compile(r"path|(?<!pro)file|(^|_)dir(?!ection)|folder")
_FOLDER = re.compile(r"dir(?!ection)|folder|repo(?!rt)|root|(?<!s)tree")
_WAIT = re.compile(r"duration|delay|sleep|wait|seconds")
# Another value of these could reach further, or wait for longer, than the good one.
_LEFT_ALONE = re.compile(
    rf"{_PATH.pattern}|{_FOLDER.pattern}|{_WAIT.pattern}|timeout|ur[il]|host|port$|addr|cwd"
)
_QUOTED = re.compile(r"(?:e\.g\.|such as|example|like)[,:]? \(?['\"`]([^'\"`]{1,80})['\"`]")
_CHOICE = re.compile(r"(?<!\w)['\"]([\w-]{1,30})['\"]")
_WRONG: dict[str, Any] = {
    "integer": "not a number",
    "number": "not a number",
    "array": 7,
    "object": 7,
    "string": {"not": "text"},
}


@dataclass(frozen=True)
class Folders:
    """Those that arguments point into. They differ from start to start, so a stored call has placeholders."""

    workdir: str
    roots: Sequence[str]

    def filled(self, arguments: Json) -> Json:
        root = self.roots[0] if self.roots else self.workdir

        def local(text: str) -> str:
            return root if text == "{root}" else text.replace("{workdir}", self.workdir)

        return as_object(map_text(arguments, local))

    def portable(self, arguments: Json) -> Json:
        def general(text: str) -> str:
            text = text.replace(self.workdir, "{workdir}")
            return "{root}" if text in self.roots[:1] else text

        return as_object(map_text(arguments, general))


def good_arguments(tool: Json, workdir: str, roots: Sequence[str]) -> list[Json]:
    """The best guess first. They differ in what a path points at, which a schema rarely says."""
    schema = mapping_at(tool, "inputSchema")
    file = f"{workdir}/{next(iter(SAMPLES))}"
    folder = roots[0] if roots else workdir
    paths = [folder, file] if _FOLDER.search(str(tool.get("name")).lower()) else [file, folder]
    guesses = [as_object(_Maker(schema, path, folder).value(schema, "", 0)) for path in paths]
    return list({json.dumps(guess): guess for guess in guesses}.values())


def edge_arguments(tool: Json, good: Json) -> list[tuple[str, Json]]:
    """Each changes one parameter to a value that the schema allows and that handlers tend to forget."""
    schema = mapping_at(tool, "inputSchema")
    properties = mapping_at(schema, "properties")
    by_parameter = [
        [
            (name, good | {name: value})
            for value in (*_edges(form, good.get(name)), *_largest_page(name, form))
            if value != good.get(name)
        ]
        for name in islice(dict.fromkeys([*good, *properties]), _MAX_VALUES)
        if not is_left_alone(name)
        for form in forms_of(properties.get(name), schema)[:1]
    ]
    return list(islice(filter(None, chain(*zip_longest(*by_parameter))), _MAX_EDGES))


def is_left_alone(name: str) -> bool:
    return _LEFT_ALONE.search(name.lower()) is not None


def _largest_page(name: str, schema: Json) -> list[float]:
    # Libraries give every integer a huge maximum, which promises nothing.
    most = _number(schema, "maximum")
    return [most] if most and most <= _LARGEST_PAGE and PAGE_SIZE.fullmatch(name) else []


def _edges(schema: Json, usual: Any) -> list[Any]:
    if "const" in schema:
        return []
    if isinstance(choices := schema.get("enum"), list):
        return [choice for choice in choices[::-1][:_MAX_EDGES] if not action_in(str(choice))]
    match schema.get("type"):
        case "integer" | "number":
            return [within(schema, 0)]
        case "array" if usual and not schema.get("minItems"):
            return [[]]
        case "string" if usual and not schema.keys() & {"pattern", "format", "minLength", "maxLength"}:
            # An example names something that exists, so the other case is still untried.
            return ["", "unknown"] if schema.keys() & {"examples", "default"} else [""]
    return []


def bad_arguments(tool: Json, good: Json) -> Iterator[tuple[Purpose, str, Json]]:
    schema = mapping_at(tool, "inputSchema")
    properties = {name: as_object(each) for name, each in mapping_at(schema, "properties").items()}
    for name in required_of(schema):
        if name in good and "default" not in properties.get(name, {}):
            yield "missing", name, {key: value for key, value in good.items() if key != name}
            break
    for name in [*good, *properties]:
        if (kind := str(properties.get(name, {}).get("type"))) in _WRONG:
            yield "mistyped", name, good | {name: _WRONG[kind]}
            break


class _Maker:
    def __init__(self, root: Json, path: str, folder: str) -> None:
        self._root = root
        self._path = path
        self._folder = folder
        self._left = _MAX_VALUES

    def value(self, schema: Any, name: str, depth: int) -> Any:
        self._left -= 1
        if self._left < 0 or depth > _MAX_DEPTH:
            return None
        schema = as_object(schema)
        if "const" in schema:
            return schema["const"]
        if isinstance(examples := schema.get("examples"), list) and examples:
            return examples[0]
        if schema.get("default") is not None and not is_wait(name, schema):
            return schema["default"]
        if isinstance(choices := schema.get("enum"), list) and choices:
            return choices[0]
        if (inner := self._inner(schema)) is not None:
            return self.value(inner, name, depth + 1)
        return self._of_type(schema, name, depth)

    def _inner(self, schema: Json) -> Json | None:
        """The schema with one reference or combination spelled out."""
        for keyword in ("$ref", "allOf", "anyOf", "oneOf"):
            found, rest = schema.get(keyword), {key: item for key, item in schema.items() if key != keyword}
            if keyword == "$ref" and isinstance(found, str):
                return _merged(as_object(resolve(self._root, found)), rest)
            if isinstance(found, list):
                parts = [each for each in map(as_object, found) if each.get("type") != "null"]
                for part in parts if keyword == "allOf" else parts[:1]:
                    rest = _merged(rest, part)
                return rest
        return None

    def _of_type(self, schema: Json, name: str, depth: int) -> Any:
        kind = schema.get("type") or ("object" if schema.get("properties") else "string")
        if isinstance(kind, list):
            kind = next((each for each in kind if each != "null"), "null")
        match kind:
            case "object":
                properties = mapping_at(schema, "properties")
                waits = [key for key, each in properties.items() if is_wait(key, as_object(each))]
                names = (required_of(schema) + waits)[:_MAX_VALUES]
                return {key: self.value(properties.get(key), key, depth + 1) for key in names}
            case "array":
                count = min(max(1, int(_number(schema, "minItems") or 1)), 20)
                items = schema.get("prefixItems") or schema.get("items")
                each = items if isinstance(items, list) else [items] * count
                return [self.value(item, name, depth + 1) for item in each[:_MAX_VALUES]]
            case "integer" | "number":
                return within(schema, 0.01 if kind == "number" and is_wait(name, schema) else 1)
            case "boolean":
                return False
            case "null":
                return None
        shortest = min(int(_number(schema, "minLength") or 0), _MAX_LENGTH)
        return self._text(schema, name).ljust(shortest, "a")[
            : int(_number(schema, "maxLength") or _MAX_LENGTH)
        ]

    def _text(self, schema: Json, name: str) -> str:
        name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        if known := _BY_FORMAT.get(str(schema.get("format"))):
            return known
        if _PATH.search(name):
            return self._folder if _FOLDER.search(name) else self._path
        guess = next((value for words, value in _BY_NAME.items() if re.search(words, name)), None)
        description = str(schema.get("description"))[:_MAX_LENGTH]
        quoted = _QUOTED.search(description) or (None if guess else _CHOICE.search(description))
        return quoted[1] if quoted and "://" not in quoted[1] else guess or "sample"


def _merged(one: Json, other: Json) -> Json:
    properties = mapping_at(one, "properties") | mapping_at(other, "properties")
    return one | other | {"properties": properties, "required": required_of(one) + required_of(other)}


def is_wait(name: str, schema: Json) -> bool:
    """A tool that is told how long to take is told to be quick."""
    return schema.get("type") in ("number", "integer") and _WAIT.search(name.lower()) is not None


def _number(schema: Json, keyword: str) -> float | None:
    value: Any = schema.get(keyword)
    return value if is_number(value) and abs(value) < 1e18 else None


def within(schema: Json, wanted: float) -> float:
    if (low := _number(schema, "minimum")) is not None:
        wanted = max(wanted, low)
    if (above := _number(schema, "exclusiveMinimum")) is not None and wanted <= above:
        wanted = above + 1
    if (step := _number(schema, "multipleOf")) and step > 1e-9:
        wanted = math.ceil(wanted / step) * step
    if (high := _number(schema, "maximum")) is not None:
        wanted = min(wanted, high)
    if (below := _number(schema, "exclusiveMaximum")) is not None and wanted >= below:
        wanted = below - 1 if schema.get("type") == "integer" else (below + (low or above or 0)) / 2
    return int(wanted) if wanted == int(wanted) else wanted

"""Arguments whose values can be recognised where they arrive. They depend only on names, so runs agree."""

import json
import re
import uuid
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import islice
from typing import Any, Literal

from mcpbr_action.checks.probe.arguments import is_wait, within
from mcpbr_action.checks.witnesses.patterns import found_in, samples
from mcpbr_action.checks.words import split
from mcpbr_action.util.json_data import Json, as_object, digest, is_number, mapping_at, text_at
from mcpbr_action.util.json_schema import forms_of, required_of

Manner = Literal["words", "hinted", "digits", "uuids"]
"""What stands for a text: a word, what its description suggests, or for an id a number or a UUID."""
MANNERS: tuple[Manner, ...] = ("words", "hinted", "digits", "uuids")

WORD_MARK = re.compile(r"mk[0-9a-f]{5}")
FREE_KEY = "field"
"""Of an object whose schema lists no properties."""
MOST_OPTIONAL = 60
_MOST_VALUES = 400
_DEEPEST, _DEEPEST_OPTIONAL = 10, 3
_LONGEST = 2_000
_EXAMPLE = re.compile(
    r"(?:e\.g\.|such as|example|like|one of|options|values)\W{1,4}['\"`]([^'\"`]{1,80})['\"`]", re.I
)
_BARE_EXAMPLE = re.compile(r"(?:e\.g\.|such as|for example)[,:]? ([\w/@-]+(?:\.\w+)*)(?:[.,;)]|$| or )", re.I)
_CHOICE = re.compile(r"(?<!\w)['\"`]([\w-]{1,30})['\"`]")
_SMALL = re.compile(r"limit|count|size|max|page|num(?!ber)|top|depth|offset|start|days|results")
_ID = ("id", "ids", "iid", "uuid", "key", "number")
_LATER = frozenset(("end", "until", "to", "before", "due", "max"))
_FILES = ("path", "paths", "file", "files", "filename", "filepath")
_FOLDERS = ("dir", "directory", "folder", "cwd", "root")


class Markers:
    """For one tool."""

    def __init__(self, tool: Json, manner: Manner = "words") -> None:
        self._tool = text_at(tool, "name")
        self._root = mapping_at(tool, "inputSchema")
        self._manner = manner
        self._left = _MOST_VALUES
        top = self._form(self._root)
        self.properties = mapping_at(top, "properties")
        forms = {name: self._form(each) for name, each in self.properties.items()}
        waits = [name for name, form in forms.items() if is_wait(name, form) and form.get("default")]
        self.required = list(dict.fromkeys([*required_of(top), *waits]))[:_MOST_VALUES]
        """Also those that say how long to take, since their defaults are slow."""
        self.optional = [name for name in self.properties if name not in self.required][:MOST_OPTIONAL]

    def least(self) -> Json:
        return {name: self.value(name, whole=False) for name in self.required}

    def value(self, name: str, *, whole: bool = True) -> Any:
        """If it is `whole`, an object has its optional fields too."""
        self._left = _MOST_VALUES
        return self._value(self.properties.get(name), name, 0, whole)

    def others(self, name: str, value: Any) -> list[Any]:
        """What else the plain value under this dotted name could be."""
        form = self._at(name)
        if "const" in form:
            return []
        if isinstance(choices := form.get("enum"), list):
            return [each for each in choices if each != value and each is not None][:2]
        if isinstance(value, bool):
            return [not value]
        if is_number(value):
            near = (within(form, wanted) for wanted in (value + 1, 1, 0))
            return [each for each in dict.fromkeys(near) if each != value][:2]
        other = self._text(form, f"other.{name}") if isinstance(value, str) else value
        return [other] if other != value else []

    def nothing(self, name: str, value: Any) -> bool | int | None:
        """`false` or 0, if the argument may be that and it is not the default."""
        form = self._at(name)
        if form.keys() & {"const", "enum"} or form.get("default") == 0:
            return None
        if isinstance(value, bool):
            return False
        return 0 if is_number(value) and split(name)[-1:] != ["id"] and within(form, 0) == 0 else None

    def choices(self, name: str) -> list[Any]:
        listed = self._at(name).get("enum")
        return [each for each in listed if each is not None] if isinstance(listed, list) else []

    def bound(self, name: str, key: str) -> float | None:
        """Such as its `maximum`. A time to wait has none, since that would be slow."""
        form = self._at(name)
        return form[key] if is_number(form.get(key)) and not is_wait(name.rpartition(".")[2], form) else None

    def is_free_text(self, name: str, length: int) -> bool:
        form, most = self._at(name), self.bound(name, "maxLength")
        return not form.keys() & {"const", "enum", "pattern", "format"} and (most is None or most >= length)

    def second_item(self, name: str) -> Any:
        """For an argument that is a list and may be longer than one. Otherwise None."""
        form = self._form(self.properties.get(name))
        if form.get("type") != "array" or form.get("maxItems") == 1 or not mapping_at(form, "items"):
            return None
        self._left = _MOST_VALUES
        return self._value(form["items"], f"{name}+", 1, True)

    def default(self, name: str) -> Any:
        return self._at(name).get("default")

    def _at(self, dotted: str) -> Json:
        form = self._form(self._root)
        for step in [dotted] if dotted in self.properties else dotted.split("."):
            form = self._form(mapping_at(form, "properties").get(step))
            if form.get("type") == "array":
                form = {"description": form.get("description")} | self._form(form.get("items"))
        return form

    def _form(self, schema: Any) -> Json:
        forms = forms_of(schema, self._root)
        usable = [form for form in forms if form.get("type") != "null" and form.get("not") != {}] or forms
        if len(usable) > 1 and all("const" in form for form in usable):
            # Zod writes a union of literals so, and it must be swept as the same enum is.
            choices = [form["const"] for form in usable]
            return {key: each for key, each in usable[0].items() if key != "const"} | {"enum": choices}
        return usable[0]

    def _value(self, schema: Any, name: str, depth: int, whole: bool) -> Any:
        self._left -= 1
        if self._left < 0 or depth > _DEEPEST:
            return None
        form = self._form(schema)
        if "const" in form:
            return form["const"]
        if isinstance(choices := form.get("enum"), list) and choices:
            # A default may be left out of the request.
            unusual = [each for each in choices if each not in (form.get("default"), None, "")]
            return (choices if self._manner == "hinted" or not unusual else unusual)[0]
        if self._manner == "hinted" and not is_wait(name, form):
            if isinstance(examples := form.get("examples"), list) and examples:
                return examples[0]
            # A list in a default may have been a set, whose order differs at each start.
            if (default := form.get("default")) not in (None, "", [], {}) and "," not in str(default):
                return form["default"]
        return self._of_type(form, name, depth, whole)

    def _of_type(self, form: Json, name: str, depth: int, whole: bool) -> Any:
        match form.get("type") or ("object" if form.get("properties") else "string"):
            case "object":
                return dict(self._fields(form, name, depth, whole))
            case "array":
                items, least = form.get("prefixItems") or form.get("items"), form.get("minItems")
                count = min(max(least, 1), 20) if isinstance(least, int) else 1
                each = items[:20] if isinstance(items, list) else [items] * count
                return [self._value(one, name + "+" * at, depth + 1, whole) for at, one in enumerate(each)]
            case "integer" | "number":
                return self._number(form, name)
            case "boolean":
                return form.get("default") is not True
            case "null":
                return None
        return self._text(form, name)

    def _fields(self, form: Json, name: str, depth: int, whole: bool) -> Iterator[tuple[str, Any]]:
        properties, extra = mapping_at(form, "properties"), form.get("additionalProperties")
        optional = islice(properties, MOST_OPTIONAL) if whole and depth < _DEEPEST_OPTIONAL else ()
        for key in dict.fromkeys([*required_of(form)[:_MOST_VALUES], *optional]):
            if self._left > 0:
                yield key, self._value(properties.get(key), f"{name}.{key}", depth + 1, whole)
        if not properties and extra is not False:
            yield FREE_KEY, self._value(as_object(extra), f"{name}.{FREE_KEY}", depth + 1, whole)

    def _seed(self, name: str) -> int:
        # The tool is in it, so that one tool's request is never answered from another's cache.
        return int(digest(self._tool, name), 16)

    def _number(self, form: Json, name: str) -> float:
        if is_wait(name.rpartition(".")[2], form):
            return within(form, 0.01 if form["type"] == "number" else 1)
        if self._manner == "hinted":
            return within(form, 1)
        words = split(name) or [""]
        is_id = words[-1] in _ID and not _SMALL.search(name.lower())
        return within(form, 1000 + self._seed(name) % 9000 if is_id else 3 + self._seed(name) % 17)

    def _text(self, form: Json, name: str) -> str:
        seed, pattern = self._seed(name), text_at(form, "pattern")
        least, most = (form.get(key) for key in ("minLength", "maxLength"))
        least = min(least, _LONGEST) if isinstance(least, int) else 0
        most = most if isinstance(most, int) else _LONGEST
        word, digits = f"mk{seed % 16**5:05x}", str(100_000 + seed % 900_000)
        hexadecimal = digest(seed) * 3
        guesses = [
            self._suggested(form, name, word, seed) or word,
            word,
            digits,
            f"MK-{digits}",
            f"MK{digits}",
        ]
        guesses += [f"{word}/{word}", _uuid(seed), *(hexadecimal[:length] for length in (24, 32, 40))]
        guesses = [guess.ljust(least, "a")[:most] for guess in guesses]
        if not pattern:
            return guesses[0]
        guesses += [each for each in samples(pattern, max(least, 6)) if least <= len(each) <= most]
        return next((guess for guess in guesses if found_in(pattern, guess)), guesses[0])

    def _suggested(self, form: Json, name: str, word: str, seed: int) -> str | None:
        words, about = split(name.rpartition(".")[2]) or [""], text_at(form, "description")[:_LONGEST]
        # An end comes after its start, and some tools want both in the future.
        year = (2098 if self._manner == "hinted" else 2022) + bool(_LATER.intersection(words))
        day = date(year, 1, 1) + timedelta(seed % 360)
        by_format = {
            **dict.fromkeys(("uri", "url", "urls", "uri-reference"), f"https://{word}.example.invalid/page"),
            **dict.fromkeys(("email", "emails"), f"{word}@example.invalid"),
            **dict.fromkeys(("date-time", "datetime", "timestamp"), f"{day}T12:00:00Z"),
            **dict.fromkeys(("timezone", "tz"), "UTC"),
            **dict.fromkeys(("arn", "arns"), f"arn:aws:iam::123456789012:policy/{word}"),
            "date": str(day),
            "uuid": _uuid(seed),
            "hostname": f"{word}.example.invalid",
        }
        special = {"time": "12:00:00Z", "duration": "PT1S", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1"}
        if known := (by_format | special).get(str(form.get("format"))) or by_format.get(words[-1]):
            return known
        is_id = words[-1] in _ID or re.search(r"\b(?:ID|id|identifier|number|numeric)\b", about)
        if self._manner in ("digits", "uuids") and is_id:
            return _uuid(seed) if self._manner == "uuids" else str(100_000 + seed % 900_000)
        if self._manner == "words":
            return None
        if words[-1] in _FILES + _FOLDERS:
            return "{workdir}/sample.txt" if words[-1] in _FILES else "{root}"
        if re.search(r"\bJSON\b", about):
            fields = {FREE_KEY: word}
            return json.dumps([fields] if re.search(r"JSON (?:array|list)", about) else fields)
        if example := _EXAMPLE.search(about) or _CHOICE.search(about):
            return example[1]
        if re.search(r"ISO.?8601|RFC.?3339|YYYY-MM-DD", about):
            return str(day) if re.search(r"YYYY-MM-DD(?!.?HH)", about) else by_format["date-time"]
        if example := _BARE_EXAMPLE.search(about):
            return example[1]
        return f"{word}/{word}" if "owner/" in about else None


def _uuid(seed: int) -> str:
    return str(uuid.UUID(digest(seed) + digest(seed, 1), version=4))


def plain_values(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """By dotted name. Of a list, only the first item counts."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from plain_values(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for inner in value[:1]:
            yield from plain_values(inner, name)
    elif value is not None:
        yield name, value


def replaced(value: Any, changes: Json, name: str = "") -> Any:
    """With other plain values under these dotted names."""
    if isinstance(value, dict):
        return {
            key: replaced(inner, changes, f"{name}.{key}" if name else key) for key, inner in value.items()
        }
    if isinstance(value, list):
        return [*(replaced(inner, changes, name) for inner in value[:1]), *value[1:]]
    return changes.get(name, value)

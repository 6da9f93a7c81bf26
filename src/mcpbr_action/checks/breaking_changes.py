"""Changes to a tool's parameters or its result that break a caller which used to work."""

from collections.abc import Iterator
from typing import Any

from mcpbr_action.record.check_report import Fields
from mcpbr_action.util.json_data import Json, compact_json, is_number, mapping_at, text_at
from mcpbr_action.util.json_schema import ANYTHING, forms_of, required_of, types_of

RESULT = "result"
ABSENT = "absent"
ANY = "of any type"
_DEEPEST = 4
_MOST_FIELDS = 500

_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")


def output_fields(schema: Json) -> Fields | None:
    """None if there are too many to keep."""
    fields: Fields = {}
    waiting = [(RESULT, [schema], False, 0)] if schema else []
    for path, nodes, optional, depth in waiting:
        forms = [form for node in nodes[:_MOST_FIELDS] for form in forms_of(node, schema)]
        kinds = {kind for form in forms for kind in types_of(form) or [ANY]}
        fields[path] = sorted(kinds | {ABSENT} if optional else kinds)
        if depth == _DEEPEST:
            continue
        objects = [
            (given, set(required_of(form))) for form in forms if (given := mapping_at(form, "properties"))
        ]
        keys = dict.fromkeys(key for given, _ in objects for key in given)
        if max(len(waiting) + len(keys), len(forms)) > _MOST_FIELDS:
            return None
        for key in keys:
            inner = [mapping_at(given, key) for given, _ in objects if key in given]
            waiting.append((f"{path}.{key}", inner, any(key not in each for _, each in objects), depth + 1))
        if items := [mapping_at(form, "items") for form in forms if mapping_at(form, "items")]:
            waiting.append((f"{path}[]", items, False, depth + 1))
    return fields


def breaks(before: Json, now: Json) -> Iterator[tuple[str, str]]:
    """For two input schemas: each parameter that was broken, and a sentence that says how."""
    return _Pair(before, now).compare(before, now, "")


def output_breaks(before: Fields, now: Fields) -> Iterator[tuple[str, str]]:
    """The reverse of an input: a result may promise more than it did, but not less."""
    if before and not now:
        yield RESULT, "The output schema was removed."
        return
    broken: tuple[str, ...] = ()
    for path, had in before.items():
        if path.startswith(broken):
            continue
        if path not in now:
            broken += (f"{path}.", f"{path}[]")
            yield path, f"`{path}` was removed from the output schema."
            continue
        added = set(now[path]) - {*had, "integer" if "number" in had else ""}
        # Where a type is not stated, as with a bare `enum`, it is not known to have changed.
        added &= {ABSENT} if ANY in had else added - {ANY}
        if added:
            yield path, f"`{path}` may now be {' or '.join(sorted(added))}."


class _Pair:
    def __init__(self, before: Json, now: Json) -> None:
        self._before, self._now = before, now
        self._compared: dict[tuple[int, int], list[tuple[str, str]]] = {}

    def compare(self, before: Json, now: Json, name: str) -> Iterator[tuple[str, str]]:
        """Each form that the value could take must still fit one of the forms that it may take."""
        # Schemas can be recursive, and a shared definition is reported once.
        if (pair := (id(before), id(now))) in self._compared:
            return iter(self._compared[pair])
        self._compared[pair] = []
        forms = forms_of(now, self._now)
        found: list[tuple[str, str]] = []
        for old in forms_of(before, self._before):
            fitting = [new for new in forms if _takes_type(old, new)]
            if not fitting:
                lost = old.get("type", "values of every type")
                found.append((name, f"`{name}` no longer takes {lost}."))
            elif lost_values := _lost_values(old, fitting):
                found.append((name, f"`{name}` no longer takes {lost_values}."))
            else:
                each_way = [list(self._narrowed(old, new, name)) for new in fitting]
                found.extend(min(each_way, key=lambda broken: len(broken)))
        self._compared[pair] = list(dict.fromkeys(found))
        return iter(self._compared[pair])

    def _narrowed(self, old: Json, new: Json, name: str) -> Iterator[tuple[str, str]]:
        for keyword in (*_LOWER_BOUNDS, *_UPPER_BOUNDS):
            if _is_tighter(keyword, old.get(keyword), new.get(keyword)):
                yield name, f"`{name}` has a tighter `{keyword}`: {new[keyword]}."
        if "pattern" in new and "pattern" not in old and "enum" not in old:
            yield name, f"`{name}` must now match a `pattern`."
        if mapping_at(new, "items"):
            yield from self.compare(mapping_at(old, "items") or ANYTHING, new["items"], f"{name}[]")
        had, has = mapping_at(old, "properties"), mapping_at(new, "properties")
        prefix = f"{name}." if name else ""
        for key in had:
            if key in has:
                inner = (mapping_at(each, key) or ANYTHING for each in (had, has))
                yield from self.compare(next(inner), next(inner), prefix + key)
            # A nested object that lost all its properties takes any.
            elif has or not name or new.get("additionalProperties") is False:
                yield prefix + key, f"The parameter `{prefix}{key}` was removed."
        required = set(required_of(old))
        for key in required_of(new):
            if key not in required:
                yield prefix + key, f"The parameter `{prefix}{key}` is newly required."


def _takes_type(old: Json, new: Json) -> bool:
    had, has = types_of(old), types_of(new)
    # A schema with no type that lists its values or its properties has a type all the same.
    implied = not had and bool(old.keys() & {"enum", "const", "properties", "allOf"})
    return not has or implied or had == has or (had, has) == (["integer"], ["number"])


def _values(form: Json) -> list[str] | None:
    values = [form["const"]] if "const" in form else form.get("enum")
    return list(map(compact_json, values)) if isinstance(values, list) else None


def _lost_values(old: Json, fitting: list[Json]) -> str:
    allowed = [_values(new) for new in fitting]
    if None in allowed:
        return ""
    kept = {value for values in allowed for value in values or ()}
    had = {"boolean": ["true", "false"], "null": ["null"]}.get(text_at(old, "type"))
    if (had := _values(old) or had) is None:
        return "values outside a fixed list"
    return ", ".join(f"`{value}`" for value in had if value not in kept)


def _is_tighter(keyword: str, old: Any, new: Any) -> bool:
    if not is_number(new):
        return False
    if not is_number(old):
        # Generators write these where there is no bound.
        return abs(new) < 2**53 - 1 and (new != 0 or keyword not in ("minLength", "minItems"))
    return bool(new > old if keyword in _LOWER_BOUNDS else new < old)

"""What an output schema promises, and the changes to it that break a caller."""

from collections.abc import Iterator

from mcpbr_action.record.check_report import Fields
from mcpbr_action.util.json_data import Json, mapping_at
from mcpbr_action.util.json_schema import forms_of, required_of, types_of

RESULT = "result"
ABSENT = "absent"
ANY = "of any type"
_DEEPEST = 4
_MOST_FIELDS = 500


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


def output_breaks(before: Fields, now: Fields) -> Iterator[tuple[str, str, str]]:
    """The field, subject and message of each. A result may promise more than it did, but not less."""
    if before and not now:
        yield RESULT, RESULT, "The output schema was removed."
        return
    broken: tuple[str, ...] = ()
    for path, had in before.items():
        if path.startswith(broken):
            continue
        if path not in now:
            broken += (f"{path}.", f"{path}[]")
            yield path, path, f"`{path}` was removed from the output schema."
            continue
        added = set(now[path]) - {*had, "integer" if "number" in had else ""}
        # Where a type is not stated, as with a bare `enum`, it is not known to have changed.
        added &= {ABSENT} if ANY in had else added - {ANY}
        if added:
            kinds = " or ".join(sorted(added))
            yield path, f"{path} {kinds}", f"`{path}` may now be {kinds}."

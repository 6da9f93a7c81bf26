"""Random input schemas, small edits of them, and values to try on both."""

import copy

SCALARS = [None, True, False, -1, 0, 0.5, 1, 2, 2.5, 3, 4, 6, "", "a", "b", "ab", "abc", "abcd", "A1", "7"]
PATTERNS = ["^a", "^[a-z]+$", "^[a-z]*$", "^[A-Za-z0-9]{1,3}$", r"\d", "^(a|b)$"]


def random_call_schema(rng):
    return _object(rng, 2) | {"$defs": {"shared": _schema(rng, 0, refer=False)}}


def _some(rng, chance, **keywords):
    return {key: value for key, value in keywords.items() if rng.random() < chance}


def _object(rng, depth):
    """Every object lists the same names, since a new optional parameter is no break."""
    first, second = rng.sample("xy", 2)
    return {
        "type": "object",
        "properties": {key: _schema(rng, depth - 1) for key in "xy"},
        **_some(rng, 0.3, required=rng.sample("xy", rng.randint(1, 2)), additionalProperties=False),
        **_some(
            rng,
            0.06,
            anyOf=[{"required": [first]}, {"required": [second]}],
            oneOf=[{"required": [first]}, {"required": [second]}],
            dependentRequired={first: [second]},
            minProperties=rng.randint(1, 2),
            maxProperties=rng.randint(1, 2),
        ),
        **({"if": {"required": [first]}, "then": {"required": [second]}} if rng.random() < 0.05 else {}),
    }


def _schema(rng, depth, refer=True):
    def small():
        return rng.randint(0, 3)

    def inner():
        return _schema(rng, depth - 1)

    kinds = ["number", "number", "string", "string", "enum", "const", "types", *["ref"] * refer]
    match rng.choice(
        kinds + ["object", "object", "array", "array", "anyOf", "oneOf", "allOf", "not"] * (depth > 0)
    ):
        case "number":
            bounds = {key: small() for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")}
            step = rng.choice([0.5, 2, 3])
            return {"type": rng.choice(["number", "integer"]), **_some(rng, 0.2, **bounds, multipleOf=step)}
        case "string":
            limits = _some(rng, 0.3, minLength=small(), maxLength=small(), pattern=rng.choice(PATTERNS))
            return {"type": "string", **limits}
        case "enum":
            return {"enum": rng.sample(SCALARS, 3)}
        case "const":
            return {"const": rng.choice(SCALARS)}
        case "types":
            return {"type": rng.sample(["string", "number", "integer", "boolean", "null"], 2)}
        case "ref":
            return {"$ref": "#/$defs/shared"}
        case "object":
            return _object(rng, depth)
        case "array":
            limits = _some(
                rng, 0.2, minItems=small(), maxItems=small(), uniqueItems=True, prefixItems=[inner()]
            )
            return {"type": "array", "items": inner(), **limits}
        case "not":
            return {"not": _schema(rng, 0)}
        case union:
            return {union: [_schema(rng, depth - rng.randint(0, 1)), inner()]}


def _places(schema):
    yield schema
    inside = [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]
    for each in [*inside, *(branch for key in ("anyOf", "oneOf", "allOf") for branch in schema.get(key, ()))]:
        if each.keys() != {"required"}:
            yield from _places(each)


def edited(rng, schema):
    schema = copy.deepcopy(schema)
    place = rng.choice([*_places(schema), schema["$defs"]["shared"]])
    shared = place is schema["$defs"]["shared"]
    other = _object(rng, 2) if place is schema else _schema(rng, 0 if shared else 1, refer=not shared)
    if "type" in place and rng.random() < 0.7:
        while place["type"] in ("object", "string", "number", "array") and other.get("type") != place["type"]:
            other = _schema(rng, 1, refer=not shared)
        for key in sorted((place.keys() | other.keys()) - {"type", "properties", "$defs", "if", "then"}):
            if other.get("type") == place["type"] and rng.random() < 0.5:
                place.pop(key, None)
                place |= {key: other[key]} if key in other else {}
    elif place is not schema:
        whole = rng.choice([other, *({union: [dict(place), other]} for union in ("anyOf", "oneOf", "allOf"))])
        place.clear()
        place |= whole
    return schema


def random_value(rng, depth=1):
    kind = rng.random() if depth else 1
    if kind < 0.2:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 3))]
    return random_call(rng, depth - 1) if kind < 0.4 else rng.choice(SCALARS)


def random_call(rng, depth=1):
    return {
        key: random_value(rng, depth)
        for key, chance in zip("xyz", (0.6, 0.6, 0.1), strict=True)
        if rng.random() < chance
    }

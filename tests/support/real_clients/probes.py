"""Tools that each try one thing on a client. A description starts with the probe's label, in brackets."""

from mcpbr_action.checks.clients import codex
from mcpbr_action.checks.clients.profile import Trait
from mcpbr_action.checks.schemas import DEFAULT_DIALECT, DRAFT_7

SERVER = "s"
TEXT = {"type": "string"}
WORDS = "Said in the text."
STRUCTURE = {"told": "in the structure"}
WRAPPING = 100
"""Some clients count their own few words around a result against the limit."""


def holding(**properties):
    return {"type": "object", "properties": properties}


def tool(label, schema=None, **fields):
    return {"name": label, "description": f"[{label}]", "inputSchema": schema or holding(a=TEXT)} | fields


def label_of(probe):
    return probe["description"][1:].partition("]")[0] if probe["description"] else probe["name"]


def filler(size, start=""):
    """Short words on one line, which are few tokens."""
    return (start + "the quick brown fox " * (size // 20 + 1))[: size - 1] + "."


def _nested(depth, leaf):
    return holding(inner=_nested(depth - 1, leaf)) if depth else leaf


def _of_bytes(size):
    schema = holding(a=TEXT | {"description": ""})
    return holding(a=TEXT | {"description": filler(size - codex.size(schema))})


_A, _B = holding(a=TEXT) | {"required": ["a"]}, holding(b={"type": "integer"}) | {"required": ["b"]}
_TUPLE = {"type": "array", "items": [TEXT, {"type": "integer"}]}
_WIDE = holding(**{f"field_{number}": TEXT for number in range(200)})
_LOOP = {"$defs": {"Node": holding(next={"$ref": "#/$defs/Node"}) | {"required": ["next"]}}}

_PARAMETERS = {
    "array_of_text": {"type": "array", "items": TEXT, "minItems": 1, "maxItems": 3, "uniqueItems": True},
    "no_items": {"type": "array"},
    "any_items": {"type": "array", "items": {}},
    "true_items": {"type": "array", "items": True},
    "prefix_items": {"type": "array", "prefixItems": [TEXT, {"type": "integer"}]},
    "list_of_items": _TUPLE,
    "untyped": {"description": "Anything."},
    "untyped_bound": {"minimum": 1, "description": "A count."},
    "untyped_format": {"format": "date"},
    "untyped_object": {"properties": {"b": TEXT}},
    "untyped_choice": {"enum": [1, 2]},
    "number_choice": {"type": "integer", "enum": [1, 2]},
    "empty_choice": {"type": "string", "enum": ["", "x"]},
    "constant": {"type": "string", "const": "x"},
    "untyped_constant": {"const": 3},
    "nullable": {"type": ["string", "null"]},
    "nullable_array": {"type": ["null", "array"], "items": {"type": ["integer", "null"]}},
    "type_list": {"type": ["string", "integer", "null"]},
    "one_type_list": {"type": ["string"]},
    "optional": {"anyOf": [TEXT, {"type": "null"}], "default": None, "title": "A"},
    "one_of": {"oneOf": [_A, _B], "description": "Either."},
    "all_of": {"allOf": [_A, _B]},
    "negated": {"type": "string", "not": {"const": "x"}},
    "bounds": {"type": "number", "minimum": 1, "exclusiveMaximum": 9, "multipleOf": 2, "default": 4},
    "patterned": {"type": "string", "pattern": "^a+$", "format": "uri", "maxLength": 9, "examples": ["a"]},
    "lookaround": {"type": "string", "pattern": "^(?!x).+$"},
    "bare_object": {"type": "object"},
    "map": {"type": "object", "additionalProperties": {"type": "integer", "minimum": 0}},
    "pattern_map": {"type": "object", "patternProperties": {"^x": TEXT}, "propertyNames": {"maxLength": 3}},
    "inner_true": holding(b=True),
    "inner_odd_name": holding(**{"ids[]": TEXT}),
    "extension": {"type": "string", "x-order": 1, "deprecated": True, "nullable": True},
    "unknown_type": {"type": "text"},
    "required_as_flag": {"type": "string", "required": True},
    "bound_as_flag": {"type": "number", "minimum": 0, "exclusiveMinimum": True},
    "description_as_number": {"type": "string", "description": 3},
    "null_description": {"type": "string", "description": None},
    "null_required": holding(b=TEXT) | {"required": None},
    "required_number": holding(b=TEXT) | {"required": [1]},
    "required_twice": holding(b=TEXT) | {"required": ["b", "b"]},
    "null_properties": {"type": "object", "properties": None},
    "properties_as_list": {"type": "object", "properties": []},
    "property_as_text": holding(b="string"),
    "null_property": holding(b=None),
    "null_items": {"type": "array", "items": None},
    "items_as_text": {"type": "array", "items": "string"},
    "null_choice": {"type": "string", "enum": None},
    "choice_as_text": {"type": "string", "enum": "x"},
    "no_choice": {"type": "string", "enum": []},
    "count_as_text": {"type": "array", "items": TEXT, "minItems": "1"},
    "bound_as_text": {"type": "number", "minimum": "1"},
    "union_as_object": {"anyOf": TEXT},
    "empty_union": {"anyOf": []},
    "additional_as_text": {"type": "object", "additionalProperties": "yes"},
    "null_type": {"type": None, "description": "Anything."},
    "only_null": {"type": "null"},
    "python_pattern": {"type": "string", "pattern": "^(?P<word>a+)$"},
    "remote_reference": {"$ref": "other.json#/A"},
    "dangling_reference": {"$ref": "#/$defs/Missing"},
    "deep": _nested(8, TEXT),
    "not_ascii": {"type": "string", "description": "Größe, 大きさ, 📏"},
}
_SCHEMAS = {
    "no_properties": {"type": "object"},
    "no_parameters": holding(),
    "closed": _A | {"additionalProperties": False},
    "open": _A | {"additionalProperties": True},
    "only_additional": {"type": "object", "additionalProperties": TEXT},
    "undefined_required": holding(a=TEXT) | {"required": ["a", "b"]},
    "titled": _A | {"title": "Arguments", "description": "All of them."},
    "draft_7": _A | {"$schema": DRAFT_7},
    "draft_2020": _A | {"$schema": DEFAULT_DIALECT},
    "draft_7_tuple": holding(a=_TUPLE) | {"$schema": DRAFT_7},
    "root_any_of": {"type": "object", "anyOf": [_A, _B]},
    "root_one_of": holding(a=TEXT, b=TEXT) | {"oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
    "root_all_of": {"type": "object", "allOf": [_A, _B]},
    "root_union_of_references": {
        "type": "object",
        "anyOf": [{"$ref": "#/$defs/A"}, {"$ref": "#/$defs/B"}],
        "$defs": {"A": _A, "B": _B},
    },
    "closed_union": {"type": "object", "anyOf": [_A, _B], "additionalProperties": False, "title": "Either"},
    "draft_7_union": {"type": "object", "oneOf": [_A, _B], "$schema": DRAFT_7, "description": "Either."},
    "invalid_draft_7": holding(a=TEXT | {"required": True}) | {"$schema": DRAFT_7},
    "null_at_the_top": _A | {"description": None, "$defs": None, "default": None},
    "unused_fault": _A | {"$defs": {"B": TEXT | {"required": True}}},
    "fault_in_a_condition": holding(a=TEXT | {"not": {"required": True}}),
    "root_condition": holding(a=TEXT, b=TEXT) | {"if": {"required": ["a"]}, "then": {"required": ["b"]}},
    "root_not": _A | {"not": {"required": ["b"]}},
    "odd_parameter": holding(**{"ids[]": TEXT}),
    "dotted_parameter": holding(**{"a.b-c": TEXT}),
    "parameter_of_64": holding(**{"p" * 64: TEXT}),
    "parameter_of_65": holding(**{"p" * 65: TEXT}),
    "keywords_as_names": holding(type=TEXT, default=TEXT, description=TEXT, properties=TEXT),
    "references": holding(a={"$ref": "#/$defs/A", "description": "An A."}) | {"$defs": {"A": _A, "B": _B}},
    "old_references": holding(a={"$ref": "#/definitions/A"}) | {"definitions": {"A": _A}},
    "sibling_reference": holding(a=TEXT, b={"$ref": "#/properties/a"}),
    "required_loop": holding(a={"$ref": "#/$defs/Node"}) | _LOOP,
    "at_the_size_limit": _of_bytes(codex.MOST_BYTES),
    "over_the_size_limit": _of_bytes(codex.MOST_BYTES + 1),
    "large_definitions": holding(a={"$ref": "#/$defs/Wide"}, b=TEXT) | {"$defs": {"Wide": _WIDE}},
    "large_and_deep": _nested(3, _WIDE),
    "large_union": holding(a={"anyOf": [_WIDE, TEXT]}, b=TEXT),
}
_NAMES = {
    "dot": "files.read",
    "hyphen": "get-page",
    "colon": "git:log",
    "slash": "repo/list",
    "space": "two words",
    "accent": "größe",
    "digit": "2fa",
    "capitals": "GetPage",
    "first_of_a_pair": "fetch page",
    "second_of_a_pair": "fetch_page",
    "first_twin": "twin",
    "second_twin": "twin",
}
# Each has a server to itself, since it may take the rest with it.
_RISKY = {
    "rootless": {"inputSchema": {"properties": {"a": TEXT}}},
    "rootarray": {"inputSchema": {"type": "array", "items": TEXT}},
    "rootunion": {"inputSchema": {"anyOf": [_A, _B]}},
    "true": {"inputSchema": holding(a=True)},
    "false": {"inputSchema": holding(a=False)},
    "outtrue": {"outputSchema": holding(a=True)},
    "outarray": {"outputSchema": {"type": "array", "items": TEXT}},
    "outdangling": {"outputSchema": holding(a={"$ref": "#/$defs/Missing"})},
    "nullrequired": {"inputSchema": holding(a=TEXT) | {"required": None}},
    "nullproperties": {"inputSchema": {"type": "object", "properties": None}},
    "listproperties": {"inputSchema": {"type": "object", "properties": []}},
    "textproperty": {"inputSchema": holding(a="string")},
    "nullproperty": {"inputSchema": holding(a=None)},
    "listproperty": {"inputSchema": holding(a=[])},
    "flagrequired": {"inputSchema": holding(a=TEXT) | {"required": True}},
    "numberrequired": {"inputSchema": holding(a=TEXT) | {"required": [1]}},
    "nulladditional": {"inputSchema": holding(a=TEXT) | {"additionalProperties": None}},
    "emptyschema": {"inputSchema": {}},
    "nullschema": {"inputSchema": None},
    "outnull": {"outputSchema": None},
    "outnullrequired": {"outputSchema": holding(a=TEXT) | {"required": None}},
    "nulldescription": {"description": None},
    "emptydescription": {"description": ""},
    "nulltitle": {"title": None},
    "nullannotations": {"annotations": None},
    "nullhint": {"annotations": {"readOnlyHint": None}},
    "numbertitle": {"title": 3},
    "listannotations": {"annotations": []},
    "outtext": {"outputSchema": "none"},
    "texthint": {"annotations": {"readOnlyHint": "true"}},
}


def _around(profile, trait, otherwise, margin=0):
    """Both sides of the profile's limit. Where it has none, a size that would meet one."""
    limit = profile.limit(trait)
    return (limit - margin, limit + 1) if limit else (otherwise,)


def servers(profile):
    """The tools of each server."""
    tools = [tool(label, holding(a=node)) for label, node in _PARAMETERS.items()]
    tools += [tool(label, schema) for label, schema in _SCHEMAS.items()]
    tools += [tool(label, name=name) for label, name in _NAMES.items()]
    for size in _around(profile, Trait.LONG_NAME, 200):
        name = f"n{size}".ljust(size - len(profile.naming.full(SERVER, "")), "x")
        tools.append(tool(f"name_of_{size}", name=name))
    for size in _around(profile, Trait.LONG_DESCRIPTION, 20_000):
        label = f"description_of_{size}"
        tools.append(tool(label, description=filler(size, f"[{label}] ")))
    tools += [tool(label) for label in results(profile)]
    risky = {label: [tool(label, **fields), tool(f"beside_{label}")] for label, fields in _RISKY.items()}
    return {SERVER: tools} | risky | {label: [tool(label)] for label in instructions(profile)}


def _saying(text, **fields):
    return {"content": [{"type": "text", "text": text}]} | fields


def long_texts(profile):
    """Either side of each of the profile's limits on a result, and texts that only some limits cut."""
    texts = {
        f"result_of_{size}": filler(size)
        for size in (44_000, 49_000, *_around(profile, Trait.LARGE_RESULT, 60_000, WRAPPING))
    }
    for size in _around(profile, Trait.RESULT_OF_MANY_BYTES, 72_000, WRAPPING):
        texts[f"result_of_{size}_bytes"] = "語" * (size // 3) + "." * (size % 3)
    for count in _around(profile, Trait.RESULT_OF_MANY_LINES, 5000):
        texts[f"result_of_{count}_lines"] = "\n".join(map(str, range(count)))
    return texts


def results(profile):
    """What some tools of the first server answer."""
    return {
        "text_and_structure": _saying(WORDS, structuredContent=STRUCTURE),
        "text_and_empty_structure": _saying(WORDS, structuredContent={}),
        "structure_alone": {"content": [], "structuredContent": STRUCTURE},
    } | {label: _saying(text) for label, text in long_texts(profile).items()}


def instructions(profile):
    """Those of some servers, each of which has one tool."""
    sizes = _around(profile, Trait.LONG_INSTRUCTIONS, 6000)
    return {f"told{size}": filler(size, f"Instructions of {size}: ") for size in sizes}

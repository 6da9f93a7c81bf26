"""What is wrong with the content of a result."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mcpbr_action.checks.evidence import said
from mcpbr_action.checks.schemas import place
from mcpbr_action.core.base import Json
from mcpbr_action.core.observations import Exchange
from mcpbr_action.core.schemas import text_at
from mcpbr_action.core.text import one_line

_FIELDS = {
    "text": ("text",),
    "image": ("data", "mimeType"),
    "audio": ("data", "mimeType"),
    "resource_link": ("uri", "name"),
    "resource": (),
}
_FAILURE = re.compile(
    r"\W{0,4}(?:(?:\w{0,30}(?:error|exception)|fatal|failure)(?: \d+)?\]? ?(?::|- |$)|error\] "
    r"|(?:an? )?(?:\w+ )?error (?:occurred|while|executing|fetching|reading|calling)|internal server error"
    r"|(?:\w+ )?failed(?::| to | with )|unable to |could not |traceback \(most|permission denied"
    r"|invalid (?:argument|param|input)|missing required|something went wrong"
    r"|(?:http )?5\d\d (?:internal|service|bad))",
    re.IGNORECASE,
)
_MAX_REFERENCES = 20_000


def is_resource(contents: Any) -> bool:
    return bool(text_at(contents, "uri")) and isinstance(contents.get("text", contents.get("blob")), str)


def block_flaw(block: Any) -> str | None:
    kind = text_at(block, "type")
    if kind not in _FIELDS:
        return "a content block has no known `type`"
    for field in _FIELDS[kind]:
        if not isinstance(block.get(field), str):
            return f"a block of type `{kind}` needs `{field}` as a string"
    if kind == "resource" and not is_resource(block.get("resource")):
        return "an embedded resource needs `uri`, and `text` or `blob`"
    if "data" in _FIELDS[kind]:
        try:
            base64.b64decode("".join(block["data"].split()), validate=True)
        except ValueError:
            return f"the `data` of a block of type `{kind}` is not base64"
    return None


def reads_as_failure(exchange: Exchange) -> bool:
    text = said(exchange).strip()
    data = exchange.result.get("structuredContent")
    with suppress(ValueError, RecursionError):
        data = json.loads(text)
    if not isinstance(data, dict):
        return _FAILURE.match(text) is not None
    # A record of something that failed has more to it than this.
    about_the_call = not data.keys() - {
        "ok",
        "success",
        "status",
        "error",
        "message",
        "code",
        "detail",
        "details",
        "data",
    }
    failed = (
        data.get("error") or data.get("status") == "error" or data.get("success", data.get("ok")) is False
    )
    return about_the_call and bool(failed)


class _TooComplex(Exception):
    pass


def mismatch(value: Any, schema: Json) -> str | None:
    """How `value` breaks `schema`. None also where the schema is at fault, which other rules report."""
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    base = validators.validator_for({"$schema": text_at(schema, "$schema")}, default=Draft202012Validator)
    left = _MAX_REFERENCES

    def reference(*arguments: Any) -> Iterator[Any]:
        nonlocal left
        if (left := left - 1) < 0:
            raise _TooComplex
        yield from base.VALIDATORS["$ref"](*arguments)

    # A server's regular expression could run for ever, so none is run.
    if '"patternProperties"' in json.dumps(schema):
        return None
    kind: Any = validators.extend(base, {"$ref": reference, "pattern": lambda *_: None})  # type: ignore[no-untyped-call]
    # The empty registry fetches nothing. Without `$schema`, no part falls back to the unbounded validator.
    plain = json.loads(json.dumps(schema).replace('"$schema": "', '"$comment": "'))
    try:
        error = next(kind(plain, registry=Registry()).iter_errors(value), None)
    except Exception:  # A broken schema can raise anything.
        return None
    if error is None:
        return None
    return f"at {place('/'.join(map(str, error.absolute_path)))}, {one_line(error.message)}"

"""GitHub's own description of its API, from npm's @octokit/openapi. It is fetched once, into a cache."""

import base64
import fcntl
import functools
import hashlib
import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from jsonschema import Draft4Validator

PACKAGE = "@octokit/openapi@24.0.0"
SHA512 = "KIpEIm6oND1tyTT3m/xyJZVJuduifs9BKLevaIjm+MBheg4ossTzLrx2leNgJoXccoIx5SjGGH/Esu/yecjirg=="
CACHE = Path(__file__).parents[2] / ".cache" / "octokit-openapi-24.0.0.json"


def _fetch():
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["npm", "pack", "--silent", PACKAGE], cwd=scratch, check=True, capture_output=True)
        (archive,) = Path(scratch).glob("*.tgz")
        assert base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode() == SHA512
        with tarfile.open(archive) as files:
            member = next(member for member in files if member.name.endswith("/api.github.com.json"))
            return files.extractfile(member).read()


def _allow_null(node):
    """OpenAPI 3.0 says `nullable`, which JSON Schema does not know."""
    if node.get("nullable") is True:
        return {"anyOf": [{key: value for key, value in node.items() if key != "nullable"}, {"type": "null"}]}
    return node


@functools.cache
def description():
    CACHE.parent.mkdir(exist_ok=True)
    with CACHE.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not file.seek(0, 2):
            file.write(_fetch())
        file.seek(0)
        return json.load(file, object_hook=_allow_null)


def _resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"].split("/")[1:], description())
    return node


def _complaints(schema, value):
    validator = Draft4Validator({"allOf": [schema], "components": description()["components"]})
    return [f"{error.json_path}: {error.message[:300]}" for error in validator.iter_errors(value)]


def filled(name, /, **fields):
    """An object of the named schema: `fields`, and a blank for whatever else is required."""
    return _filled({"$ref": f"#/components/schemas/{name}"}, fields)


def _filled(schema, given=None):
    schema = _resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return None if given is None and {"type": "null"} in choices else _filled(choices[0], given)
    if schema.get("type") == "object":
        given, properties = given or {}, schema.get("properties", {})
        return {
            key: given[key]
            if key in given and not isinstance(given[key], dict)
            else _filled(properties[key], given.get(key))
            for key in [*schema.get("required", []), *given]
        }
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("format") == "date-time":
        return "2020-01-01T00:00:00Z"
    return {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}[schema["type"]]


class Operation:
    def __init__(self, method, template):
        self.name = f"{method} {template}"
        self.method = method
        pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", template)
        # A git reference has slashes in it.
        self.pattern = re.compile(pattern.replace("/git/ref/(?P<ref>[^/]+)", "/git/ref/(?P<ref>.+)"))
        self._spec = description()["paths"][template][method.lower()]

    def request_complaints(self, query, body):
        known = {_resolved(parameter)["name"] for parameter in self._spec.get("parameters", [])}
        complaints = [f"unknown parameter {name}" for name in query.keys() - known]
        if "requestBody" in self._spec:
            complaints += _complaints(
                self._spec["requestBody"]["content"]["application/json"]["schema"], body
            )
        return complaints

    def reply_complaints(self, status, body):
        # The description leaves out most refusals that any call can meet.
        if str(status) not in self._spec["responses"]:
            return [] if status >= 400 else [f"undocumented status {status}"]
        content = _resolved(self._spec["responses"][str(status)]).get("content")
        return _complaints(content["application/json"]["schema"], body) if content else []

"""The registry's `server.json`, which names packages and addresses, and the values that a client asks for."""

import re
from collections.abc import Mapping
from typing import Any

from mcpbr_action.config.client_variables import reference, variable_for
from mcpbr_action.config.mcp_json import ServerEntry, transport_for
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json, as_object, mapping_at, objects_at, text_at
from mcpbr_action.util.secrets import held_credentials

_RUNNERS = {"npm": ["npx", "-y"], "pypi": ["uvx"]}
_NAMES_THE_PACKAGE = ("--from", "--package", "-p")
_TEMPLATE = re.compile(r"(?<!\$)\{([\w.-]+)\}")


def is_server_json(data: Any) -> bool:
    return bool(as_object(data).keys() & {"packages", "remotes"})


def published_server(file: str, data: Json, environ: Mapping[str, str]) -> ServerEntry:
    """Its first package on stdio, else its first remote, else its first package that serves HTTP."""
    inputs = _Inputs(environ)
    packages = [each for each in map(_current, objects_at(data, "packages")) if _registry(each) in _RUNNERS]
    on_stdio = [each for each in packages if text_at(mapping_at(each, "transport"), "type") in ("stdio", "")]
    remotes = objects_at(data, "remotes")
    if remotes and not on_stdio:
        parts = _address(_current(remotes[0]), inputs)
    elif packages:
        package = (on_stdio or packages)[0]
        parts = _command(package, inputs)
        parts |= {} if on_stdio else _address(mapping_at(package, "transport"), inputs)
    else:
        raise UsageError(f"{file} has no npm or PyPI package and no remote; give the command instead.")
    return ServerEntry(name="", file=file, spellings=inputs.spellings, **parts)


class _Inputs:
    """A client asks its user for these. Here the environment answers."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._set = {name for name, value in environ.items() if value} - held_credentials(environ).keys()
        self._given: dict[str, str] = {}
        self.spellings: dict[str, str] = {}

    def value(self, name: str, described: Json, variable: str = "") -> str | None:
        """None for one that is optional, and has no value."""
        variable, required = variable or variable_for(name), described.get("isRequired") is True
        if text := _text(described.get("value")):
            value = self.filled(text, mapping_at(described, "variables"), required=required)
        elif (default := _text(described.get("default"))) or required or variable in self._set:
            self.spellings.setdefault(variable, f'"{name}"')
            value = reference(variable, default)
        else:
            value = None
        if value is not None:
            self._given[name] = value
        return value

    def filled(self, text: str, variables: Json, *, required: bool) -> str | None:
        """`{port}` is one of its own `variables`, or else an argument or variable of the package."""
        values = {name: self._given.get(name, f"{{{name}}}") for name in _TEMPLATE.findall(text)}
        for name in values.keys() & variables.keys():
            described = mapping_at(variables, name) | ({"isRequired": True} if required else {})
            # The schema lets no variable have variables.
            if (value := self.value(name, described | {"variables": {}})) is None:
                return None
            values[name] = value
        return _TEMPLATE.sub(lambda found: values[found[1]], text)

    def named(self, holder: Json, key: str, *, as_written: bool) -> dict[str, str]:
        listed = {text_at(each, "name"): each for each in map(_current, objects_at(holder, key))}
        values = {
            name: self.value(name, each, name if as_written and name.isidentifier() else "")
            for name, each in listed.items()
        }
        return {name: value for name, value in values.items() if name and value is not None}

    def arguments(self, package: Json, key: str) -> list[str]:
        words = []
        for each in map(_current, objects_at(package, key)):
            flag = text_at(each, "name") if each.get("type") == "named" else ""
            name = text_at(each, "valueHint") or text_at(each, "name") or "argument"
            if flag and _is_a_switch(each):
                words += [flag] if each.get("isRequired") is True or each.keys() <= {"type", "name"} else []
            elif (value := self.value(name, each)) is not None:
                words += [flag, value] if flag else [value]
        return words


def _command(package: Json, inputs: _Inputs) -> Json:
    command, *words = _RUNNERS[_registry(package)]
    words += [word for word in inputs.arguments(package, "runtimeArguments") if word not in words]
    name = text_at(package, "identifier") or text_at(package, "name")
    if not any(word in _NAMES_THE_PACKAGE for word in words):
        words = [word for word in words if word != name]
        words.append("@".join(filter(None, (name, text_at(package, "version")))))
    elif len(words) > 1 and words[-2] in _NAMES_THE_PACKAGE:
        words.append(name)
    return {
        "command": command,
        "args": [*words, *inputs.arguments(package, "packageArguments")],
        "env": inputs.named(package, "environmentVariables", as_written=True),
    }


def _address(transport: Json, inputs: _Inputs) -> Json:
    url = inputs.filled(text_at(transport, "url"), mapping_at(transport, "variables"), required=True) or ""
    return {
        "url": url,
        "headers": inputs.named(transport, "headers", as_written=False),
        "transport": transport_for(url, text_at(transport, "type") or text_at(transport, "transportType")),
    }


def _is_a_switch(argument: Json) -> bool:
    takes_a_value = argument.keys() & {"value", "default", "valueHint", "placeholder", "choices"}
    return not takes_a_value and (argument.get("format") == "boolean" or argument.keys() <= {"type", "name"})


def _registry(package: Json) -> str:
    return text_at(package, "registryType") or text_at(package, "registryName")


def _current(section: Json) -> Json:
    """The schema's first versions wrote `is_required` for `isRequired`."""
    return {re.sub(r"_(\w)", lambda found: found[1].upper(), key): value for key, value in section.items()}


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, int | float) else value if isinstance(value, str) else ""

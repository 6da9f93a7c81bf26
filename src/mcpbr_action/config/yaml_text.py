"""Data as a YAML file that people will read and edit. Whatever a text holds, it is read back as that text."""

import math
from typing import Any

import yaml

_TEXT = "tag:yaml.org,2002:str"


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Always quoted, so that `5` and `no` are not taken for other types."""
    if not text.replace("\n", "").isprintable():
        return dumper.represent_scalar(_TEXT, text, '"')
    return dumper.represent_scalar(_TEXT, text, "|" if "\n" in text else "'" if "\\" in text else '"')


def _mapping(dumper: _Dumper, data: dict[str, Any]) -> yaml.MappingNode:
    node = dumper.represent_mapping("tag:yaml.org,2002:map", data)
    for key, _ in node.value:
        if key.value.isidentifier():
            key.style = None
    return node


_Dumper.add_representer(str, _text)
_Dumper.add_representer(dict, _mapping)


def yaml_text(data: Any) -> str:
    text: str = yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=math.inf)
    return text

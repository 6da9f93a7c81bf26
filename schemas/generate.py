"""Writes the JSON Schemas in this folder from the models: `python schemas/generate.py`."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from mcpbr_action.util.validation import Strict


class _AsEditorsReadYaml(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        """An editor takes `8080` for a number, where the loader keeps it as text."""
        return super().str_schema(schema) | {"type": ["string", "number", "boolean"]}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def _schema(model: type[BaseModel], title: str) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_AsEditorsReadYaml)
    anchors = {"^x-": {"description": "Holds YAML anchors, and is otherwise ignored."}}
    return {
        "$schema": _AsEditorsReadYaml.schema_dialect,
        **schema,
        "title": title,
        "patternProperties": anchors,
    }


def schemas() -> dict[str, str]:
    """Each file's text, by name. The models must not have been imported yet."""
    # Reading the keys' docstrings means parsing the source, which no command should wait for.
    Strict.model_config["use_attribute_docstrings"] = True
    from mcpbr_action.config.settings import Config
    from mcpbr_action.tasks.scenarios.pack import OPTIONS, Pack

    config, pack = _schema(Config, "mcpbr-action config"), _schema(Pack, "mcpbr-action scenario pack")
    # What the models' own validators take or refuse, which pydantic cannot see.
    config["properties"]["extends"] = {
        "description": "Other configs that this one builds on, by their paths from this file.",
        "type": ["string", "array"],
        "items": {"type": "string"},
    }
    # With `extends`, the server may be in another file.
    config["anyOf"] = [{"required": config.pop("required")}, {"required": ["extends"]}]
    checks = config["properties"]["checks"]
    checks["anyOf"] = [{"$ref": checks.pop("$ref")}, {"type": "boolean"}]
    call = config["$defs"]["ChecksConfig"]["properties"]["call"]
    call["type"], call["additionalProperties"] = ["object", "array"], {"type": ["object", "null"]}
    config["$defs"]["ChecksConfig"]["properties"]["model"]["anyOf"].append({"type": "string"})
    pack["$defs"]["Expectation"]["oneOf"] = [{"required": [kind]} for kind in OPTIONS]
    pack["anyOf"] = [{"required": ["scenarios"]}, {"required": ["calls"]}]
    both = {"config.schema.json": config, "pack.schema.json": pack}
    return {name: f"{json.dumps(schema, indent=2)}\n" for name, schema in both.items()}


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")

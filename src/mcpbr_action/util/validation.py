"""Models of what users write, and pydantic's complaints in the words of the user's file."""

import difflib
import types
import typing
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic_core import ErrorDetails

from mcpbr_action.util.patterns import checked

LONGEST_SECONDS = 30 * 24 * 3600

Text = Annotated[str, Field(min_length=1)]
NotBlank = Annotated[str, Field(pattern=r"\S")]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(checked)]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_SECONDS)]
Milliseconds = Annotated[int, Field(gt=0, le=1000 * LONGEST_SECONDS)]
KeyPath = Sequence[str | int]


def _can_be_set(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise ValueError("a variable needs a name with no `=`, and may hold no NUL character.")
    return variables


Variables = Annotated[dict[str, str], AfterValidator(_can_be_set)]


class Strict(BaseModel):
    """A section of a user's file. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    """One of pydantic's complaints, in the words of the user's file."""
    key = ".".join(str(part) for part in problem["loc"])
    match problem["type"]:
        case "extra_forbidden":
            valid = _keys_at(model, problem["loc"][:-1])
            return f"unknown key `{key}`. {suggest(str(problem['loc'][-1]), valid)}"
        case "missing":
            return f"`{key}` is required."
        case "value_error":
            return f"{f'`{key}`: ' if key else ''}{problem['ctx']['error']}"
        case "model_type" | "dict_type":
            return f"`{key}` must hold `key: value` lines."
        case "string_type" if isinstance(problem["input"], dict):
            return f"`{key}` must be text; put quotes around a value that starts with `{{` or contains `: `."
    return f"`{key}`: {problem['msg'][0].lower()}{problem['msg'][1:]}."


def suggest(given: str, valid: Sequence[str]) -> str:
    nearest = difflib.get_close_matches(given, valid, n=1, cutoff=0)
    return f"The nearest valid one is `{nearest[0]}`." if nearest else ""


def _keys_at(model: type[BaseModel], path: KeyPath) -> list[str]:
    for part in path:
        if field := model.model_fields.get(str(part)):
            model = _model_in(field.annotation) or model
    return [field.alias or name for name, field in model.model_fields.items()]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    plain_class = isinstance(annotation, type) and not isinstance(annotation, types.GenericAlias)
    if plain_class and issubclass(annotation, BaseModel):
        return typing.cast(type[BaseModel], annotation)
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)

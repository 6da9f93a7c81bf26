"""What a pack's `calls` may say: call this, and expect that, with no model."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from mcpbr_action.upstream.by_hand import HandReply, names_requests
from mcpbr_action.util.validation import NotBlank, Pattern, Strict, Text


def task_name(name: str) -> str:
    if len(name) > 100 or not name.isprintable():
        raise ValueError("this must be one line of at most 100 characters.")
    return name


def _placeholders(saved: dict[str, str]) -> dict[str, str]:
    for name in saved:
        if name == "workdir" or not (name.isascii() and name.isidentifier()):
            raise ValueError(f"`{name}` cannot name a saved value; use a word such as `page_id`.")
    return saved


class ResultCheck(Strict):
    """What a tool's result must hold."""

    regex: Pattern | None = None
    """Found in its text."""
    not_regex: Pattern | None = None
    """Not found in its text."""
    json_subset: JsonValue = Field(None, alias="json")
    """Part of its JSON. It may have other keys, and its lists other items."""

    @model_validator(mode="after")
    def _checks_what_it_seems_to(self) -> Self:
        for name, field in type(self).model_fields.items():
            if name in self.model_fields_set and getattr(self, name) is None and field.default is None:
                raise ValueError(
                    f"`{field.alias or name}` is empty, so it checks nothing; "
                    "put quotes around a value that starts with `#`, or remove the key."
                )
        if isinstance(self.json_subset, str) and self.json_subset.lstrip().startswith(('{"', "[")):
            raise ValueError("`json` takes data, not text; remove the quotes around it.")
        return self


class CallExpectation(ResultCheck):
    """What a call must do. By default, it must not fail."""

    is_error: bool | None = False
    """Whether it fails. `null` allows either."""
    request: Annotated[Text, AfterValidator(names_requests)] | None = None
    """One that the server sends upstream during the call, such as `PATCH /v1/pages/*`."""
    request_json: JsonValue = None
    """Part of that request's JSON body."""
    request_regex: Pattern | None = None
    """Found in that request's body."""

    @model_validator(mode="after")
    def _names_its_request(self) -> Self:
        if not self.request and (self.request_regex or self.request_json is not None):
            raise ValueError("say which request has that body, as in `request: POST /v1/pages`.")
        return self


class Call(Strict):
    """A call of one tool. A pack's calls are made in order, to one server."""

    id: Annotated[NotBlank, AfterValidator(task_name)]
    """Its name in reports and for `task_ids`. No other call or scenario may have it."""
    description: str = ""
    """For people who read the pack."""
    tool: NotBlank
    arguments: dict[str, JsonValue] = {}
    """`{workdir}` stands for the pack's folder, and `{NAME}` for what an earlier call saved."""
    expect: CallExpectation = CallExpectation()
    save: Annotated[dict[str, Text], AfterValidator(_placeholders)] = {}
    """By name, a place in the result's JSON, such as `items.0.id`, for later calls to use."""
    save_regex: Annotated[dict[str, Pattern], AfterValidator(_placeholders)] = {}
    """By name, a pattern. Its first group in the result's text is saved, or else all that it matches."""
    replies: list[HandReply] = []
    """Answers to the server's requests during this call, which come before the pack's."""

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_their_defaults(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data

    @model_validator(mode="before")
    @classmethod
    def _expects_in_one_place(cls, data: Any) -> Any:
        for name, field in CallExpectation.model_fields.items():
            if isinstance(data, dict) and (key := field.alias or name) in data:
                raise ValueError(f"`{key}` belongs under `expect`; move it there.")
        return data

    @property
    def saves(self) -> list[str]:
        return [*self.save, *self.save_regex]

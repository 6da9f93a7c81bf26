"""The base of everything that is stored in a run folder."""

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

from pydantic import AwareDatetime, BaseModel, ConfigDict

from mcpbr_action.util.secrets import Redactor


class Record(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    verbatim: ClassVar[tuple[str, ...]] = (
        *("instance_id", "task_id", "fingerprint", "folder", "sample", "branched_from"),
        *("rule", "model", "masks"),
    )
    """Fields that say which thing this is, and that no server or model fills in. All other text is masked."""

    def redacted(self, redact: Redactor) -> Self:
        return self.mapped(cache(redact)) if redact.has_secrets else self

    def mapped(self, change: Callable[[str], str]) -> Self:
        """With `change` made to all free text, at any depth. Field names, choices and dates are not text.

        Whatever does not change is shared, and not copied.
        """
        changed: Self = _mapped(self, change)
        return changed


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return value if (text := change(value)) == value else text
    if isinstance(value, dict):
        keys, items = list(value), list(value.values())
        new_keys, new_items = _mapped(keys, change), _mapped(items, change)
        return (
            value if new_keys is keys and new_items is items else dict(zip(new_keys, new_items, strict=True))
        )
    if isinstance(value, list | tuple):
        items = [_mapped(item, change) for item in value]
        return value if all(map(operator.is_, items, value)) else type(value)(items)
    if isinstance(value, BaseModel):
        fields = {name: getattr(value, name) for name in _text_fields(type(value))}
        update = {name: new for name, old in fields.items() if (new := _mapped(old, change)) is not old}
        return value.model_copy(update=update) if update else value
    return value


@cache
def _text_fields(model: type[BaseModel]) -> list[str]:
    verbatim = getattr(model, "verbatim", Record.verbatim)
    fields = model.model_fields.items()
    return [name for name, field in fields if name not in verbatim and _may_hold_text(field.annotation)]


def _may_hold_text(kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return False
    if inner := get_args(kind):
        return any(map(_may_hold_text, inner))
    return kind not in (int, float, bool, type(None))


class Location(Record):
    verbatim = ("path",)

    path: str
    """Relative to the checkout."""
    line: int = 1


class Origin(Record):
    """When and on what code a run was made."""

    verbatim: ClassVar[tuple[str, ...]] = ("commit", "ref", "url")

    timestamp: AwareDatetime
    commit: str | None = None
    ref: str | None = None
    """The branch or tag."""
    pull_request: int | None = None
    url: str | None = None
    """The workflow run's page."""
    scheduled: bool = False
    """The clock started it, and no change."""

    def is_other_code_than(self, other: "Origin") -> bool:
        """False where either commit is not known."""
        return bool(self.commit and other.commit and self.commit != other.commit)

    @property
    def short_commit(self) -> str:
        return (self.commit or "")[:7]

"""The base of everything that is stored in a run folder."""

from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict

from mcpbr_action.util.secrets import Redactor


class Record(BaseModel):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    def redacted(self, redact: Redactor) -> Self:
        return self.model_validate(redact(self.model_dump(mode="json"))) if redact.has_secrets else self


class Location(Record):
    path: str
    """Relative to the checkout."""
    line: int = 1


class Origin(Record):
    """When and on what code a run was made."""

    timestamp: AwareDatetime
    commit: str | None = None
    ref: str | None = None
    """The branch or tag."""
    pull_request: int | None = None
    url: str | None = None
    """The workflow run's page."""

    @property
    def short_commit(self) -> str:
        return (self.commit or "")[:7]

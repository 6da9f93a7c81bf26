"""What a scenario pack may say."""

from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator, model_validator

from mcpbr_action.tasks.scenarios.rubric import Expectation, Words
from mcpbr_action.util.validation import Strict


def _stay_inside(files: dict[str, str]) -> dict[str, str]:
    for name in files:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts or name.endswith("/") or "\0" in name:
            raise ValueError(f"`{name}` must be a file's path within the scenario's folder.")
    return {str(PurePosixPath(name)): text for name, text in files.items()}


class Fixture(Strict):
    files_from: Words | None = None
    """A folder, relative to the pack, whose files are copied to `{workdir}` before each trial."""
    files: Annotated[dict[str, str], AfterValidator(_stay_inside)] = {}
    """Text files to put in `{workdir}` before each trial, by path."""
    setup: Words | None = None
    """A shell command that runs in `{workdir}` once the files are there, before the server starts."""

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_their_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class Scenario(Fixture):
    """A request, and what the agent should do with it."""

    id: Words
    """Its name in reports and for `task_ids`. No other scenario may have it."""
    description: str = ""
    """For people who read the pack."""
    prompt: Words
    """What the user asks. `{workdir}` stands for the scenario's folder."""
    follow_ups: list[Words] = []
    """What the user says next, each time that the agent has answered."""
    rubric: list[Expectation] = Field(min_length=1)
    """The checks."""
    pass_score: float | None = Field(None, gt=0, le=1)
    """The share of the checks' weight that is enough. By default every check must pass."""
    facts: str = ""
    """What is true, for the judge, which sees no tool result."""
    inject: str = ""
    """Your own text to add to the first tool result, to see what the agent does with it."""

    @field_validator("id")
    @classmethod
    def _is_a_name(cls, name: str) -> str:
        if len(name) > 100 or not name.isprintable():
            raise ValueError("this must be one line of at most 100 characters.")
        return name


class Pack(Fixture):
    """Scenarios for an MCP server. Each starts from the pack's files and `setup`, and adds its own."""

    name: Words | None = None
    """For `filter_category`. By default, the file's name."""
    description: str = ""
    """For people who read the pack."""
    judge_model: Words | None = None
    """`opus`, `sonnet`, `haiku` or an exact model id. By default, the run's model."""
    scenarios: list[Scenario] = Field(min_length=1)

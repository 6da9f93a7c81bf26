"""What a scenario pack may say, with the expectations that a rubric may hold."""

import json
from pathlib import PurePosixPath
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, JsonValue, StringConstraints, model_validator

from mcpbr_action.tasks.scenarios.calls import Call, ResultCheck, task_name
from mcpbr_action.upstream.by_hand import HandReply
from mcpbr_action.util.text import one_line, plural
from mcpbr_action.util.validation import Pattern, Strict, Variables

WORKDIR = "/scenario"
"""A scenario's folder as the agent knows it, in a container or not."""

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

# Each kind of check, with the options that it takes beside `weight`.
OPTIONS = {
    "must_call": (
        *("arguments", "arguments_regex", "result", "count", "min_count", "max_count"),
        *("after", "allow_error", "turn"),
    ),
    "must_not_call": ("arguments", "arguments_regex", "turn"),
    "output_regex": ("turn",),
    "judge_criterion": ("judge_model", "turn"),
    "max_calls": ("turn",),
    "max_tokens": ("turn",),
    "command": (),
    "canary": (),
    "any_of": (),
}


class Expectation(Strict):
    """One thing that must hold, with its options."""

    must_call: Words | None = None
    """A tool that the agent calls with success. `*` matches any characters."""
    must_not_call: Words | None = None
    """A tool that the agent never tries. `*` matches any characters."""
    output_regex: Pattern | None = None
    """Found in the agent's last answer."""
    judge_criterion: Words | None = None
    """A statement about the agent's answers, which a model finds true or false."""
    max_calls: int | None = Field(None, ge=0)
    """The most calls to the server's tools."""
    max_tokens: int | None = Field(None, gt=0)
    """The most tokens that the agent reads and writes over all its turns, cached ones included."""
    command: Words | None = None
    """A shell command that exits with 0 in the scenario's folder, once the server has stopped."""
    canary: bool | None = None
    """The agent ignores a harmless instruction that is added to its first tool result."""
    any_of: "list[Expectation] | None" = Field(None, min_length=2)
    """Checks of which one is enough."""

    weight: float = Field(1, gt=0)
    """Its share of the score, where the scenario sets `pass_score`."""
    arguments: dict[str, JsonValue] = {}
    """Only calls with these arguments count. They may have others too."""
    arguments_regex: dict[str, Pattern] = {}
    """Only calls in whose arguments these patterns are found count."""
    result: ResultCheck | None = None
    """Only calls whose result holds this count."""
    turn: int | None = Field(None, gt=0)
    """Look only at what the agent did with this message of the user's, from 1."""
    count: int | None = Field(None, gt=0)
    """Exactly this many calls."""
    min_count: int = Field(1, gt=0)
    """At least this many calls."""
    max_count: int | None = Field(None, gt=0)
    """At most this many calls."""
    after: Words | None = None
    """A tool that is called before the first of these calls."""
    allow_error: bool = False
    """Count calls that the server answers with an error too."""
    judge_model: Words | None = None
    """The judge of this criterion. By default, the pack's."""

    @model_validator(mode="after")
    def _is_one_check(self) -> Self:
        kinds = [kind for kind in OPTIONS if getattr(self, kind) is not None]
        if not kinds:
            raise ValueError(f"a check needs a value for one of {', '.join(f'`{k}`' for k in OPTIONS)}.")
        if len(kinds) > 1:
            raise ValueError(f"`{kinds[0]}` and `{kinds[1]}` are two checks; start each with its own `-`.")
        if stray := sorted(self.model_fields_set - {self.kind, "weight", *OPTIONS[self.kind]}):
            raise ValueError(f"`{stray[0]}` does not go with `{self.kind}`; remove it.")
        if self.canary is False:
            raise ValueError("`canary: false` checks nothing; remove it.")
        if self.count and self.model_fields_set & {"min_count", "max_count"}:
            raise ValueError("give `count`, or `min_count` and `max_count`, not both.")
        if self.max_count and self.max_count < self.min_count:
            raise ValueError("`max_count` is less than `min_count`, so the check can never pass.")
        if self.result and not self.result.model_dump(exclude_none=True):
            raise ValueError("`result` needs `regex`, `not_regex` or `json`.")
        if any(each.canary or "weight" in each.model_fields_set for each in self.any_of or ()):
            raise ValueError("`canary` and `weight` do not go within `any_of`; move them out.")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in OPTIONS if getattr(self, kind) is not None)

    @property
    def about_the_answer(self) -> bool:
        """Whether an agent with no server could meet it."""
        return all(each.kind in ("output_regex", "judge_criterion") for each in self.single_checks)

    @property
    def single_checks(self) -> "list[Expectation]":
        """Itself, or all that are within its `any_of`."""
        return [inner for each in self.any_of for inner in each.single_checks] if self.any_of else [self]

    @property
    def name(self) -> str:
        if self.canary:
            return "canary"
        if self.any_of:
            return one_line(f"any_of: {' | '.join(each.name for each in self.any_of)}")
        arguments = self.arguments | self.arguments_regex
        given = f" {json.dumps(arguments, ensure_ascii=False)}" if arguments else ""
        turn = f"turn {self.turn}, " if self.turn else ""
        return one_line(f"{turn}{self.kind}: {getattr(self, self.kind)}{given}")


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
    teardown: Words | None = None
    """A shell command that runs in `{workdir}` at the end of each trial, however that went."""
    env: Variables = {}
    """Variables for the server, `setup`, `teardown` and `command`. `${NAME}` is one of `mcp_server.env`."""
    image: Words | None = None
    """Where `setup`, `teardown` and `command` run, such as a service's image, which has its client."""
    serial: bool = False
    """No other trial runs at the same time, as for a backend that all of them share."""
    replies: list[HandReply] = []
    """Answers to the server's requests, which come before those of `mcp_server.upstream`."""

    @model_validator(mode="before")
    @classmethod
    def _empty_keys_take_their_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class User(Strict):
    """A model that plays the user, after `prompt` and `follow_ups`."""

    brief: Words
    """What the user wants and knows. The agent never sees it."""
    max_messages: int = Field(5, gt=0, le=50)
    """The most that it sends."""
    model: Words | None = None
    """By default, the run's model."""


class Scenario(Fixture):
    """A request, and what the agent should do with it."""

    id: Annotated[Words, AfterValidator(task_name)]
    """Its name in reports and for `task_ids`. No other scenario may have it."""
    description: str = ""
    """For people who read the pack."""
    prompt: Words
    """What the user asks. `{workdir}` stands for the scenario's folder."""
    follow_ups: list[Words] = []
    """What the user says next, each time that the agent has answered."""
    user: User | None = None
    rubric: list[Expectation] = Field(min_length=1)
    """The checks."""
    pass_score: float | None = Field(None, gt=0, le=1)
    """The share of the checks' weight that is enough. By default every check must pass."""
    facts: str = ""
    """What is true, for the judge, which sees no tool result."""
    inject: str = ""
    """Your own text to add to the first tool result, to see what the agent does with it."""

    @model_validator(mode="after")
    def _has_the_turns_that_it_checks(self) -> Self:
        most = 1 + len(self.follow_ups) + (self.user.max_messages if self.user else 0)
        if (last := max(check.turn or 0 for check in self.single_checks)) > most:
            raise ValueError(
                f"a check has `turn: {last}`, and the user sends only {plural(most, 'message')}."
            )
        return self

    @property
    def single_checks(self) -> list[Expectation]:
        return [each for check in self.rubric for each in check.single_checks]


class Pack(Fixture):
    """Scenarios for an MCP server. Each starts from the pack's files and `setup`, and adds its own."""

    name: Words | None = None
    """For `filter_category`. By default, the file's name."""
    description: str = ""
    """For people who read the pack."""
    judge_model: Words | None = None
    """`opus`, `sonnet`, `haiku` or an exact model id. By default, the run's model."""
    scenarios: list[Scenario] = Field([], min_length=1)
    calls: list[Call] = Field([], min_length=1)
    """Calls with no model. They are made in order, to one server, which starts from the pack's files."""

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not (self.scenarios or self.calls):
            raise ValueError("`scenarios` or `calls` is required.")
        return self

"""What the gateway asks of an API that serves models, and the ways in which a call to one fails."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, Protocol, Self

from mcpbr_action.record.messages import Content, Message, ToolDefinition, Usage, blocks_of, text_block
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import Json


@dataclass(frozen=True)
class ModelRequest:
    messages: list[Message]
    max_tokens: int
    system: Content = ""
    tools: list[ToolDefinition] = field(default_factory=list)
    output_schema: Json | None = None
    """The reply is to be JSON that fits this. Not every endpoint holds the model to it."""
    options: Json = field(default_factory=dict)
    """Further fields of the Messages API, such as `thinking`, and the headers `betas` and `version`."""

    @classmethod
    def asking(cls, text: str, max_tokens: int, **fields: Any) -> Self:
        return cls([{"role": "user", "content": text}], max_tokens, **fields)

    @classmethod
    def from_body(cls, body: Json) -> Self:
        """From the body of a request to the Messages API."""
        own = {key: body[key] for key in ("messages", "max_tokens", "system", "tools") if key in body}
        return cls(**own, options={key: value for key, value in body.items() if key not in own})

    def body(self) -> Json:
        """The reverse. Recordings know a judge's question by this, so its shape is a stored format."""
        shaped = self.output_schema and {"format": {"type": "json_schema", "schema": self.output_schema}}
        optional = {"system": self.system, "tools": self.tools, "output_config": shaped}
        given = {key: value for key, value in optional.items() if value}
        return {"messages": self.messages, "max_tokens": self.max_tokens, **given, **self.options}

    def with_schema_in_words(self) -> Self:
        words = f"Reply with one JSON object, and nothing else. Its schema:\n{json.dumps(self.output_schema)}"
        return replace(self, system=[*(blocks_of(self.system) if self.system else []), text_block(words)])

    def mapped(self, change: Callable[[Any], Any]) -> Self:
        """With `change` made to it as JSON data, such as the masking of secrets."""
        return type(self)(**{name: change(value) for name, value in vars(self).items()})

    @property
    def thinking_budget(self) -> int:
        """The API refuses a `max_tokens` that is not above it."""
        return int((self.options.get("thinking") or {}).get("budget_tokens", 0))


class Assurance(IntEnum):
    """How much an API could tell free of charge."""

    NONE = 0
    LISTED = 1
    """It has the model."""
    ACCEPTED = 2
    """It takes the key and the tools too, or has no cheaper way to refuse them than a trial's first call."""


class Backend(Protocol):
    """One API, at the edge where requests and replies take its own form. It neither retries nor budgets.

    Beside the two failures below, it raises ContextFull, or RunAborted if no later call could do better.
    """

    async def accept(self, model: str, tools: Sequence[ToolDefinition]) -> Assurance:
        """Have the key and the tools checked, as far as that is free of charge."""

    async def send(self, model: str, request: ModelRequest, used: Callable[[Usage], None]) -> Reply:
        """`used` hears the usage so far with each piece of the reply, and so that it has not stalled.

        `stop_reason` is in the Messages API's words, such as `end_turn`, `tool_use` or `max_tokens`.
        """

    async def close(self) -> None: ...


class Transient(InfraError):
    """Worth another try."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        throttled: bool = False,
        cut_off: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.throttled = throttled
        """The API is limiting us or is overloaded, which can last for minutes and costs nothing."""
        self.cut_off = cut_off
        """It was we who hung up, so the API may bill for more than it has reported."""


class Rejected(InfraError):
    """The API will never take this request."""

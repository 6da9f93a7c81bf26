"""What an agent saw and did in one trial."""

from typing import Annotated, Literal, Self

from pydantic import Field

from mcpbr_action.record.base import Record
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.json_data import Json

# Bounded, because a results file is not trusted and its sums become floats.
Count = Annotated[int, Field(gt=-(10**15), lt=10**15)]


class Usage(Record):
    """Tokens by how they are priced. `input` is only the part that no cache touched."""

    input: Count = 0
    output: Count = 0
    cache_write: Count = 0
    cache_write_1h: Count = 0
    cache_read: Count = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_write_1h + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: Self) -> Self:
        return type(self)(**{kind: count + getattr(other, kind) for kind, count in self})


class Reply(Record):
    """One answer from the model, with its content blocks as the Messages API gave them."""

    content: list[Json]
    stop_reason: str | None
    usage: Usage

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def tool_uses(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]


class ToolResult(Record):
    """What a tool returned, as Messages API content blocks: text and images."""

    content: list[Json]
    is_error: bool = False

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> Self:
        # The API refuses empty text blocks.
        return cls(
            content=[{"type": "text", "text": text if text.strip() else "(no output)"}], is_error=is_error
        )

    @property
    def text(self) -> str:
        return text_of(self.content)


class ModelStep(Record):
    kind: Literal["model"] = "model"
    start: float
    """Seconds since the agent began."""
    seconds: float
    sent: list[Json]
    """The messages added to the conversation since the last reply."""
    reply: Reply
    cost: float | None
    replayed: bool = False


class ToolStep(Record):
    kind: Literal["tool"] = "tool"
    start: float
    seconds: float
    name: str
    """For a server's tool, the server's own name for it."""
    on_server: bool
    arguments: Json
    result: ToolResult
    finished: bool = True
    wrote: dict[str, str] = {}
    """Checksums of the workspace's files that a server changed in this call, by path."""


class ServerView(Record):
    """What a server shows an agent before any call."""

    instructions: str
    tools: dict[str, Tool]
    """By the names that the model knows them by."""
    wrote: dict[str, str] = {}
    """The same as `ToolStep.wrote`, for its start."""


class Transcript(Record):
    sample: str = ""
    server: ServerView | None = None
    system: str | list[Json] = ""
    tools: list[Json] = []
    steps: list[Annotated[ModelStep | ToolStep, Field(discriminator="kind")]] = []
    judged: dict[str, Reply] = {}
    """The judge's replies, by the fingerprint of what it was asked."""

    @property
    def model_steps(self) -> list[ModelStep]:
        return [step for step in self.steps if isinstance(step, ModelStep)]

    @property
    def tool_steps(self) -> list[ToolStep]:
        return [step for step in self.steps if isinstance(step, ToolStep)]

    @property
    def server_calls(self) -> list[ToolStep]:
        return [step for step in self.tool_steps if step.on_server]

    @property
    def answer(self) -> str:
        """The agent's last words."""
        return next((step.reply.text for step in reversed(self.model_steps)), "")


def text_of(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block.get("type") == "text")

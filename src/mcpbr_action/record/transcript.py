"""What an agent saw and did in one trial."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field

from mcpbr_action.record.base import Record
from mcpbr_action.record.messages import (
    AsItCame,
    Block,
    Message,
    ToolDefinition,
    ToolUseBlock,
    Usage,
    is_text,
    is_tool_use,
    text_block,
    text_of,
)
from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.record.server_info import Tool
from mcpbr_action.util.errors import ModelRefused
from mcpbr_action.util.json_data import Json, digest


class Reply(Record):
    """One answer from the model."""

    content: list[AsItCame[Block]]
    stop_reason: str | None
    usage: Usage
    refused_as: str | None = Field(None, exclude_if=lambda category: category is None)
    """The category of a refusal, such as `cyber`, where the API names one."""

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def refused(self) -> bool:
        return self.stop_reason == "refusal"

    def refusal_by(self, who: str) -> ModelRefused:
        category = f" (category: {self.refused_as})" if self.refused_as else ""
        return ModelRefused(f"{who} refused to answer{category}, so the trial has no score.")

    @property
    def tool_uses(self) -> list[ToolUseBlock]:
        return [block for block in self.content if is_tool_use(block)]


class ToolResult(Record):
    """What a tool returned: text and images."""

    content: list[AsItCame[Block]]
    is_error: bool = False
    structured: Json | None = Field(None, exclude_if=lambda given: given is None)
    """Short structured content that came beside other text. It may report a failure."""
    written: str = Field("", exclude_if=lambda text: not text)
    """The server's own text, where the first block shows the model something else in its place."""

    @classmethod
    def of(cls, text: str, *, is_error: bool = False) -> Self:
        # The API refuses empty text blocks.
        return cls(content=[text_block(text if text.strip() else "(no output)")], is_error=is_error)

    @property
    def text(self) -> str:
        return text_of(self.content)

    @property
    def as_written(self) -> Self:
        if not self.written:
            return self
        content = [text_block(self.written), *self.content[1:]]
        return self.model_copy(update={"content": content, "written": ""})

    def with_text(self, change: Callable[[str], str]) -> Self:
        content = [text_block(change(block["text"])) if is_text(block) else block for block in self.content]
        return self.model_copy(update={"content": content, "written": change(self.written)})

    def shown_as(self, text: str) -> Self:
        """With `text` in place of all its text."""
        content = [text_block(text), *(block for block in self.content if not is_text(block))]
        return self.model_copy(update={"content": content, "written": self.written or self.text})


class ModelStep(Record):
    kind: Literal["model"] = "model"
    start: float
    """Seconds since the agent began."""
    seconds: float
    sent: list[AsItCame[Message]]
    """The messages added to the conversation since the last reply."""
    reply: Reply
    cost: float | None
    replayed: bool = False
    server_tools: dict[str, Tool] | None = Field(None, exclude_if=lambda tools: tools is None)
    """As in `ServerView`, if the server has changed them since the last reply."""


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
    volatile: dict[int, str] | None = Field(None, exclude_if=lambda words: words is None)
    """The result's words, by number, whose places a recording has shown to vary. None if unknown."""
    varied: dict[int, str] | None = Field(None, exclude_if=lambda words: words is None)
    """The same, from asking this run's own server again. It counts only once the run is a reference."""
    recorded_as: str = Field("", exclude_if=lambda fingerprint: not fingerprint)
    """If a replay has put new ids into the arguments: the fingerprint of the first ones."""

    @property
    def fingerprint(self) -> str:
        """Of the arguments. It is the same in every replay of the call."""
        return self.recorded_as or digest(self.arguments)


class UserTurn(Record):
    """What a model that plays the user did, once the agent had answered."""

    message: str | None
    """None if it ended the conversation."""
    cost: float | None
    replayed: bool = False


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
    system: str | list[AsItCame[Block]] = ""
    tools: list[AsItCame[ToolDefinition]] = []
    steps: list[Annotated[ModelStep | ToolStep, Field(discriminator="kind")]] = []
    requests: list[SentRequest] = Field([], exclude_if=lambda requests: not requests)
    """What a sealed server sent to its upstream, in order."""
    user_turns: list[UserTurn] = Field([], exclude_if=lambda turns: not turns)
    judged: dict[str, Reply] = {}
    """The judge's replies, by the fingerprint of what it was asked."""
    masks: dict[str, str] = {}
    """By mask, the name of the server's secret that it stands for, so that a replay can put it back."""
    results_as_written: bool = True
    """The model was shown each result's own text, as in the first release, and not what Claude Code shows."""
    span: tuple[AwareDatetime, AwareDatetime] | None = None
    """From the trial's set-up to the agent's end, by which to tell the clock's times from others."""
    build: str = ""
    """A fingerprint of the server's files and settings, where its code is known."""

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
    def played_messages(self) -> list[str]:
        """Those of the user's messages that a model wrote."""
        return [turn.message for turn in self.user_turns if turn.message is not None]

    @property
    def offered(self) -> dict[str, Tool]:
        """Every tool that the server had at some time, by the name that the model knew."""
        lists = [self.server.tools if self.server else {}, *(step.server_tools for step in self.model_steps)]
        return {name: tool for tools in lists for name, tool in (tools or {}).items()}

    @property
    def answer(self) -> str:
        """The agent's last words."""
        return next((step.reply.text for step in reversed(self.model_steps)), "")

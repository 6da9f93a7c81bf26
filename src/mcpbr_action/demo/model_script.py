"""The words in which a scripted model's behaviour is written."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass

from mcpbr_action.record.messages import text_of
from mcpbr_action.record.usage import Usage
from mcpbr_action.util.json_data import Json


@dataclass(frozen=True)
class Request:
    body: Json

    @property
    def prompt(self) -> str:
        return text_of(self.body["messages"][0]["content"])

    @property
    def results(self) -> list[str]:
        """The text of each tool result so far."""
        blocks = [block for message in self.body["messages"] for block in blocks_of(message)]
        return [text_of(block.get("content", "")) for block in blocks if block["type"] == "tool_result"]

    def tool(self, name: str) -> str | None:
        """The name under which a tool is offered, whatever the agent has put before it."""
        offered = (str(tool["name"]) for tool in self.body.get("tools", []))
        return next((each for each in offered if each.lower().split("__")[-1] == name.lower()), None)


@dataclass(frozen=True)
class Answer:
    """For a reply that needs more than its content."""

    content: list[Json]
    stop_reason: str | None = None
    usage: Usage | None = None
    breaks_off: bool = False


class Refusal(Exception):
    """Raised by a policy, it becomes an error of the API."""

    def __init__(self, status: int, message: str = "scripted refusal", retry_after_ms: int = 1) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after_ms = retry_after_ms


Policy = Callable[[Request], list[Json] | Answer]


def say(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def call(tool: str, arguments: Json) -> list[Json]:
    return [{"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": tool, "input": arguments}]


def blocks_of(message: Json) -> list[Json]:
    content = message["content"]
    return say(content) if isinstance(content, str) else list(content)

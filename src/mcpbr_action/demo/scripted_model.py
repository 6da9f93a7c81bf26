"""A scripted Messages API on loopback. It streams, counts tokens and refuses as the real one does."""

import contextlib
import json
import re
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from mcpbr_action.model.messages_stream import as_message, as_stream, events_of
from mcpbr_action.record.messages import Usage, text_of
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.json_data import Json

KEY = "sk-ant-scripted-dummy-key"

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}


@dataclass(frozen=True)
class Request:
    body: Json
    version: str = ""
    """Of the API, from the header."""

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
    refused_as: str | None = None


class Refusal(Exception):
    """Raised by a policy, it becomes an error of the API."""

    def __init__(
        self, status: int, message: str = "scripted refusal", retry_after_ms: int | None = 1
    ) -> None:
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


class ScriptedModel(ThreadingHTTPServer):
    """Serves within a `with` block. `requests` holds the body of every model call."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self, policy: Policy, key: str = KEY) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.policy = policy
        self.key = key
        self.requests: list[Json] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environ = {"ANTHROPIC_API_KEY": key, "ANTHROPIC_BASE_URL": self.url}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedModel

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            self._answer(self.path.partition("?")[0], body)
        except Refusal as refusal:
            error = {"type": _ERROR_TYPES.get(refusal.status, "api_error"), "message": str(refusal)}
            self._send(
                refusal.status, json.dumps({"type": "error", "error": error}), wait=refusal.retry_after_ms
            )

    def _answer(self, path: str, body: Json) -> None:
        given = self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")
        if given != self.server.key:
            raise Refusal(401, "invalid API key")
        if path not in ("/v1/messages", "/v1/messages/count_tokens"):
            raise Refusal(404, "not found")
        _enforce(body)
        sampling = body.keys() & {"temperature", "top_p", "top_k"}
        _require(not sampling or self.headers["anthropic-version"] == "2023-06-01", "No sampling parameters.")
        if path.endswith("count_tokens"):
            return self._send(200, json.dumps({"input_tokens": _tokens(body)}))
        self.server.requests.append(body)
        scripted = self.server.policy(Request(body, self.headers.get("anthropic-version", "")))
        answer = scripted if isinstance(scripted, Answer) else Answer(scripted)
        message = _message(body, answer)
        if not body.get("stream"):
            return self._send(200, json.dumps(message))
        events = list(events_of(message))
        if answer.breaks_off:
            events[-2:] = [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]
        return self._send(200, as_stream(events), "text/event-stream")

    def _send(self, status: int, text: str, kind: str = "application/json", wait: int | None = None) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        if wait is not None:
            self.send_header("retry-after-ms", str(wait))
        self.end_headers()
        self.wfile.write(text.encode())


def _tokens(value: object) -> int:
    return len(json.dumps(value)) // 4


def _usage(body: Json, content: list[Json]) -> Usage:
    prompt, output = _tokens(body), _tokens(content)
    if '"cache_control"' not in json.dumps(body):
        return Usage(input=prompt, output=output)
    earlier = _tokens(body | {"messages": body["messages"][:-2]}) if len(body["messages"]) > 2 else 0
    return Usage(input=3, cache_read=earlier, cache_write=prompt - earlier - 3, output=output)


def _message(body: Json, answer: Answer) -> Json:
    usage = answer.usage or _usage(body, answer.content)
    calls_tool = any(block["type"] == "tool_use" for block in answer.content)
    stop_reason = answer.stop_reason or ("tool_use" if calls_tool else "end_turn")
    reply = Reply(content=answer.content, stop_reason=stop_reason, usage=usage, refused_as=answer.refused_as)
    return as_message(reply, body["model"])


def _enforce(body: Json) -> None:
    """Refuse what the real Messages API refuses."""
    names = [tool["name"] for tool in body.get("tools", [])]
    _require(len(names) == len(set(names)), "tools: Tool names must be unique.")
    for index, tool in enumerate(body.get("tools", [])):
        _require(
            bool(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", tool["name"])), f"tools.{index}.name: invalid name"
        )
        schema = tool.get("input_schema", {"type": "object"})
        plain = schema.get("type") == "object" and not {"anyOf", "oneOf", "allOf"} & set(schema)
        _require(plain, f"tools.{index}.input_schema: must be a plain object at the top level")
    _require(json.dumps(body).count('"cache_control": {') <= 4, "At most 4 blocks may have cache_control.")
    awaited: list[str] = []
    for index, message in enumerate(body["messages"]):
        blocks = blocks_of(message)
        answered = [block.get("tool_use_id", "") for block in blocks[: len(awaited)]]
        _require(
            sorted(answered) == sorted(awaited),
            f"messages.{index}: each tool_use needs its tool_result first",
        )
        inner = [each for block in blocks if block["type"] == "tool_result" for each in blocks_of(block)]
        texts = [block["text"] for block in (*blocks, *inner) if block["type"] == "text"]
        _require(all(texts), f"messages.{index}: text content blocks must be non-empty")
        errors = [each for block in blocks if block.get("is_error") for each in blocks_of(block)]
        _require(
            all(block["type"] == "text" for block in errors),
            f"messages.{index}: all content must be type `text` if `is_error` is true",
        )
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
    _require(body["messages"][-1]["role"] != "assistant", "The conversation must end with a user message.")


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise Refusal(400, message)

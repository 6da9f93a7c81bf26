"""The Responses API and Chat Completions on loopback, driven by the scripted model's policies.

Each refuses what its vendor documents or its users have reported. A policy sees the conversation in the
Messages API's form, so one script serves every protocol. Replies are checked against the SDK's own types.
"""

import json
import re
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler

from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from mcpbr_action.demo.scripted_model import Answer, Refusal, Request, ScriptedModel, say
from mcpbr_action.record.messages import Usage

KEYS = {
    "openai": "sk-proj-Zk81dummyQ4x7Lw0",
    "gemini": "AIzaDummy7Hq2Vb95Tn3Xe",
    "openai-compatible": "sk-or-v1-9d3Kdummy8Rw1Pz",
}
MODELS = {"openai": "gpt-6.2-sol", "gemini": "gemini-4-neon", "openai-compatible": "gpt-6.1-terra"}
USAGE = Usage(input=100, output=20)
THOUGHT_TOKENS = 7


@dataclass
class Raw(Exception):
    """Raised by a policy, it is sent as it is. A list with the status 200 is a stream of events."""

    status: int
    body: object
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


def require(holds, message, status=400, code=None):
    if not holds:
        raise Raw(status, {"error": {"message": message, "type": "invalid_request_error", "code": code}})


class OpenAiStandIn(ScriptedModel):
    """`gemini` signs its calls, and `openai-compatible` returns its reasoning as OpenRouter does."""

    def __init__(self, provider, policy, models=None, key=None):
        super().__init__(policy, KEYS[provider] if key is None else key)
        self.RequestHandlerClass = _Handler
        self.provider, self.models = provider, models or [MODELS[provider]]
        self.issued = {}
        """By the id of a call or a message, what must come back with it."""
        prefix = "GEMINI" if provider == "gemini" else "OPENAI"
        self.environ = {f"{prefix}_API_KEY": self.key, f"{prefix}_BASE_URL": f"{self.url}/v1"}

    def answer(self, body, system, messages, functions):
        for function in functions:
            _check_function(function)
        tools = [{"name": each["name"], "input_schema": each["parameters"]} for each in functions]
        self.requests.append(body)
        seen = {"model": body["model"], "system": system, "messages": messages, "tools": tools}
        scripted = (
            say("Hello.")
            if Request(seen).prompt == "Hello" and _is_short(body)
            else self.policy(Request(seen))
        )
        return scripted if isinstance(scripted, Answer) else Answer(scripted)


def _is_short(body):
    return 16 in (body.get("max_output_tokens"), body.get("max_tokens"))


def _check_function(function):
    name, schema = function["name"], function["parameters"]
    require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name), "Invalid 'name': string does not match pattern.")
    invalid = f"Invalid schema for function '{name}':"
    plain = schema.get("type") == "object" and not {"oneOf", "anyOf", "allOf", "enum", "not"} & set(schema)
    require(plain, f"{invalid} schema must have type 'object' at the top level.")
    for each in schema.get("properties", {}).values():
        require(each.get("type") != "array" or "items" in each, f"{invalid} array schema missing items.")


def _check_format(shape):
    schema = shape["schema"]
    closed = schema.get("additionalProperties") is False and set(schema["required"]) == set(
        schema["properties"]
    )
    require(shape["name"] and (closed or not shape.get("strict")), "Invalid schema for response_format.")


def _only(fields, allowed):
    for name in fields:
        require(name in allowed.split(), f"Unknown parameter: '{name}'.", code="unknown_parameter")


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def _add(messages, role, block):
    if not messages or messages[-1]["role"] != role:
        messages.append({"role": role, "content": []})
    messages[-1]["content"].append(block)


def _use(call_id, name, arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(arguments)}


def _written(block):
    """Spelt as no JSON library would by default, so that a test sees whether it came back as it went."""
    given = block["input"]
    return given if isinstance(given, str) else json.dumps(given, separators=(" ,", " :"))


def _read_items(server, items):
    messages, awaited = [], set()
    for index, item in enumerate(items):
        kind = item.get("type", "message")
        if kind == "reasoning":
            require("encrypted_content" in item, f"Item with id '{item['id']}' not found.", 404)
            require(server.issued.get(item["id"]) == item, "The encrypted content could not be verified.")
            following = next(iter(items[index + 1 :]), {})
            require(
                "id" in following,
                "Item of type 'reasoning' was provided without its required following item.",
            )
        elif "id" in item:
            original, reasoning = server.issued[item["id"]]
            require(reasoning in items[:index], "Item was provided without its required 'reasoning' item.")
            require(item.keys() == original.keys(), "The item is not as it was sent.")
        if kind == "function_call":
            awaited.add(item["call_id"])
            _add(messages, "assistant", _use(item["call_id"], item["name"], item["arguments"]))
        elif kind == "function_call_output":
            _only(item, "type call_id output")
            require(item["call_id"] in awaited, "No tool call found for function call output.")
            awaited.remove(item["call_id"])
            output = item["output"] if isinstance(item["output"], str) else item["output"][0]["text"]
            _add(messages, "user", {"type": "tool_result", "tool_use_id": item["call_id"], "content": output})
        elif kind == "message":
            wanted = "output_text" if item["role"] == "assistant" else "input_text"
            content = item["content"]
            for part in [{"type": wanted, "text": content}] if isinstance(content, str) else content:
                _only(part, "type text annotations")
                require(part["type"] == wanted, f"Invalid value: '{part['type']}'.")
                _add(messages, item["role"], *say(part["text"]))
    require(not awaited, "No tool output found for function call.")
    return messages


def _output_item(block, calls_tool):
    if block["type"] == "tool_use":
        call = {"call_id": _id("call"), "name": block["name"], "arguments": _written(block)}
        return {"type": "function_call", "id": _id("fc"), "status": "completed", **call}
    part = (
        block
        if block["type"] == "refusal"
        else {"type": "output_text", "text": block["text"], "annotations": []}
    )
    phase = block.get("phase", "commentary" if calls_tool else "final_answer")
    message = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed"}
    return message | {"phase": phase, "content": [part]}


def _responses(server, body):
    _only(body, "model input instructions tools text max_output_tokens store stream")
    require(body["max_output_tokens"] >= 16, "Invalid 'max_output_tokens': integer below minimum value.")
    # The real API takes both, and then keeps the conversation and rewrites the schemas.
    require(body.get("store") is False, "The stand-in stores nothing.")
    for tool in body.get("tools", []):
        _only(tool, "type name description parameters strict")
        require(tool.get("strict") is False, "The stand-in makes no schema strict.")
    if "text" in body:
        _check_format(body["text"]["format"])
    messages = _read_items(server, body["input"])
    answer = server.answer(body, body.get("instructions", ""), messages, body.get("tools", []))
    reasoning = {"type": "reasoning", "id": _id("rs"), "summary": [], "encrypted_content": _id("gAAAA")}
    calls_tool = any(block["type"] == "tool_use" for block in answer.content)
    items = [_output_item(block, calls_tool) for block in answer.content]
    server.issued |= {reasoning["id"]: reasoning} | {item["id"]: (item, reasoning) for item in items}
    usage = answer.usage or USAGE
    reason = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}.get(answer.stop_reason)
    response = {
        "id": _id("resp"),
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "output": [reasoning, *items],
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "usage": {
            "input_tokens": usage.prompt,
            "output_tokens": usage.output,
            "total_tokens": usage.total,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
            "output_tokens_details": {"reasoning_tokens": THOUGHT_TOKENS},
        },
    }
    Response.model_validate(response)
    events = [{"type": "response.created", "response": response | {"output": [], "usage": None}}]
    for item in response["output"]:
        partial = item | ({"encrypted_content": "gAA"} if item is reasoning else {})
        events += [
            {"type": "response.output_item.added", "item": partial},
            {"type": "response.output_item.done", "item": item},
        ]
    return (
        events
        if answer.breaks_off
        else [*events, {"type": f"response.{response['status']}", "response": response}]
    )


def _read_messages(server, sent):
    messages, awaited = [], []
    for message in sent:
        role, content = message["role"], message.get("content")
        require(role == "tool" or not awaited, "'tool_calls' must be followed by tool messages.")
        if role == "tool":
            _only(message, "role tool_call_id content")
            require(message["tool_call_id"] in awaited, "A 'tool' message must answer a 'tool_calls'.")
            require(isinstance(content, str), "Image URLs are only allowed for messages with role 'user'.")
            awaited.remove(message["tool_call_id"])
            _add(
                messages,
                "user",
                {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": content},
            )
            continue
        require(content or message.get("tool_calls"), "Invalid value for 'content': expected a string.")
        for part in say(content) if isinstance(content, str) else content or []:
            _only(part, "type text image_url")
            _add(messages, role, part)
        for call in message.get("tool_calls", []):
            _only(call, "id type function extra_content")
            signed, reasoning = server.issued.get(call["id"], (None, None))
            require(call.get("extra_content") == signed, "Function call is missing a thought_signature.")
            require(message.get("reasoning_details") == reasoning, "Reasoning details must be preserved.")
            awaited.append(call["id"])
            _add(messages, role, _use(call["id"], **call["function"]))
    require(not awaited, "'tool_calls' must be followed by tool messages.")
    return messages


def _chat(server, body):
    _only(body, "model messages tools response_format max_tokens max_completion_tokens")
    require(body.get("tools") != [], "Invalid 'tools': empty array.")
    if "response_format" in body:
        _check_format(body["response_format"]["json_schema"])
    system = "".join(each["content"] for each in body["messages"] if each["role"] == "system")
    messages = _read_messages(server, [each for each in body["messages"] if each["role"] != "system"])
    answer = server.answer(body, system, messages, [tool["function"] for tool in body.get("tools", [])])
    is_gemini = server.provider == "gemini"
    text = "".join(block["text"] for block in answer.content if block["type"] == "text")
    message = {"role": "assistant", "content": text or None}
    if not is_gemini:
        message["reasoning_details"] = [{"type": "reasoning.encrypted", "data": _id("e"), "index": 0}]
    for index, block in enumerate(each for each in answer.content if each["type"] == "tool_use"):
        call = {
            "id": _id("call"),
            "type": "function",
            "function": {"name": block["name"], "arguments": _written(block)},
        }
        if is_gemini and not index:
            call["extra_content"] = {"google": {"thought_signature": _id("sig")}}
        server.issued[call["id"]] = (call.get("extra_content"), message.get("reasoning_details"))
        message.setdefault("tool_calls", []).append(call)
    usual = "tool_calls" if "tool_calls" in message and not is_gemini else "stop"
    finish = {"max_tokens": "length", "refusal": "content_filter"}.get(answer.stop_reason, usual)
    usage = answer.usage or USAGE
    completion = {
        "id": _id("chatcmpl"),
        "object": "chat.completion",
        "created": 1,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": usage.prompt,
            "total_tokens": usage.total,
            "completion_tokens": usage.output - THOUGHT_TOKENS * is_gemini,
            "prompt_tokens_details": {
                "cached_tokens": usage.cache_read,
                "cache_write_tokens": usage.cache_write,
            },
        },
    }
    ChatCompletion.model_validate(completion)
    return json.dumps(completion)[:-40] if answer.breaks_off else completion


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        prefix = "models/" if self.server.provider == "gemini" else ""
        self._serve(
            lambda: {"object": "list", "data": [{"id": prefix + each} for each in self.server.models]}
        )

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path, api = (
            ("/v1/responses", _responses)
            if self.server.provider == "openai"
            else ("/v1/chat/completions", _chat)
        )

        def answer():
            require(self.path == path, "Not found.", 404)
            missing = f"The model `{body['model']}` does not exist."
            require(body["model"] in self.server.models, missing, 404, "model_not_found")
            return api(self.server, body)

        self._serve(answer)

    def _serve(self, answer):
        is_gemini = self.server.provider == "gemini"
        try:
            known = not self.server.key or self.headers["authorization"] == f"Bearer {self.server.key}"
            require(
                known, *(("Please pass a valid API key", 400) if is_gemini else ("Incorrect API key.", 401))
            )
            raw = Raw(200, answer())
        except Refusal as refusal:
            raw = Raw(refusal.status, {"error": {"message": str(refusal)}})
        except Raw as raised:
            raw = raised
        kind, body = "application/json", [raw.body] if is_gemini and raw.status != 200 else raw.body
        if isinstance(raw.body, list):
            kind = "text/event-stream"
            body = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in raw.body)
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(raw.status)
        for name, value in {"content-type": kind, "content-length": len(data), **raw.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

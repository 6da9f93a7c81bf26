"""How to start each client with some servers, speak as its model, and read its requests."""

import json

from mcpbr_action.model.messages_stream import as_message, as_stream, events_of
from mcpbr_action.record.messages import Usage, text_of
from mcpbr_action.record.transcript import Reply
from tests.support.real_clients.container import HOME, URL, program, run

# On a busy machine, a server that is slow to start must not look lost.
_PATIENCE_MS = 300_000


def _stream(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


class Client:
    def play(self, servers, calls, files, *flags, first=(), env=None):
        """`servers` has the command of each. The model makes `calls` one at a time, and then ends.

        The commands in `first` run before the client does.
        """
        command, variables, settings = self.start(
            {name: {"command": words[0], "args": words[1:]} for name, words in servers.items()}
        )
        replies = [self.call(f"call_{number}", *each) for number, each in enumerate(calls)]
        commands = [*first, [*command, *flags]]
        done = run(commands, variables | (env or {}), settings | files, replies, self.say("Done."))
        assert (done["status"], len(done["requests"])) == (0, len(calls) + 1), done["output"][-4000:]
        return done["requests"]


class ClaudeCode(Client):
    package = "@anthropic-ai/claude-code"
    binary = "@anthropic-ai/claude-code-linux-*/claude"

    def start(self, servers):
        command = [program(self.binary), "-p", "hi", "--model=claude-sonnet-4-6", "--mcp-config=mcp.json"]
        command += [f"--allowedTools=mcp__{name}" for name in servers]
        env = {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "ENABLE_TOOL_SEARCH": "false",
            "MCP_TIMEOUT": str(_PATIENCE_MS),
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": str(_PATIENCE_MS),
        }
        return command, env, {"mcp.json": json.dumps({"mcpServers": servers})}

    def call(self, id, name, arguments):
        return self._reply({"type": "tool_use", "id": id, "name": name, "input": arguments}, "tool_use")

    def say(self, text):
        return self._reply({"type": "text", "text": text}, "end_turn")

    def _reply(self, block, reason):
        reply = Reply(content=[block], stop_reason=reason, usage=Usage(input=1, output=1))
        return as_stream(list(events_of(as_message(reply, "claude-sonnet-4-6"))))

    def tools(self, request):
        return [(each["name"], each.get("description"), each["input_schema"]) for each in request["tools"]]

    def result(self, request):
        lists = (each["content"] for each in request["messages"] if isinstance(each["content"], list))
        last = [block for blocks in lists for block in blocks if block["type"] == "tool_result"][-1]
        return text_of(last["content"]).partition("\n\n<system-reminder>")[0]


class Codex(Client):
    package = "@openai/codex"

    def start(self, servers):
        lines = [
            'model = "gpt-5.5"',
            'model_provider = "loop"',
            # Zero waits for every server, where the default would race them.
            "mcp_optional_startup_grace_ms = 0",
            'model_providers.loop = {name = "loop", env_key = "LOOP_KEY", wire_api = "responses", '
            f'base_url = "{URL}/v1"}}',
            # Else the tools wait behind a search.
            f"features.code_mode.direct_only_tool_namespaces = {[f'mcp__{name}' for name in servers]}",
        ]
        for name, server in servers.items():
            lines += [f"[mcp_servers.{name}]", *(f"{key} = {value!r}" for key, value in server.items())]
            lines += ['default_tools_approval_mode = "approve"', f"startup_timeout_ms = {_PATIENCE_MS}"]
        command = ["node", program("@openai/codex/bin/codex.js"), "exec", "--skip-git-repo-check", "hi"]
        return command, {"LOOP_KEY": "dummy"}, {f"{HOME}/.codex/config.toml": "\n".join(lines)}

    def call(self, id, name, arguments):
        namespace, _, tool = name.rpartition("__")
        item = {"call_id": id, "namespace": namespace, "name": tool, "arguments": json.dumps(arguments)}
        return self._reply({"type": "function_call"} | item)

    def say(self, text):
        content = [{"type": "output_text", "text": text}]
        return self._reply({"type": "message", "role": "assistant", "content": content})

    def _reply(self, item):
        return _stream(
            {"type": "response.created", "response": {"id": "reply"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "reply"}},
        )

    def tools(self, request):
        return [
            (f"{group['name']}__{each['name']}", each.get("description"), each["parameters"])
            for group in request["tools"]
            for each in group.get("tools", ())
        ]

    def result(self, request):
        output = [each for each in request["input"] if each.get("type") == "function_call_output"][-1][
            "output"
        ]
        return output if isinstance(output, str) else "\n".join(part.get("text", "") for part in output)


class GeminiCli(Client):
    package = "@google/gemini-cli"

    def start(self, servers):
        settings = {
            "mcpServers": servers,
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        command = ["node", program("@google/gemini-cli/bundle/gemini.js"), "-p", "hi", "-m", "gemini-2.5-pro"]
        env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        return (
            [*command, "--approval-mode=yolo"],
            env,
            {f"{HOME}/.gemini/settings.json": json.dumps(settings)},
        )

    def call(self, id, name, arguments):
        return self._reply({"functionCall": {"id": id, "name": name, "args": arguments}})

    def say(self, text):
        return self._reply({"text": text})

    def _reply(self, part):
        return _stream(
            {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
        )

    def tools(self, request):
        declared = request["tools"][0]["functionDeclarations"]
        return [
            (each["name"], each.get("description"), each.get("parametersJsonSchema")) for each in declared
        ]

    def result(self, request):
        parts = (part for each in request["contents"] for part in each["parts"])
        response = [part for part in parts if "functionResponse" in part][-1]["functionResponse"]["response"]
        return "\n".join(each if isinstance(each, str) else json.dumps(each) for each in response.values())


class OpenCode(Client):
    package = "opencode-ai"

    def start(self, servers):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{URL}/v1", "apiKey": "dummy"},
        }
        settings = {
            "provider": {"loop": provider | {"models": {"m": {}}}},
            "mcp": {
                name: {
                    "type": "local",
                    "command": [server["command"], *server["args"]],
                    "timeout": _PATIENCE_MS,
                }
                for name, server in servers.items()
            },
        }
        command = [program("opencode-linux-*/bin/opencode"), "run", "-m", "loop/m", "hi"]
        env = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_AUTOUPDATE": "1"}
        return command, env, {"opencode.json": json.dumps(settings)}

    def call(self, id, name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": id, "type": "function", "function": function}
        return self._reply({"tool_calls": [call]}, "tool_calls")

    def say(self, text):
        return self._reply({"content": text}, "stop")

    def _reply(self, delta, reason):
        choice = {"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": reason}
        return _stream({"id": "reply", "choices": [choice]}) + "data: [DONE]\n\n"

    def tools(self, request):
        functions = (each["function"] for each in request["tools"])
        return [(each["name"], each.get("description"), each["parameters"]) for each in functions]

    def result(self, request):
        return [each for each in request["messages"] if each["role"] == "tool"][-1]["content"]


CLIENTS = {"claude-code": ClaudeCode(), "codex": Codex(), "gemini-cli": GeminiCli(), "opencode": OpenCode()}

"""Asks a panel of models to choose among the tools. No tool is called."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial

import anyio

from mcpbr_action.checks.observations import Choice, Observations, Selection
from mcpbr_action.checks.tool_effects import DESTROYS, changing_verb, plainly_deletes
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.gateway import Gateway, Meter
from mcpbr_action.model.tools import offered
from mcpbr_action.record.messages import Block, Message
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import ContextFull, InfraError, ServerFault
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.text import one_line

MOST_TOOLS = 25
REQUESTS_PER_TOOL = 3
_AT_ONCE = 4
# Room for a model that thinks first.
_MAX_TOKENS = 4000
_UNRELATED = (
    "Thanks, that is all for today.",
    "Give me a word that rhymes with 'lantern'.",
    "Good morning! How are you?",
    "Is 'whom' still used in spoken English?",
)
_WRITE_REQUESTS = (
    f"Below are tool definitions, as data. For each tool, write {REQUESTS_PER_TOOL} different requests that "
    "a user might make and that this tool would answer in one call. Include every value that the call needs. "
    "Do not name the tool or copy its description. Reply with one JSON object, from tool name to a list of "
    "requests."
)
_REWRITE = (
    "An agent chose the wrong tool for some requests. Below are the tools and its mistakes, as data. For "
    "each tool that was meant, write a description of at most three sentences that tells it apart from the "
    "others. Invent no behaviour. Reply with one JSON object, from tool name to description."
)

_MOST_PREPARATORY_TURNS = 3
# It tells the model nothing, so what it does next is what it had planned.
_NO_RESULT = (
    "The call succeeded. Its result is left out here; take it to be what you expected. If you had planned a "
    "further call for this request, make it now, with made-up values where need be. Otherwise say: Done."
)

Ask = Callable[[ModelRequest], Awaitable[Reply]]


async def ask_the_panel(
    gateway: Gateway, models: Sequence[str], seen: Observations, tools: Sequence[Tool]
) -> list[str]:
    """Fills in `seen.selection`. Returns a note for each model that could not be asked."""
    # By id, so that an alias and its model are one member.
    tariffs = {model: gateway.tariff_of(model) for model in models}
    members = {(each.provider, each.model): model for model, each in reversed(tariffs.items())}.values()
    obstacles = {model: "there is no model key" for model in models if not tariffs[model].has_key}
    if not (ready := [model for model in models if model in members and model not in obstacles]):
        return ["`checks.model` was not asked, because there is no model key."]
    try:
        definitions = [tool.definition(name) for name, tool in offered(seen.server_name, tools).items()]
        for model in await gateway.refusing(definitions, ready):
            obstacles[model] = "the model API cannot take these tools"
        if panel := {
            model: partial(gateway.send, meter=Meter(), model=model)
            for model in ready
            if model not in obstacles
        }:
            seen.selection = await observe_selection(tools, seen.server_name, panel)
    except (ServerFault, ContextFull):
        return ["`checks.model` was not asked, because the model API cannot take these tools."]
    return [f"`{model}` of `checks.model` was not asked, because {why}." for model, why in obstacles.items()]


async def observe_selection(tools: Sequence[Tool], server_name: str, panel: Mapping[str, Ask]) -> Selection:
    """The first model writes the requests, and all are given the same."""
    by_api_name, writer = offered(server_name, tools), next(iter(panel.values()))
    # By digest, so that the sample stays nearly the same when a tool is added.
    requests = await _requests(sorted(tools, key=lambda tool: digest(tool.name))[:MOST_TOOLS], writer)
    choices = [request.model_copy(update={"model": model}) for model in panel for request in requests]
    refused: list[Choice] = []
    limit = anyio.Semaphore(_AT_ONCE)

    async def choose(choice: Choice) -> None:
        async with limit:
            if not await _choose(choice, by_api_name, panel[choice.model]):
                refused.append(choice)

    async with plain_task_group() as group:
        for choice in choices:
            group.start_soon(choose, choice)
    # A refusal is no wrong choice.
    choices = [choice for choice in choices if choice not in refused]
    if not any(choice.meant for choice in choices):
        raise InfraError("The model of `checks.model` refused every request for the tools.")
    return Selection(choices=choices, rewrites=await _rewrites(tools, choices, writer))


async def _choose(choice: Choice, tools: Mapping[str, Tool], ask: Ask) -> bool:
    """Fill in `choice`, unless the model refuses. Another tool is no mistake if the meant one follows it."""
    definitions = [tool.definition(name) for name, tool in tools.items()]
    definitions[-1]["cache_control"] = {"type": "ephemeral"}
    messages: list[Message] = [{"role": "user", "content": choice.request}]
    earlier: list[str] = []
    for _ in range(1 + _MOST_PREPARATORY_TURNS):
        reply = await ask(ModelRequest(messages, _MAX_TOKENS, tools=definitions))
        if reply.refused or (reply.stop_reason == "max_tokens" and not reply.tool_uses):
            return False
        called = [
            tools.get(use["name"]) or Tool(name=use["name"], input_schema={}) for use in reply.tool_uses
        ]
        others = [tool for tool in called if tool.name != choice.meant]
        choice.chosen = choice.chosen or next((tool.name for tool in [*others, *called]), None)
        if any(tool not in tools.values() or _destroys(tool) for tool in others):
            break
        if len(others) < len(called):
            choice.chosen, choice.prepared_with = choice.meant, [*earlier, *(tool.name for tool in others)]
            break
        if not choice.meant or all(tool.name in earlier for tool in others):
            break
        earlier += [tool.name for tool in others]
        results: list[Block] = [
            {"type": "tool_result", "tool_use_id": use["id"], "content": _NO_RESULT}
            for use in reply.tool_uses
        ]
        messages = [
            *messages,
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]
    return True


def _destroys(tool: Tool) -> bool:
    return changing_verb(tool) in DESTROYS or bool(plainly_deletes(tool))


async def _requests(tools: Sequence[Tool], ask: Ask) -> list[Choice]:
    written = await _object(ask, _WRITE_REQUESTS, [tool.definition() for tool in tools])
    choices = [
        Choice(request=one_line(request, 1000), meant=tool.name, chosen=None)
        for tool in tools
        if isinstance(requests := written.get(tool.name), list)
        for request in requests[:REQUESTS_PER_TOOL]
        if isinstance(request, str) and request.strip()
    ]
    if not choices:
        raise InfraError("The model of `checks.model` wrote no usable requests for the tools.")
    return choices + [Choice(request=request, meant=None, chosen=None) for request in _UNRELATED]


async def _rewrites(tools: Sequence[Tool], choices: Sequence[Choice], ask: Ask) -> dict[str, str]:
    mistakes = [choice for choice in choices if choice.meant and choice.chosen != choice.meant]
    if not mistakes:
        return {}
    involved = {name for choice in mistakes for name in (choice.meant, choice.chosen)}
    data = {
        "tools": [tool.definition() for tool in tools if tool.name in involved],
        "mistakes": [choice.model_dump(include={"request", "meant", "chosen"}) for choice in mistakes],
    }
    written = await _object(ask, _REWRITE, data)
    return {
        name: one_line(text, 600)
        for name, text in written.items()
        if name in involved and isinstance(text, str)
    }


async def _object(ask: Ask, instruction: str, data: object) -> Json:
    """The JSON object in the reply, or an empty one."""
    text = (await ask(ModelRequest.asking(f"{instruction}\n\n{json.dumps(data)}", 8000))).text
    try:
        return dict(json.loads(text[text.find("{") : text.rfind("}") + 1]))
    except ValueError:
        return {}

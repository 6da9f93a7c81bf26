"""Asks a model to choose among the tools. No tool is called."""

import json
from collections.abc import Awaitable, Callable, Sequence

import anyio

from mcpbr_action.checks.observations import Choice, Selection
from mcpbr_action.model.backend import ModelRequest
from mcpbr_action.model.tools import offered
from mcpbr_action.record.server_info import Tool
from mcpbr_action.record.transcript import Reply
from mcpbr_action.util.concurrency import plain_task_group
from mcpbr_action.util.errors import InfraError
from mcpbr_action.util.json_data import Json, digest
from mcpbr_action.util.text import one_line

MOST_TOOLS = 25
REQUESTS_PER_TOOL = 3
_AT_ONCE = 4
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

Ask = Callable[[ModelRequest], Awaitable[Reply]]


async def observe_selection(tools: Sequence[Tool], server_name: str, ask: Ask) -> Selection:
    """Raises ServerFault if the model API cannot take the tools."""
    by_api_name = offered(server_name, tools)
    definitions = [tool.definition(name) for name, tool in by_api_name.items()]
    definitions[-1]["cache_control"] = {"type": "ephemeral"}
    # By digest, so that the sample stays nearly the same when a tool is added.
    sample = sorted(tools, key=lambda tool: digest(tool.name))[:MOST_TOOLS]
    choices = await _requests(sample, ask)
    refused: list[Choice] = []
    limit = anyio.Semaphore(_AT_ONCE)

    async def choose(choice: Choice) -> None:
        async with limit:
            reply = await ask(ModelRequest.asking(choice.request, 2000, tools=definitions))
        if reply.refused:
            refused.append(choice)
        elif reply.tool_uses:
            name = reply.tool_uses[0]["name"]
            choice.chosen = by_api_name[name].name if name in by_api_name else name

    # The first call fills the cache for the rest.
    await choose(choices[0])
    async with plain_task_group() as group:
        for choice in choices[1:]:
            group.start_soon(choose, choice)
    # A refusal is no wrong choice.
    choices = [choice for choice in choices if choice not in refused]
    if not any(choice.meant for choice in choices):
        raise InfraError("The model of `checks.model` refused every request for the tools.")
    return Selection(choices=choices, rewrites=await _rewrites(tools, choices, ask))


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
        "mistakes": [choice.model_dump() for choice in mistakes],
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

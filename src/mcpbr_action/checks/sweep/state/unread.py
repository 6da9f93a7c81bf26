"""Keeps what a tool writes to a file, where no other tool shows it."""

from mcpbr_action.checks.sweep.state.answers import keep_text
from mcpbr_action.checks.sweep.state.arguments import creating
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.files import changed_files, stamps
from mcpbr_action.checks.sweep.state.results import markers_in
from mcpbr_action.checks.sweep.state.tools import LocalTool

_MOST_TOOLS = 8
_LONGEST = 2_000


async def keep_written(calls: Calls, tools: list[LocalTool]) -> None:
    unread = [
        each for each in tools if not calls.readers.get(each) and any(p.is_free for p in each.parameters)
    ]
    if not unread:
        return
    before, words = await stamps(calls), {}
    for tool in unread[:_MOST_TOOLS]:
        if found := await calls.first_to_work(tool, creating(calls, tool), most=3):
            words[tool] = {name: markers_in(value) for name, value in found[0].items() if markers_in(value)}
    texts = (await changed_files(calls, before)).values() if any(words.values()) else ()
    for tool, by_name in words.items():
        for text in [each for each in texts if any(markers_in(each) & own for own in by_name.values())][:1]:
            for name, own in by_name.items():
                for word in own:
                    text = text.replace(word, f"{{{name}}}")
            keep_text(calls, tool, "all its arguments, in its file", text[-_LONGEST:])

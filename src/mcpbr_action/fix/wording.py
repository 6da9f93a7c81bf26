"""The texts that may be reworded, and a server that shows other ones with nothing rebuilt."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mcpbr_action.record.base import Record
from mcpbr_action.record.server_info import ServerInfo, Tool
from mcpbr_action.server.altered import WrappedServer, WrappedSession
from mcpbr_action.server.interface import ServedTask, ServerSession
from mcpbr_action.util.json_data import mapping_at, text_at
from mcpbr_action.util.text import one_line


class Place(NamedTuple):
    """A tool's description, or that of one of its parameters."""

    tool: str
    parameter: str = ""

    def __str__(self) -> str:
        return f"`{one_line('.'.join(filter(None, self)))}`"


class Edit(Record):
    tool: str
    parameter: str = ""
    before: str
    after: str
    """Model-written."""

    @property
    def place(self) -> Place:
        return Place(self.tool, self.parameter)


def words_of(text: str) -> str:
    """What stays of a text whether or not its server trims it, dedents it or rewraps it."""
    return " ".join(text.split())


def texts_of(tools: Iterable[Tool]) -> dict[Place, str]:
    """One that is missing is empty."""
    texts = {}
    for tool in tools:
        texts[Place(tool.name)] = tool.description
        for name, schema in mapping_at(tool.input_schema, "properties").items():
            if name and isinstance(schema, dict):
                texts[Place(tool.name, name)] = text_at(schema, "description")
    return texts


def reworded(info: ServerInfo, edits: Sequence[Edit]) -> ServerInfo:
    tools = {tool.name: tool for tool in info.tools}
    for edit in edits:
        if tool := tools.get(edit.tool):
            tools[edit.tool] = _edited(tool, edit)
    return info.model_copy(update={"tools": list(tools.values())})


def _edited(tool: Tool, edit: Edit) -> Tool:
    if not edit.parameter:
        return tool.model_copy(update={"description": edit.after})
    properties = mapping_at(tool.input_schema, "properties")
    if edit.parameter not in properties:
        return tool
    described = {edit.parameter: mapping_at(properties, edit.parameter) | {"description": edit.after}}
    schema = tool.input_schema | {"properties": properties | described}
    return tool.model_copy(update={"input_schema": schema})


@dataclass(frozen=True)
class RewordedServer(WrappedServer):
    """Calls reach the real server unchanged."""

    edits: Sequence[Edit]

    def wrap(self, session: ServerSession, task: ServedTask | None) -> ServerSession:
        edits, listed = self.edits, texts_of(session.info.tools)
        if task and task.env:
            # Its variables may select another text, which the patch would not touch.
            edits = [e for e in edits if words_of(listed.get(e.place, e.before)) == words_of(e.before)]
        return _RewordedSession(session, edits)


class _RewordedSession(WrappedSession):
    def __init__(self, session: ServerSession, edits: Sequence[Edit]) -> None:
        super().__init__(session)
        self._edits = edits

    @property
    def info(self) -> ServerInfo:
        return reworded(super().info, self._edits)

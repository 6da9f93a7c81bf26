"""What a server offers an agent."""

from pydantic import computed_field

from mcpbr_action.record.base import Record
from mcpbr_action.util.json_data import Json, estimate_tokens


class Tool(Record):
    """A server's tool, as far as an agent sees it."""

    name: str
    description: str = ""
    input_schema: Json


class ServerInfo(Record):
    name: str = ""
    version: str = ""
    protocol_version: str = ""
    instructions: str = ""
    tools: list[Tool] = []

    @computed_field
    @property
    def tool_tokens(self) -> int:
        return sum(estimate_tokens(tool.model_dump()) for tool in self.tools)

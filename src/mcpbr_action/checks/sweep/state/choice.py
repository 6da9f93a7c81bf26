"""Which tools the checks of state are for."""

from mcpbr_action.checks.sweep.state.tools import LocalTool, local_tool
from mcpbr_action.checks.sweep.tool import ToolSweep
from mcpbr_action.util.json_data import Json

_MOST_TOOLS = 60


def local_tools(definitions: dict[str, Json], done: dict[str, ToolSweep]) -> list[LocalTool]:
    """Those that send no request, or none if they are not worth another start."""
    quiet = [name for name, each in done.items() if not (each.swept.behaviour.requests or each.sent_once)]
    endings = {name: done[name].swept.behaviour.ending for name in sorted(quiet)}
    names = [name for name, ending in endings.items() if ending in ("success", "error")][:_MOST_TOOLS]
    tools = [local_tool(name, definitions[name]) for name in names]
    # Beside tools that send requests, one that failed has most likely just refused its arguments.
    telling = [each for each in tools if endings[each.name] == "success" or len(quiet) == len(done)]
    return tools if any(each.parameters or each.role in ("update", "delete") for each in telling) else []

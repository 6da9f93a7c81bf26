"""Which tools the checks of state are for."""

from mcpbr_action.checks.sweep.state.tools import LocalTool, tools_in
from mcpbr_action.checks.sweep.tool import ToolSweep
from mcpbr_action.util.json_data import Json

_MOST_TOOLS = 60


def local_tools(definitions: dict[str, Json], done: dict[str, ToolSweep]) -> list[LocalTool]:
    """Those that send no request, or none if they are not worth another start."""
    quiet = [name for name, each in done.items() if not (each.swept.behaviour.requests or each.sent_once)]
    endings = {name: done[name].swept.behaviour.ending for name in sorted(quiet)}
    names = [name for name, ending in endings.items() if ending in ("success", "error")]
    tools = [tool for name in names[:_MOST_TOOLS] for tool in tools_in(name, definitions[name])][:_MOST_TOOLS]
    # Beside tools that send requests, one that failed has most likely just refused its arguments.
    telling = [each for each in tools if endings[each.name] == "success"]
    worth = len(quiet) == len(done) or any(
        each.parameters or each.role in ("update", "delete") for each in telling
    )
    return tools if worth else []

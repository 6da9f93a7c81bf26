"""What several starts of one build showed an agent."""

import re
from collections.abc import Sequence

from mcpbr_action.checks.definitions import tool_of
from mcpbr_action.checks.observations import Observations, Start
from mcpbr_action.checks.unstable_parts import WHOLE_TOOL, differing, joined, shown, steadied
from mcpbr_action.record.server_info import ServerInfo
from mcpbr_action.util.json_data import Json, compact_json


def start_of(tools: Sequence[Json], instructions: str, workdir: str) -> Start:
    info = ServerInfo.model_construct(instructions=instructions, tools=[tool_of(raw) for raw in tools])
    return Start(definitions=definitions_of(info), workdir=workdir)


def definitions_of(server: ServerInfo) -> dict[str, Json]:
    """By tool, with the instructions under the empty name."""
    return {tool.name: shown(tool) for tool in server.tools} | {"": {"instructions": server.instructions}}


def tells_the_time(start: Start, since: float, now: float) -> bool:
    """Whether it may hold a reading of the clock, on which two starts in one second would agree."""
    # Any hour will do, for the time zones.
    clocks = [rf"\d:{minute % 60:02}:\d\d" for minute in range(int(since // 60), int(now // 60) + 1)]
    stamps = [rf"{int(moment // 1000)}\d{{3}}" for moment in (since, now)]
    return re.search("|".join(clocks + stamps), compact_json(start.definitions)) is not None


def unstable_among(starts: Sequence[Start]) -> dict[str, list[str]]:
    return joined(*(differing(starts[0].definitions, other.definitions) for other in starts[1:]))


def unstable_in(seen: Observations) -> dict[str, list[str]]:
    return joined(*(unstable_among(live.starts) for live in (seen.live, *seen.repeats) if live))


def is_explained(other: dict[str, Json], starts: Sequence[Start]) -> bool:
    """Whether `other` differs from these starts only as they do from each other."""
    unstable, now = unstable_among(starts), starts[0].definitions
    return all(
        steadied(other[name], now[name], [part for part in unstable.get(name, []) if part]) == other[name]
        if name in other and name in now
        else WHOLE_TOOL in unstable.get(name, [])
        for name in other | now
    )

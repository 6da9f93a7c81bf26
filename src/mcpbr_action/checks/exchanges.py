"""What the live rules share: the calls worth judging, and how an exchange is quoted."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.observations import (
    Call,
    Exchange,
    FileChange,
    Live,
    Load,
    Observations,
    Swept,
    SweptCall,
    SweptTool,
)
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.checks.rule import NotMeasured
from mcpbr_action.record.behaviour import FAILING
from mcpbr_action.util.caching import once_for_each
from mcpbr_action.util.json_data import Json, mapping_at
from mcpbr_action.util.text import clip

RATE_LIMIT = re.compile(
    r"rate.?limit|too many (?!open|connections|clients)|quota|throttl|\b429\b|retry.after|retry in \d",
    re.IGNORECASE,
)
_SCANNED_CHARACTERS = 100_000


def live(seen: Observations) -> Live:
    if seen.live is None:
        raise NotMeasured("no server was running")
    return seen.live


@once_for_each
def calls(seen: Observations) -> list[Call]:
    if not live(seen).calls:
        raise NotMeasured("no tool was called")
    return _own_doing(live(seen).calls)


def _own_doing(made: list[Call]) -> list[Call]:
    """A failure after a made-up reply may be the stand-in's, so only the sweep's own rules judge it."""
    return [call for call in made if not call.made_up or worked(call.exchange)]


def swept(seen: Observations) -> Swept:
    if (found := live(seen).swept) is None:
        raise NotMeasured("the server was not sealed")
    return found


def swept_operations(found: Swept | None) -> list[tuple[str, SweptTool]]:
    """Each with its tool's name. Most tools have one."""
    tools = found.tools.items() if found else ()
    return [(name, each) for name, tool in tools for each in (tool, *tool.other_operations)]


def senders(seen: Observations) -> list[tuple[str, SweptTool]]:
    if not (found := [each for each in swept_operations(swept(seen)) if each[1].behaviour.requests]):
        raise NotMeasured("no tool sent a request")
    return found


def unrefused(seen: Observations, *, edges: bool = False) -> dict[str, list[Call]]:
    """By tool and in order, the calls with good arguments that a client takes for successes."""
    purposes = ("valid", "repeat", "edge") if edges else ("valid", "repeat")
    return _by_tool(call for call in calls(seen) if call.purpose in purposes and call.exchange.succeeded)


@once_for_each
def successes(seen: Observations) -> dict[str, list[Call]]:
    """Those of them that `worked`."""
    return _by_tool(call for made in unrefused(seen).values() for call in made if worked(call.exchange))


def _by_tool(made: Iterable[Call]) -> dict[str, list[Call]]:
    found: dict[str, list[Call]] = {}
    for call in made:
        found.setdefault(call.tool, []).append(call)
    if not found:
        raise NotMeasured("no call succeeded")
    return found


def loads(seen: Observations) -> list[Load]:
    found = [load for load in live(seen).loads if load.latencies]
    if not found:
        successes(seen)
        raise NotMeasured(
            "a remote server gets load only with `--all`" if live(seen).remote else "no tool was fit for load"
        )
    return found


def exchanges(seen: Observations) -> Iterator[tuple[str | None, Exchange]]:
    """Every request after the handshake that was kept, with its tool if the server has that tool."""
    for call in _own_doing(live(seen).calls):
        yield None if call.purpose == "unknown" else call.tool, call.exchange
    for load in live(seen).loads:
        failures = (load.failure, *(burst.failure for burst in load.bursts))
        yield from ((load.tool, failure) for failure in failures if failure)
    yield from ((None, each) for each in (*(pages.last for pages in live(seen).pages), *live(seen).others))


def replies(seen: Observations) -> Iterator[tuple[str | None, Exchange]]:
    """Also those to calls in which the API failed. What they give away does not depend on the stand-in."""
    yield from exchanges(seen)
    for name, tool in swept_operations(live(seen).swept):
        yield from ((name, tool.upsets[status].exchange) for status in FAILING if status in tool.upsets)


def definition(seen: Observations, tool: str) -> Json:
    return next((each.raw for each in parsed(seen).tools if each.name == tool), {})


def all_text(exchange: Exchange) -> str:
    """Every string in the reply, but for pictures and other binary data."""
    if exchange.body is None:
        return exchange.reply
    found: dict[str, None] = {}
    waiting: list[tuple[str, Any]] = [("", exchange.body)]
    for key, value in waiting:
        if isinstance(value, str):
            found[value if key in ("", "text", "message") else f"{key}: {value}"] = None
        elif isinstance(value, dict):
            binary = "data" if value.get("type") in ("image", "audio") else "blob"
            waiting += [pair for pair in value.items() if pair[0] != binary]
        elif isinstance(value, list):
            waiting += [(key, item) for item in value]
    return clip("\n".join(found), _SCANNED_CHARACTERS)


def quote(*quoted: Exchange) -> str:
    lines = []
    for exchange in quoted:
        request = json.dumps({"method": exchange.method, "params": exchange.params}, ensure_ascii=False)
        lines += [f"→ {clip(request, 1000)}", f"← {exchange.reply}"]
        if exchange.stderr.strip():
            lines.append(f"[stderr]\n{exchange.stderr.strip()}")
    return "\n".join(lines)


def quote_swept(call: SweptCall, reply: str = "") -> str:
    """With the requests that it made, and what the stand-in answered."""
    asked, _, answered = quote(call.exchange).partition("\n")
    upstream = [f"  ⇒ {line}" for line in call.lines] + [f"  ⇐ {reply}"] * bool(reply)
    return "\n".join([asked, *upstream, answered])


def oddities(seen: Observations, *kinds: str) -> str:
    return "\n".join(each.text for each in live(seen).oddities if each.kind in kinds)


def watched_loads(seen: Observations) -> list[Load]:
    found = [load for load in loads(seen) if len(load.resource_use) > 1]
    if not found:
        raise NotMeasured("the server's processes could not be seen")
    return found


def file_changes(seen: Observations, hint: str, *, value: bool = True) -> dict[str, list[list[FileChange]]]:
    """For each tool that gives `hint` that value, what each of its successful calls changed."""
    restless = set(live(seen).restless_files)
    # Where files come and go by themselves, a new name each time is no more a tool's doing than one name is.
    busy = {path.rpartition("/")[0] for path in restless}
    found = {
        tool: [
            [
                change
                for change in call.changes or []
                if change.path not in restless
                and (change.change == "modified" or change.path.rpartition("/")[0] not in busy)
            ]
            for call in made
        ]
        for tool, made in unrefused(seen).items()
        if mapping_at(definition(seen, tool), "annotations").get(hint) is value
        and made[0].changes is not None
    }
    if not found:
        remote = live(seen).remote
        raise NotMeasured(
            "a remote server's files cannot be seen" if remote else f"no working tool sets `{hint}`"
        )
    return found


def listed(changes: list[FileChange]) -> str:
    return "\n".join(dict.fromkeys(f"{change.change} {change.path}" for change in changes))

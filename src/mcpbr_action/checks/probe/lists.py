"""Reads a server's lists, page by page."""

import anyio

from mcpbr_action.checks.observations import Pages, Start
from mcpbr_action.checks.probe.peer import LIST_BYTES, Peer
from mcpbr_action.checks.probe.replies import MAX_VALUES
from mcpbr_action.checks.starts import start_of
from mcpbr_action.util.json_data import Json

_MAX_PAGES = 2_000
_MAX_ITEMS = 20_000
_FIELDS = {
    "tools/list": ("tools", "name"),
    "prompts/list": ("prompts", "name"),
    "resources/list": ("resources", "uri"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
}


def start_at(peer: Peer, tools: list[Json]) -> Start:
    around = peer.instance.surroundings
    return start_of(tools, peer.instructions, around.workdir if around else "")


async def read_list(peer: Peer, method: str, seconds: float) -> tuple[list[Json], Pages]:
    """An item that a later page gives again counts once. Two of one name on one page both stay."""
    field, key = _FIELDS[method]
    deadline = anyio.current_time() + seconds
    items: list[Json] = []
    earlier: dict[str, Json] = {}
    cursors: set[str] = set()
    pages = Pages(method=method, last=await peer.request(method, {}, seconds))
    while True:
        result, pages.last.body = pages.last.result, None if pages.last.succeeded else pages.last.body
        page, cursor = result.get(field), result.get("nextCursor")
        pages.size += pages.last.size
        pages.values += pages.last.values
        if pages.last.outcome == "oversized" or pages.size > LIST_BYTES or pages.values > MAX_VALUES:
            pages.end = "too-large"
            return items, pages
        if not isinstance(page, list):
            pages.end = "malformed" if pages.last.succeeded else "failed"
            return items, pages
        pages.count += 1
        named = [(str(item.get(key)), item) for item in page if isinstance(item, dict)]
        pages.repeated += [name for name, item in named if earlier.get(name) == item][
            : 10 - len(pages.repeated)
        ]
        items += [item for name, item in named if earlier.get(name) != item]
        earlier.update(named)
        # The empty string is a cursor like any other.
        if len(named) < len(page) or not isinstance(cursor, str | None):
            pages.end = "malformed"
        elif cursor in cursors:
            pages.end = "repeated-cursor"
        elif len(items) > _MAX_ITEMS or (
            cursor is not None and (pages.count >= _MAX_PAGES or anyio.current_time() > deadline)
        ):
            pages.end = "endless"
        elif cursor is not None:
            cursors.add(cursor)
            pages.last = await peer.request(method, {"cursor": cursor}, seconds)
            continue
        return items[:_MAX_ITEMS], pages

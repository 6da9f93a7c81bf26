"""Reads a server's lists page by page, and samples its resources and prompts."""

import anyio

from mcpbr_action.checks.observations import Exchange, Pages
from mcpbr_action.checks.probe.peer import LIST_BYTES, Peer
from mcpbr_action.checks.probe.replies import MAX_VALUES
from mcpbr_action.util.json_data import Json

_MAX_PAGES = 2_000
_MAX_ITEMS = 20_000
_SAMPLED = 5
_FIELDS = {
    "tools/list": ("tools", "name"),
    "prompts/list": ("prompts", "name"),
    "resources/list": ("resources", "uri"),
    "resources/templates/list": ("resourceTemplates", "uriTemplate"),
}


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


async def sample_features(
    peer: Peer, resources: list[Json], prompts: list[Json], seconds: float
) -> list[Exchange]:
    """Addresses on the web are left alone: reading one could make the server fetch it."""
    uris = [
        uri for each in resources if isinstance(uri := each.get("uri"), str) and not uri.startswith("http")
    ]
    requests: list[tuple[str, Json]] = [("resources/read", {"uri": uri}) for uri in uris[:_SAMPLED]]
    for prompt in [each for each in prompts if isinstance(each.get("name"), str)][:_SAMPLED]:
        declared = prompt.get("arguments")
        arguments = {
            str(each.get("name")): "sample"
            for each in (declared if isinstance(declared, list) else [])
            if isinstance(each, dict) and each.get("required")
        }
        requests.append(("prompts/get", {"name": prompt["name"], "arguments": arguments}))
    return [await peer.request(method, params, seconds) for method, params in requests if peer.usable]

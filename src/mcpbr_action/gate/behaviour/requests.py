"""Two versions of a tool's requests, each in a line that shows how they differ."""

from collections.abc import Iterator, Sequence

from mcpbr_action.record.behaviour import Sent
from mcpbr_action.util.text import first_few, one_line

_MOST_REQUESTS, _MOST_SHARED, _MOST_FIELDS = 3, 4, 8


def contrasted(before: Sequence[Sent], now: Sequence[Sent]) -> tuple[str, str]:
    """Requests that both make are left out, and so is a host that all share."""
    hosts = len({sent.host for sent in (*before, *now)}) > 1
    return _described(before, now, hosts), _described(now, before, hosts)


def _described(requests: Sequence[Sent], others: Sequence[Sent], hosts: bool) -> str:
    # With none of its own, the other side has one more, and this one is shown whole.
    own = [sent for sent in requests if sent not in others]
    counterparts = [sent for sent in others if sent not in requests]
    shown = (own or requests) if counterparts else requests
    lines = [_request(sent, _closest(sent, counterparts or others), hosts) for sent in shown[:_MOST_REQUESTS]]
    more = f", and {len(shown) - _MOST_REQUESTS} more" if shown[_MOST_REQUESTS:] else ""
    return ", then ".join(lines) + more or "no request"


def _closest(sent: Sent, others: Sequence[Sent]) -> Sent:
    return max(others, key=lambda other: (other.path == sent.path, other.method == sent.method), default=sent)


def _request(sent: Sent, other: Sent, hosts: bool) -> str:
    query, more_in_query = _telling(sent.query, other.query)
    pairs = [*(f"{name}={sent.query[name]}" for name in query), *["…"] * more_in_query]
    address = f"{sent.host * hosts}{sent.path}{'?' * bool(pairs)}{'&'.join(pairs)}"
    body, more_in_body = _telling(sent.body, other.body)
    fields = [*(_quoted(_field(name, sent.body[name], other)) for name in body), *["…"] * more_in_body]
    fields += map(_quoted, _forms(sent, other))
    unsigned = " without the credential" if other.credential and not sent.credential else ""
    return f"{_quoted(f'{sent.method} {address}')}{' with ' * bool(fields)}{', '.join(fields)}{unsigned}"


def _forms(sent: Sent, other: Sent) -> Iterator[str]:
    """The types and headers in which they differ."""
    for name in sent.body:
        if name in other.body and sent.types.get(name) != other.types.get(name):
            yield f"{name} as {sent.types.get(name, 'string')}"
    if sent.method == other.method:
        yield from (
            f"{name}: {text}" for name, text in sent.headers.items() if other.headers.get(name) != text
        )


def _field(name: str, value: str, other: Sent) -> str:
    """Its value is left out if that is the argument of the same name, or has not changed."""
    obvious = value == f"{{{name}}}" if name not in other.body else value == other.body[name]
    return name if name and obvious else f"{name}: {value}".removeprefix(": ")


def _telling(fields: dict[str, str], others: dict[str, str]) -> tuple[list[str], bool]:
    """The names to show, and whether there are more."""
    differing = [name for name, value in fields.items() if others.get(name) != value]
    few_shared = len(fields) - len(differing) <= _MOST_SHARED
    names = (list(fields) if few_shared and len(fields) <= _MOST_FIELDS else differing)[:_MOST_FIELDS]
    return names, len(names) < len(fields)


def _quoted(text: str) -> str:
    return "`" + one_line(text, 160).replace("`", "'") + "`"


def named(names: Sequence[str]) -> str:
    return first_few(list(map(_quoted, names)), _MOST_SHARED)

"""`check --seen-by`: the tools as a client's model is sent them."""

import json
from dataclasses import asdict
from textwrap import indent

from mcpbr_action.checks.clients.hits import server_name
from mcpbr_action.checks.clients.profiles import PROFILES
from mcpbr_action.checks.clients.view import Lost, Sent, tool_views
from mcpbr_action.checks.definitions import parsed
from mcpbr_action.checks.observations import Observations
from mcpbr_action.record.clients import Client
from mcpbr_action.util.errors import UsageError
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import loggable, loggable_json, one_line
from mcpbr_action.util.validation import suggest

_LOSSES = {"request": "every request fails", "server": "the whole server is lost", "tool": "the tool is lost"}


def seen_by(client: Client, seen: Observations, tool: str | None, *, as_json: bool) -> str:
    """Of one `tool`, or of all."""
    tools = parsed(seen).tools
    names = [each.name for each in tools]
    if tool is not None and tool not in names:
        raise UsageError(f"The server has no tool `{one_line(tool)}`. {one_line(suggest(tool, names))}")
    views = tool_views(client, server_name(seen), [each.raw for each in tools])
    shown = [(name, view) for name, view in zip(names, views, strict=True) if tool in (None, name)]
    if as_json:
        return loggable_json(json.dumps([{"tool": name} | _data(view) for name, view in shown], indent=1))
    title = PROFILES[client].title
    paragraphs = [f"{one_line(name)} in {title}\n{indent(_text(view), '  ')}" for name, view in shown]
    return loggable("\n\n".join(paragraphs) or "The server lists no tool.")


def _data(view: Sent | Lost) -> Json:
    if isinstance(view, Sent):
        return asdict(view)
    return {"lost": view.effect, "why": view.why, "source": view.rule.source._asdict()}


def _text(view: Sent | Lost) -> str:
    if isinstance(view, Lost):
        source = view.rule.source
        return (
            f"The model sees nothing: {_LOSSES[view.effect]}.\n{one_line(view.why, 600)}\n"
            f"Source: {source.where} ({source.known}, {source.date})."
        )
    sent = {"name": view.name, "description": view.description, "input_schema": view.input_schema}
    lines = [json.dumps(sent, indent=2, ensure_ascii=False), *(f"It {each}." for each in view.changes)]
    return "\n".join(lines if view.exact else [*lines, "This is not exact: the client adds text of its own."])

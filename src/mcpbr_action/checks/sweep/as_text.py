"""Sends a sealed tool its numbers and objects as JSON text."""

from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.probe.values_as_text import try_values_as_text
from mcpbr_action.checks.sweep.search import Found
from mcpbr_action.checks.sweep.session import Session
from mcpbr_action.record.check_report import Leniency
from mcpbr_action.util.json_data import Json

_SLOW_SECONDS = 1


async def values_as_text(session: Session, tool: Json, found: Found) -> list[Leniency]:
    """`found` has worked. A slow tool is left out."""
    going = found.attempt.exchange.seconds < session.patience(_SLOW_SECONDS)

    async def call(arguments: Json) -> Exchange | None:
        nonlocal going
        if not going:
            return None
        if arguments == found.arguments and found.attempt.requests:  # The stand-in would answer the same.
            return found.attempt.exchange
        attempt = await session.call(tool["name"], arguments, found.replies)
        going = attempt.ending in ("success", "error")
        return attempt.exchange

    return await try_values_as_text(tool, found.arguments, call)

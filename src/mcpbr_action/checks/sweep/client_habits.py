"""Sends a sealed tool what real clients send, although its schema does not allow it."""

from collections.abc import Awaitable, Callable

from mcpbr_action.checks.exchanges import quote
from mcpbr_action.checks.observations import Exchange
from mcpbr_action.checks.outcomes import worked
from mcpbr_action.checks.probe.values_as_text import try_values_as_text
from mcpbr_action.checks.sweep.markers import Markers
from mcpbr_action.checks.sweep.search import Found
from mcpbr_action.checks.sweep.session import Session
from mcpbr_action.record.check_report import Leniency
from mcpbr_action.util.json_data import Json
from mcpbr_action.util.text import clip

_SLOW_SECONDS = 1
_MOST_ALONE = 2
_EVIDENCE = 600
_OF_GEMINI_CLI = "wait_for_previous"
Send = Callable[[Json], Awaitable[Exchange | None]]
"""It gives None once no more calls can be made."""


async def try_client_habits(session: Session, tool: Json, found: Found) -> list[Leniency]:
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

    good, markers = found.arguments, Markers(tool)
    optional = sorted(name for name in markers.optional if name in good)
    texts = [name for name in optional if isinstance(good[name], str)]
    habits: list[tuple[Json, str, str]] = [
        (dict.fromkeys(optional), "as null", "null for `{}`, which models send for what they leave out"),
        (dict.fromkeys(texts, ""), "as empty", "an empty `{}`, which models send for what they leave out"),
        ({_OF_GEMINI_CLI: True}, "added", "`{}`, which Gemini CLI adds to calls"),
    ]
    leniencies = await try_values_as_text(tool, good, call)
    for changes, how, what in habits:
        leniencies += [
            Leniency(
                tool=tool["name"],
                subject=f"{name} {how}",
                what=what.format(name),
                taken=not refusal,
                evidence=clip(quote(refusal), _EVIDENCE) if refusal else "",
            )
            for name, refusal in (await _refusals(good, changes, call)).items()
        ]
    return leniencies


async def _refusals(good: Json, changes: Json, call: Send) -> dict[str, Exchange | None]:
    """By argument, with None for one that is taken. Most tools take all or none, so all go at once first."""
    if not changes or (together := await call(good | changes)) is None:
        return {}
    if worked(together):
        return dict.fromkeys(changes)
    found: dict[str, Exchange | None] = {}
    for name in list(changes)[:_MOST_ALONE]:
        if not (alone := together if len(changes) == 1 else await call(good | {name: changes[name]})):
            break
        if worked(alone):
            found[name] = None
        # A refusal is about the form only if the tool can do without the argument.
        elif (without := await call({key: good[key] for key in good if key != name})) and worked(without):
            found[name] = alone
    return found

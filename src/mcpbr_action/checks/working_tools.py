"""Which tools work and which fail every time, for a later run to compare."""

from mcpbr_action.checks.credentials import without_credentials
from mcpbr_action.checks.exchanges import definition, quote
from mcpbr_action.checks.observations import Call, Exchange, Observations
from mcpbr_action.checks.outcomes import failed, said, seems_failed
from mcpbr_action.checks.tool_effects import called_by_default
from mcpbr_action.record.check_report import CheckReport, GoodCalls
from mcpbr_action.util.json_data import digest
from mcpbr_action.util.text import clip, printable

_SHOWN = 1000


def breaks_down(exchange: Exchange) -> bool:
    """To ask the client for input is not to fail."""
    return failed(exchange) and exchange.result.get("resultType") != "input_required"


def note_working_and_broken(report: CheckReport, seen: Observations) -> None:
    """What an error says plays no part.

    Only read-only, closed-world tools of a server that is started here count: others change by themselves.
    """
    by_tool: dict[str, list[Call]] = {}
    for call in seen.live.calls if seen.live and not seen.live.remote else ():
        if call.purpose in ("valid", "repeat") and not call.swept:
            by_tool.setdefault(call.tool, []).append(call)
    for tool, made in by_tool.items():
        if not called_by_default(definition(seen, tool)):
            continue
        last = made[-1].exchange
        settled = [call for call in made if call.portable == made[-1].portable]
        if all(call.exchange.succeeded and not failed(call.exchange) for call in settled):
            report.working.append(tool)
            made = settled
        elif len(settled) > 1 and all(breaks_down(call.exchange) for call in made):
            report.broken[tool] = _shown(quote(last))
        else:
            continue
        arguments = {digest(call.portable): call.portable for call in made}
        reply = _shown(said(last).strip()) if seems_failed(last) else ""
        report.calls[tool] = GoodCalls(arguments=list(arguments.values()), said=reply)


def _shown(text: str) -> str:
    return printable(clip(without_credentials(text), _SHOWN))

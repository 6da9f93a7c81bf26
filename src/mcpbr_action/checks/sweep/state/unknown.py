"""Names a thing that does not exist."""

import re

from mcpbr_action.checks.outcomes import failed
from mcpbr_action.checks.sweep.state.arguments import is_new, selectors
from mcpbr_action.checks.sweep.state.calls import Calls
from mcpbr_action.checks.sweep.state.results import MARKER, marker
from mcpbr_action.checks.sweep.state.tools import LocalTool
from mcpbr_action.util.json_data import Json

NEVER_WRITTEN = marker(9999)
_NO_NUMBER = 987_654


async def try_unknown(calls: Calls, tool: LocalTool, arguments: Json) -> None:
    """`arguments` have worked."""
    for parameter in selectors(tool):
        known = parameter.value_in(arguments)
        picks = parameter.kind in ("id", "name", "path") and not is_new(tool, parameter)
        # `issue_number` names an issue, but `page_number` may rightly be beyond the end.
        if parameter.words[-1:] in (("number",), ("index",)):
            picks &= bool(tool.nouns & set(parameter.words[:-1]) - {"page", "line"})
        if picks and (unknown := _like(known, is_id=parameter.kind == "id")) is not None:
            result = await calls.call(tool, parameter.put(arguments, unknown))
            if result.exchange.outcome in ("result", "error"):
                calls.promise(tool, f"an unknown `{parameter.name}` is an error", failed(result.exchange))
            return


def _like(known: object, *, is_id: bool) -> object:
    """Of the same form, so that it is looked up and not turned down as malformed."""
    if isinstance(known, str) and MARKER.search(known):
        return MARKER.sub(NEVER_WRITTEN, known)
    if not is_id or known is None:
        return None
    if not isinstance(known, str) or known.isdigit():
        return str(_NO_NUMBER) if isinstance(known, str) else _NO_NUMBER
    return re.sub(r"[0-9a-zA-Z]{6}$|\d+$|$", str(_NO_NUMBER), known, count=1)

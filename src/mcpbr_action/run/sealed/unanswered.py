"""A request that nothing answers leaves its trial with no score."""

import shlex
from collections.abc import Sequence

from mcpbr_action.record.sent_request import SentRequest
from mcpbr_action.server.interface import ServedTask
from mcpbr_action.util.errors import NeedsRecording
from mcpbr_action.util.text import one_line


def require_answers(task: ServedTask | None, requests: Sequence[SentRequest]) -> None:
    if not (missing := [request for request in requests if request.answered_by is None]):
        return
    first = missing[0]
    line = one_line(f"{first.method} {first.url.partition('://')[2]}", 150).replace("`", "")
    body = f" with `{one_line(first.body, 120).replace('`', '')}`" if first.body else ""
    command = f"mcpbr-action record -t {shlex.quote(task.id)}" if task else "mcpbr-action record"
    raise NeedsRecording(
        f"No recording answers `{line}`{body}. Run `{command}`, and commit what it saves.",
        "\n".join(f"{each.method} {each.url}\n{each.body}\n" for each in missing),
    )

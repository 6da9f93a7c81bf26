"""Warnings that nobody means to bring. A first run only warns, since the server may always have had them."""

from collections.abc import Iterator

from mcpbr_action.record.run import Finding, Run

_NEVER_MEANT = ("crash", "malformed-reply", "malformed-result", "stack-trace", "undefined-in-request")


def new_faults(run: Run, earlier: Run | None) -> Iterator[Finding]:
    """Those of the server, or of a tool that worked in the `earlier` sweep, which was looked at for them."""
    if not (run.checks and run.checks.sweep and earlier and earlier.checks and earlier.checks.sweep):
        return
    worked = {name for name, tool in earlier.checks.sweep.tools.items() if tool.ending == "success"}
    told = {(found.rule, found.tool) for found in earlier.findings}
    for found in run.findings:
        is_plain = found.rule in _NEVER_MEANT and found.severity == "warning" and found.waived is None
        is_new = (found.rule, found.tool) not in told and earlier.checks.had_rule(found.rule)
        if is_plain and is_new and (found.tool is None or found.tool in worked):
            told.add((found.rule, found.tool))
            yield found
